"""The graph for one request in Slack: a supervisor whose workers only read, and whose every action stops at a card."""

from collections.abc import Sequence
from typing import Any

from langchain.agents.middleware import AgentMiddleware, AgentState, ExtendedModelResponse, ModelResponse, hook_config
from langchain_core.messages import AIMessage, HumanMessage, SystemMessage, ToolMessage, trim_messages
from langchain_core.messages.utils import count_tokens_approximately
from langgraph.runtime import Runtime

from agent.calendar.offer import OfferCalendar
from agent.calendar.turn import SCHEDULE
from agent.conversation import reminders
from agent.conversation.answer import resting_on
from agent.conversation.brief import FINISHED, FOR_MEMORY, brief, instructions, without_the_private
from agent.conversation.draft_worker import Commission, draft, drafts_in, gate_for_drafts, is_a_sent_draft
from agent.conversation.schedule_worker import Wanted, schedule, with_its_mail
from agent.conversation.summary_worker import Topic, summarise
from agent.conversation.triage_worker import Search, triage
from agent.conversation.turn import Elsewhere, Turn, artifacts, as_tool, since
from agent.core.builder import Agent, Kit, build_agent
from agent.core.context import Context
from agent.core.gates import REPORT_TROUBLE, WRITE_EMAIL, Gate, Proposal, TroubleDetails, ending_of, report_trouble
from agent.core.run import Handler, Middleware, Request, Run, RunState, as_response
from agent.memory.signals import learn_from_request
from agent.model.client import ModelFailed
from agent.reply.consult import Consulting
from store.actions import Details

_WORK_TOKENS = 24_000
_CALLS_AT_ONCE = 3
_HEARD_BY_A_PERSON = ("done", "rejected", "responded")


def build_supervisor(kit: Kit) -> Agent:
    gates = kit.gates_for("conversation", reply=gate_for_drafts(WRITE_EMAIL))
    gates = [with_its_mail(gate) if gate.name == SCHEDULE else gate for gate in gates]
    tools = [
        as_tool("triage", Search, triage),
        as_tool("summarise", Topic, summarise),
        as_tool("draft", Commission, draft),
        as_tool("schedule", Wanted, schedule),
        as_tool("follow_up", reminders.Timer, reminders.follow_up),
        as_tool("list_follow_ups", reminders.Timers, reminders.list_follow_ups),
    ]
    steps: list[Middleware] = [Supervising(gates), OfferCalendar(with_check=False), Consulting()]
    return build_agent("conversation", kit, "chat", gates, steps, tools=tools, checks=[Window()], must_call=False)


class Supervising(AgentMiddleware[RunState, Context]):
    def __init__(self, gates: Sequence[Gate]) -> None:
        self._gates = {gate.name: gate for gate in gates}

    @hook_config(can_jump_to=["tools", "end"])
    async def abefore_model(self, state: RunState, runtime: Runtime[Context]) -> dict[str, Any] | None:
        run = Run.of(state, runtime.context)
        messages, ending = run.messages, ending_of(run.messages[-1])
        if ending == "withdrawn" or (ending == "rejected" and self._gates[str(messages[-1].name)].ends_the_reply):
            return {"jump_to": "end"}

        if is_a_sent_draft(messages[-1]) and not _has_more_to_do(run):
            return {"jump_to": "end"}
        asked_at = max((at for at, message in enumerate(messages) if isinstance(message, AIMessage)), default=0)
        for result in artifacts(messages[asked_at:]):
            if "elsewhere" in result:
                return run.facts.noting(moved_to=result["elsewhere"]) | {"jump_to": "end"}
            if "problem" in result:
                failure = ModelFailed(result["problem"], outage=result.get("outage", False))
                return report_trouble(failure, run) | {"jump_to": "tools"}

        if run.facts.about.stored():
            return None
        turn = await Turn.of(run)
        # A run that release 0.1.0 began has its brief already, and lacks only the facts.
        first = HumanMessage(messages[0].content or await brief(turn), id=messages[0].id)
        return {"messages": [first], **run.facts.noting(about=TroubleDetails(request=turn.request.text[:300]))}

    async def awrap_model_call(self, request: Request, handler: Handler) -> AIMessage | ExtendedModelResponse[Any]:
        run = Run.of(request.state, request.runtime.context)
        turn = await Turn.of(run)
        if work := _next_draft(run):
            await self._say("", turn, acting=True)
            facts = run.facts.model_copy(update={"shown_drafts": [*run.facts.shown_drafts, work["id"]]})
            proposal = Proposal(work["args"], Details(**work["details"]))
            return as_response(self._gates[work["tool"]].call(proposal, facts))
        if sums_up := _only_listed_what_waits(run):
            kept = [each for each in request.tools if getattr(each, "name", "") in ("triage", "summarise")]
            request = request.override(tools=kept)
        if turn.request.followed:
            request = request.override(messages=await without_the_private(request.messages, turn))
        system = SystemMessage(instructions(turn, await turn.now(), sums_up=sums_up))
        try:
            answer = (await handler(request.override(system_message=system))).result[0]
        except Elsewhere as move:
            return as_response({"messages": [AIMessage("")], **run.facts.noting(moved_to=move.ids)})
        assert isinstance(answer, AIMessage)
        if answer.tool_calls and answer.tool_calls[0]["name"] not in self._gates:
            # A draft goes straight to a card, so it waits for the results of whatever was called beside it.
            calls = [call for call in answer.tool_calls if call["name"] != "draft"] or answer.tool_calls
            return answer.model_copy(update={"tool_calls": calls[:_CALLS_AT_ONCE]})

        waiting = self._still_wanted(run)
        # Text that comes with a revised proposal is shown on the card, so it is not posted as well.
        await self._say("" if waiting and answer.tool_calls else answer.text, turn, acting=bool(answer.tool_calls))
        if waiting and not answer.tool_calls:
            # The answer stays in the history, since the person's next words may point at it.
            return as_response(waiting | {"messages": [AIMessage(answer.text), *waiting["messages"]]})
        return answer

    async def _say(self, text: str, turn: Turn, *, acting: bool) -> None:
        step = sum(ending_of(m) in _HEARD_BY_A_PERSON or isinstance(m, HumanMessage) for m in turn.messages[1:])
        work = artifacts(since(turn.messages, *_HEARD_BY_A_PERSON))
        if text.strip(" \n.*").upper() == FINISHED:
            text = "" if step else "Done."
        elif text.strip(" \n.*").upper() == FOR_MEMORY:
            text = "" if step else "I passed that on to my memory."
            if not step:
                await learn_from_request(turn.context.db, turn.request, turn.context.mailbox, expected=True)
        # Report searches that found nothing only if no other search found anything.
        missed = [] if any(result.get("read") for result in work) else [result.get("missed") for result in work]
        remarks = [*filter(None, missed), *(remark for result in work for remark in result.get("remarks", []))]
        read = [] if acting else [id for result in reversed(work) for id in result.get("read", [])]
        if text.strip() or remarks:
            await turn.host.say(turn.request, step, await resting_on(turn.lookup, text, read, remarks))

    def _still_wanted(self, run: Run) -> dict[str, Any] | None:
        """Proposes again the action whose card the person replied to, so that a question does not drop the draft."""
        for message in reversed(since(run.messages, "done", "rejected")):
            if isinstance(message, ToolMessage) and ending_of(message) == "responded":
                if (gate := self._gates[str(message.name)]) is REPORT_TROUBLE:
                    continue
                made = {call["id"]: call for m in run.messages if isinstance(m, AIMessage) for call in m.tool_calls}
                id = message.tool_call_id
                return gate.call(Proposal(made[id]["args"], run.facts.proposed[id]), run.facts)
        return None


def _next_draft(run: Run) -> dict[str, Any] | None:
    """A draft that is not yet on a card. While the person waits for a change to a card, only a newer one will do."""
    is_asked = any(ending_of(message) == "responded" for message in since(run.messages, "done", "rejected"))
    written = drafts_in(since(run.messages, "responded") if is_asked else run.messages)
    return next((each for each in written if each["id"] not in run.facts.shown_drafts), None)


def _has_more_to_do(run: Run) -> bool:
    written = drafts_in(run.messages)
    # A revision does not take back what its first draft said about the rest of the request.
    its_job = [each for each in written if each["job"][:2] == written[-1]["job"][:2]]
    return not written or bool(_next_draft(run)) or any(each["more_to_do"] for each in its_job)


def _only_listed_what_waits(run: Run) -> bool:
    """Whether the one step so far answers "what needs me?". Wording that takes few instructions and few tools."""
    calls = [call for message in run.messages if isinstance(message, AIMessage) for call in message.tool_calls]
    return len(calls) == 1 and bool(calls[0]["args"].get("needs_me"))


class Window(AgentMiddleware[AgentState[Any], Context]):
    """Trims the model's input to the brief and the latest steps that fit. The last step is kept whatever its size."""

    async def awrap_model_call(self, request: Request, handler: Handler) -> ModelResponse[Any]:
        first, *work = request.messages
        last_step = max((at for at, message in enumerate(work) if isinstance(message, AIMessage)), default=0)
        room = _WORK_TOKENS - count_tokens_approximately(work[last_step:])
        earlier: list[Any] = trim_messages(
            work[:last_step], max_tokens=max(room, 0), token_counter=count_tokens_approximately, start_on="ai"
        )
        return await handler(request.override(messages=[first, *earlier, *work[last_step:]]))
