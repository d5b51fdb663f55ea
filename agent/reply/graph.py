"""The graph for one incoming mail: triage, then a notice or a reply, and no model call after the decision."""

import logging
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from typing import Any, NotRequired

from langchain.agents import create_agent
from langchain.agents.middleware import AgentMiddleware, AgentState, ModelResponse, hook_config
from langchain_core.messages import AnyMessage, HumanMessage, SystemMessage
from langchain_core.tools import BaseTool
from langgraph.pregel import Pregel
from langgraph.runtime import Runtime

from agent.connectors.errors import ConnectorError
from agent.core.context import Context
from agent.core.gates import (
    ASK_OWNER,
    NOTIFY_OWNER,
    REPORT_TROUBLE,
    WRITE_EMAIL,
    Gate,
    Prepare,
    Proposal,
    ending_of,
    owner_words,
)
from agent.core.kit import Kit
from agent.core.proposals import Handler, Proposals, Request
from agent.core.review import Review
from agent.mail.draft import Draft, reply_recipients
from agent.mail.message import Mail
from agent.memory.apply import apply_rules
from agent.memory.recall import guidance
from agent.model.client import ModelFailed, Models
from agent.reply import drafter
from agent.reply.sort_mail import sort_mail
from agent.reply.triage import Triage
from store import mails
from store.mails import StoredMail

log = logging.getLogger(__name__)

_NOT_FOR_THE_MODEL = (NOTIFY_OWNER.name, REPORT_TROUBLE.name)


class MailState(AgentState[Any]):
    triaged: NotRequired[bool]


def build_mail_graph(models: Models, kit: Kit, *, needs_intent: bool = False) -> Pregel[Any, Any, Any, Any]:
    """`needs_intent` says that some rule for the whole workspace chooses approvers by a mail's intent."""
    gates: dict[Gate, Prepare] = {
        ASK_OWNER: _about_the_mail,
        **kit.gates,
        WRITE_EMAIL: _reply,
        REPORT_TROUBLE: _about_the_mail,
    }
    sorter = partial(sort_mail, models("triage"), needs_intent)
    middleware: list[AgentMiddleware[Any, Any]] = [
        Review([*gates, NOTIFY_OWNER]),
        MailSteps(sorter, {gate.name for gate in gates if not gate.ends_the_reply}),
        *kit.outer_for("draft"),
        Proposals(gates, must_call=True),
        *kit.inner_for("draft"),
    ]
    return create_agent(models("draft"), middleware=middleware, context_schema=Context, name="mail")


class MailSteps(AgentMiddleware[MailState, Context]):
    state_schema = MailState

    def __init__(self, sort: Callable[[Context, StoredMail, Mail], Awaitable[Triage]], steps: set[str]) -> None:
        self._steps = steps
        self._sort = sort

    @hook_config(can_jump_to=["tools", "end"])
    async def abefore_model(self, state: MailState, runtime: Runtime[Context]) -> dict[str, Any] | None:
        context, messages = runtime.context, state["messages"]
        ending = ending_of(messages[-1])
        if ending == "withdrawn" or (ending in ("done", "rejected") and messages[-1].name not in self._steps):
            return {"jump_to": "end"}
        if not state.get("triaged") and not owner_words(messages):
            try:
                triage = await self._sort(context, *await _mail(context))
            except ModelFailed as failure:
                trouble = Proposal({"problem": str(failure)}, await _details(context))
                return {"messages": [REPORT_TROUBLE.call(trouble)], "jump_to": "tools"}
            if triage.classification == "ignore":
                return {"jump_to": "end"}
            if triage.classification == "notify":
                notice = Proposal({"summary": triage.summary}, await _details(context))
                return {"triaged": True, "messages": [NOTIFY_OWNER.call(notice)], "jump_to": "tools"}
        if messages[0].content:
            return None
        # The thread's empty first message becomes the brief, now that a reply is wanted.
        stored, mail = await _mail(context)
        earlier = await _earlier(context, stored, mail)
        details = drafter.reply_details(stored.id, mail, earlier, context.me)
        brief = HumanMessage(drafter.brief(mail, earlier, context.me), id=messages[0].id, response_metadata=details)
        return {"triaged": True, "messages": [brief]}

    async def awrap_model_call(self, request: Request, handler: Handler) -> ModelResponse[Any]:
        context = request.runtime.context
        offered = [t for t in request.tools if isinstance(t, BaseTool) and t.name not in _NOT_FOR_THE_MODEL]
        _, mail = await _mail(context)
        topic = "\n".join([mail.subject, mail.text])
        recalled = await guidance(context, reply_recipients(mail, context.me)[0], topic)
        system = SystemMessage(drafter.instructions(context.me, await context.now(), recalled.text))
        response = await handler(request.override(system_message=system, tools=[*offered], tool_choice="required"))
        proposed = response.result[0].response_metadata
        if recalled.ids and "details" in proposed:
            proposed["details"] = proposed["details"] | {"memories": recalled.ids}
        return response


async def _mail(context: Context) -> tuple[StoredMail, Mail]:
    assert context.thread.mail_id
    stored = await mails.get(context.db, context.mailbox.id, context.thread.mail_id)
    return stored, Mail.model_validate(stored.content)


async def _earlier(context: Context, stored: StoredMail, mail: Mail) -> list[Mail]:
    earlier: list[Mail] = []
    try:
        earlier = await (await context.accounts.of(context.mailbox)).conversation(mail, stored.ref)
    except ConnectorError:
        log.warning("Mail %s is drafted from its quoted history: the mailbox could not be read", stored.id)
    found = {each.message_id for each in earlier}
    replaced = await mails.replaced_by(context.db, context.thread.id)
    return earlier + [Mail.model_validate(each.content) for each in replaced if each.message_id not in found]


async def _details(context: Context, messages: Sequence[AnyMessage] = ()) -> dict[str, Any]:
    if messages and messages[0].response_metadata:
        return dict(messages[0].response_metadata)
    stored, mail = await _mail(context)
    return drafter.reply_details(stored.id, mail, [], context.me)


async def _about_the_mail(args: Any, messages: Sequence[AnyMessage], context: Context) -> Proposal:
    return Proposal(args.model_dump(), await _details(context, messages))


async def _reply(draft: Draft, messages: Sequence[AnyMessage], context: Context) -> Proposal:
    _, mail = await _mail(context)
    words = "\n".join(owner_words(messages))
    draft = drafter.addressed(draft, mail, context.me, words)
    name = next((each.name for each in mail.participants if each.address.lower() == draft.to[0].lower()), "")
    draft = await apply_rules(context.db, context.mailbox, draft, words, name=name)
    return Proposal(draft.model_dump(), await _details(context, messages))
