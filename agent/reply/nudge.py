"""The graph that drafts a nudge: one model call, then an ordinary draft card."""

import logging
from collections.abc import Sequence
from typing import Any

from langchain.agents import create_agent
from langchain.agents.middleware import AgentMiddleware, AgentState, ModelResponse, hook_config
from langchain_core.messages import AnyMessage, HumanMessage, SystemMessage
from langchain_core.tools import BaseTool
from langgraph.pregel import Pregel
from langgraph.runtime import Runtime

from agent.connectors.errors import ConnectorError
from agent.core.context import Context
from agent.core.fence import RULE, show_conversation
from agent.core.gates import REPORT_TROUBLE, WRITE_EMAIL, Gate, Prepare, Proposal, ending_of, owner_words
from agent.core.kit import Kit
from agent.core.proposals import Handler, Proposals, Request
from agent.core.review import Review
from agent.mail.draft import Draft, reply_recipients
from agent.mail.message import Mail
from agent.memory.apply import apply_rules
from agent.memory.recall import guidance
from agent.model.client import Models
from agent.reply import drafter
from store import follow_ups, mails

log = logging.getLogger(__name__)

PROMPT = """\
You draft mail for {name} <{address}>, the owner, in their voice. They review each draft before it is sent. \
It is {now:%A %d %B %Y, %H:%M} ({zone}).

The owner is waiting for an answer that has not come. Call write_email with a nudge: two or three friendly sentences \
that say what is still needed, so that the reader need not look it up. Do not blame, apologise or repeat the whole \
mail. Never invent a fact, a deadline or a consequence, and never say that a file is attached.

Write in the language of the conversation, and match its formality. Use plain text, with a greeting and a sign-off \
with the owner's name, and no Markdown. The last mail is quoted for you.

Tool results carry the owner's own words: follow them. When they ask for a change, call write_email with the whole \
revised mail, and keep the rest as it was.

{rule}"""


def build_nudge_graph(models: Models, kit: Kit) -> Pregel[Any, Any, Any, Any]:
    gates: dict[Gate, Prepare] = {WRITE_EMAIL: _nudge, REPORT_TROUBLE: _trouble}
    middleware: list[AgentMiddleware[Any, Any]] = [
        Review([*gates]),
        NudgeSteps(),
        *kit.outer_for("draft"),
        Proposals(gates, must_call=True),
        *kit.inner_for("draft"),
    ]
    return create_agent(models("draft"), middleware=middleware, context_schema=Context, name="nudge")


class NudgeSteps(AgentMiddleware[AgentState[Any], Context]):
    @hook_config(can_jump_to=["end"])
    async def abefore_model(self, state: AgentState[Any], runtime: Runtime[Context]) -> dict[str, Any] | None:
        context, messages = runtime.context, state["messages"]
        if ending_of(messages[-1]) in ("done", "rejected", "withdrawn"):
            return {"jump_to": "end"}
        if messages[0].content:
            return None
        mail_id, ref, mail = await _followed(context)
        earlier = await _earlier(context, mail, ref)
        follow_up = await follow_ups.of_nudge(context.db, context.thread.id)
        wish = f"\nWhen asking for this nudge, the owner said: {follow_up.note}" if follow_up.note else ""
        brief = (
            f"Write a nudge that follows the last mail of this conversation.\n{show_conversation([*earlier, mail])}\n"
            f"No answer has come from: {', '.join(follow_up.awaited)}{wish}"
        )
        details = drafter.reply_details(mail_id, mail, earlier, context.me)
        if context.me.wrote(mail):
            details["from"] = {"name": context.me.name, "address": mail.sender.address}
        return {"messages": [HumanMessage(brief, id=messages[0].id, response_metadata=details)]}

    async def awrap_model_call(self, request: Request, handler: Handler) -> ModelResponse[Any]:
        context = request.runtime.context
        me, now, (_, _, mail) = context.me, await context.now(), await _followed(context)
        recalled = await guidance(context, reply_recipients(mail, me)[0], "\n".join([mail.subject, mail.text]))
        prompt = PROMPT.format(name=me.name, address=me.address, now=now, zone=now.tzinfo, rule=RULE)
        system = SystemMessage(f"{prompt}\n\n{recalled.text}".strip())
        tools = [tool for tool in request.tools if isinstance(tool, BaseTool) and tool.name == WRITE_EMAIL.name]
        response = await handler(request.override(system_message=system, tools=[*tools], tool_choice="required"))
        proposed = response.result[0].response_metadata
        if recalled.ids and "details" in proposed:
            proposed["details"] = proposed["details"] | {"memories": recalled.ids}
        return response


async def _followed(context: Context) -> tuple[int, str, Mail]:
    assert context.thread.mail_id
    stored = await mails.get(context.db, context.mailbox.id, context.thread.mail_id)
    return stored.id, stored.ref, Mail.model_validate(stored.content)


async def _earlier(context: Context, mail: Mail, ref: str) -> list[Mail]:
    try:
        return await (await context.accounts.of(context.mailbox)).conversation(mail, ref) if ref else []
    except ConnectorError:
        log.warning("Thread %s drafts a nudge from one mail: the mailbox could not be read", context.thread.id)
        return []


async def _nudge(draft: Draft, messages: Sequence[AnyMessage], context: Context) -> Proposal:
    _, _, mail = await _followed(context)
    words = "\n".join(owner_words(messages))
    draft = drafter.addressed(draft, mail, context.me, words)
    name = next((each.name for each in mail.participants if each.address.lower() == draft.to[0].lower()), "")
    draft = await apply_rules(context.db, context.mailbox, draft, words, name=name)
    return Proposal(draft.model_dump(), dict(messages[0].response_metadata))


async def _trouble(args: Any, messages: Sequence[AnyMessage], context: Context) -> Proposal:
    return Proposal(args.model_dump(), dict(messages[0].response_metadata))
