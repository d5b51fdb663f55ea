"""The graph for one request in Slack: a supervisor whose workers only read, and whose every action stops at a card."""

from collections.abc import Sequence
from typing import Any

from langchain.agents import create_agent
from langchain.agents.middleware import AgentMiddleware, AgentState, ModelResponse, hook_config
from langchain_core.messages import AIMessage, AnyMessage, HumanMessage, SystemMessage, ToolMessage, trim_messages
from langchain_core.messages.utils import count_tokens_approximately
from langchain_core.tools import BaseTool
from langgraph.pregel import Pregel
from langgraph.runtime import Runtime

from agent.conversation import actions, reminders
from agent.conversation.answer import resting_on
from agent.conversation.brief import FINISHED, brief, instructions
from agent.conversation.draft_worker import Commission, current_drafts, draft
from agent.conversation.schedule_worker import Wanted, schedule
from agent.conversation.summary_worker import Topic, summarise
from agent.conversation.triage_worker import Search, triage
from agent.conversation.turn import Elsewhere, Host, Turn, artifacts, as_tool, since
from agent.core.context import Context
from agent.core.gates import REPORT_TROUBLE, WRITE_EMAIL, Gate, Proposal, ending_of
from agent.core.kit import Kit
from agent.core.proposals import Handler, Proposals, Request
from agent.core.review import Review

_WORK_TOKENS = 24_000
_CALLS_AT_ONCE = 3
_HEARD_BY_A_PERSON = ("done", "rejected", "responded")


def build_supervisor(host: Host, kit: Kit) -> Pregel[Any, Any, Any, Any]:
    gates = {**kit.gates, **actions.own_gates(host)}
    tools = [
        as_tool("triage", Search, triage, host),
        as_tool("summarise", Topic, summarise, host),
        as_tool("draft", Commission, draft, host),
        as_tool("schedule", Wanted, schedule, host),
        as_tool("follow_up", reminders.Timer, reminders.follow_up, host),
        as_tool("list_follow_ups", reminders.Timers, reminders.list_follow_ups, host),
    ]
    middleware: list[AgentMiddleware[Any, Any]] = [
        Review([*gates]),
        Supervising(host, [*gates]),
        *kit.outer_for("chat"),
        Proposals(gates, must_call=False),
        *kit.inner_for("chat"),
        Window(),
    ]
    return create_agent(host.models("chat"), tools, middleware=middleware, context_schema=Context, name="conversation")


def moved_to(messages: Sequence[AnyMessage]) -> list[int]:
    """If the run ended so as to start again in another mailbox: the mails that it found there."""
    return list(messages[-1].response_metadata.get("elsewhere", [])) if messages else []


class Supervising(AgentMiddleware[AgentState[Any], Context]):
    def __init__(self, host: Host, gates: Sequence[Gate]) -> None:
        self._host = host
        self._gates = {gate.name: gate for gate in gates}

    @hook_config(can_jump_to=["tools", "end"])
    async def abefore_model(self, state: AgentState[Any], runtime: Runtime[Context]) -> dict[str, Any] | None:
        messages, ending = state["messages"], ending_of(state["messages"][-1])
        if ending == "withdrawn" or (ending == "rejected" and self._gates[str(messages[-1].name)].ends_the_reply):
            return {"jump_to": "end"}
        asked_at = max((at for at, message in enumerate(messages) if isinstance(message, AIMessage)), default=0)
        for result in artifacts(messages[asked_at:]):
            if "elsewhere" in result:
                return {"messages": [AIMessage("", response_metadata=result)], "jump_to": "end"}
            if "problem" in result:
                problem = await actions.trouble(result["problem"], await Turn.of(self._host, runtime.context, messages))
                return {"messages": [REPORT_TROUBLE.call(problem)], "jump_to": "tools"}
        if messages[0].content:
            return None
        text = await brief(await Turn.of(self._host, runtime.context, messages))
        return {"messages": [HumanMessage(text, id=messages[0].id)]}

    async def awrap_model_call(self, request: Request, handler: Handler) -> AIMessage:
        turn = await Turn.of(self._host, request.runtime.context, request.messages)
        hidden = _hidden(turn)
        offered = [tool for tool in request.tools if isinstance(tool, BaseTool) and tool.name not in hidden]
        system = SystemMessage(instructions(turn, await turn.now()))
        try:
            answer = (await handler(request.override(system_message=system, tools=[*offered]))).result[0]
        except Elsewhere as move:
            return AIMessage("", response_metadata={"elsewhere": move.ids})
        assert isinstance(answer, AIMessage)
        if answer.tool_calls and answer.tool_calls[0]["name"] not in self._gates:
            return answer.model_copy(update={"tool_calls": answer.tool_calls[:_CALLS_AT_ONCE]})
        waiting = self._still_wanted(turn.messages)
        # Words beside a revised proposal go on its card.
        await self._say("" if waiting and answer.tool_calls else answer.text, turn, acting=bool(answer.tool_calls))
        return waiting if waiting and not answer.tool_calls else answer

    async def _say(self, text: str, turn: Turn, *, acting: bool) -> None:
        step = sum(ending_of(m) in _HEARD_BY_A_PERSON or isinstance(m, HumanMessage) for m in turn.messages[1:])
        work = artifacts(since(turn.messages, *_HEARD_BY_A_PERSON))
        if text.strip(" \n.*").upper() == FINISHED:
            text = "" if step else "Done."
        # A search that found nothing is beside the point once another has found something.
        missed = [] if any(result.get("read") for result in work) else [result.get("missed") for result in work]
        remarks = [*filter(None, missed), *(remark for result in work for remark in result.get("remarks", []))]
        read = [] if acting else [id for result in reversed(work) for id in result.get("read", [])]
        if text.strip() or remarks:
            await self._host.say(turn.request, step, await resting_on(turn.lookup, text, read, remarks))

    def _still_wanted(self, messages: Sequence[AnyMessage]) -> AIMessage | None:
        """The proposal whose card the person wrote under, once more. A question must not make a draft disappear."""
        for message in reversed(since(messages, "done", "rejected")):
            if isinstance(message, ToolMessage) and ending_of(message) == "responded":
                if (gate := self._gates[str(message.name)]) is REPORT_TROUBLE:
                    continue
                made = (m for m in messages if isinstance(m, AIMessage) and m.tool_calls)
                before = next(m for m in made if m.tool_calls[0]["id"] == message.tool_call_id)
                return gate.call(Proposal(before.tool_calls[0]["args"], before.response_metadata["details"]))
        return None


def _hidden(turn: Turn) -> set[str]:
    """The calendar's own middleware does the same for `schedule_meeting`."""
    forwards = {each["forward"] for each in current_drafts(turn)}
    listed = any("read" in result and not result["missed"] for result in artifacts(turn.messages, "triage"))
    ready = {
        WRITE_EMAIL: False in forwards,
        actions.SAVE_DRAFT: False in forwards,
        actions.FORWARD_EMAIL: True in forwards,
        actions.LABEL_MAIL: listed,
        actions.ARCHIVE_MAIL: listed,
        REPORT_TROUBLE: False,
    }
    return {gate.name for gate, is_ready in ready.items() if not is_ready}


class Window(AgentMiddleware[AgentState[Any], Context]):
    """Keeps the brief, and as many of the latest steps as fit. The very latest is kept whatever its size."""

    async def awrap_model_call(self, request: Request, handler: Handler) -> ModelResponse[Any]:
        first, *work = request.messages
        last_step = max((at for at, message in enumerate(work) if isinstance(message, AIMessage)), default=0)
        room = _WORK_TOKENS - count_tokens_approximately(work[last_step:])
        earlier: list[Any] = trim_messages(
            work[:last_step], max_tokens=max(room, 0), token_counter=count_tokens_approximately, start_on="ai"
        )
        return await handler(request.override(messages=[first, *earlier, *work[last_step:]]))
