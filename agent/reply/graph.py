"""The graph for one incoming mail: triage, then a notice or a reply, and no model call after the decision."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NotRequired

from langchain.agents.middleware import hook_config
from langchain_core.messages import HumanMessage
from langgraph.runtime import Runtime

from agent.calendar.announcements import CheckAnnouncement
from agent.calendar.offer import OfferCalendar
from agent.core.builder import Agent, Kit, build_agent
from agent.core.context import Context
from agent.core.fence import show_conversation
from agent.core.gates import ASK_OWNER, NOTIFY_OWNER, Gate, Proposal, ending_of, owner_words, report_trouble
from agent.core.run import Middleware, Run, RunState
from agent.mail.draft import Identity, reply_recipients
from agent.mail.message import Mail
from agent.model.client import ModelFailed
from agent.reply.briefing import Wanted, following
from agent.reply.consult import Consulting
from agent.reply.drafter import WRITE_REPLY, Drafting, earlier_mails, reply_details
from agent.reply.triage import sort_mail
from store import mails

TASK = """\
Call write_email with the reply, and answer each thing that the mail asks. Look further first only if a fact is \
missing that past mail or another tool is likely to hold."""


class MailState(RunState):
    triaged: NotRequired[bool]


def build_mail_graph(kit: Kit) -> Agent:
    gates = [*kit.gates_for("mail", before=[ASK_OWNER], reply=WRITE_REPLY), NOTIFY_OWNER]
    steps: list[Middleware] = [MailSteps(kit, gates), OfferCalendar(with_check=True), Consulting(_wanted)]
    return build_agent("mail", kit, "draft", gates, steps, checks=[CheckAnnouncement()])


class MailSteps(Drafting):
    state_schema = MailState
    task = TASK

    def __init__(self, kit: Kit, gates: Sequence[Gate]) -> None:
        self._kit = kit
        self._on_the_way = {gate.name for gate in gates if not gate.ends_the_reply}

    @hook_config(can_jump_to=["tools", "end"])
    async def abefore_model(self, state: RunState, runtime: Runtime[Context]) -> dict[str, Any] | None:
        run = Run.of(state, runtime.context)
        context, messages, ending = run.context, run.messages, ending_of(run.messages[-1])
        if ending == "withdrawn" or (ending in ("done", "rejected") and messages[-1].name not in self._on_the_way):
            return {"jump_to": "end"}

        if not state.get("triaged") and not owner_words(messages):
            try:
                triage = await sort_mail(self._kit.models("triage"), self._kit.needs_intent, context)
            except ModelFailed as failure:
                return report_trouble(failure, _about(run, [])) | {"jump_to": "tools"}
            context.gathered.triage = triage.model_dump()
            if triage.classification == "ignore":
                return {"jump_to": "end"}
            if triage.classification == "notify":
                facts = _about(run, []).facts
                notice = NOTIFY_OWNER.call(Proposal({"summary": triage.summary}, facts.about), facts)
                return notice | {"triaged": True, "jump_to": "tools"}

        if messages[0].content:
            return None
        # The thread's empty first message becomes the brief, now that a reply is wanted.
        earlier = await _earlier(context)
        first = HumanMessage(brief(context.mail, earlier, context.me), id=messages[0].id)
        return {"triaged": True, "messages": [first], **_about(run, earlier).facts.noting()}


async def _wanted(run: Run) -> Wanted:
    context, words = run.context, "\n".join(owner_words(run.messages))
    assert context.stored
    stored = replace(context.stored, triage=context.gathered.triage or context.stored.triage)
    to, _ = reply_recipients(context.mail, context.me)
    return following([*await earlier_mails(context), context.mail], stored, to, words)


def brief(mail: Mail, earlier: Sequence[Mail], me: Identity) -> str:
    to, cc = reply_recipients(mail, me)
    return (
        f"Reply to the last mail of this conversation.\n{show_conversation([*earlier, mail])}\n"
        f"Unless the owner says otherwise, use to={to} and cc={cc}."
    )


def _about(run: Run, earlier: Sequence[Mail]) -> Run:
    """A copy of the run whose facts hold the details of its mail, which its cards need."""
    context = run.context
    assert context.stored
    details = reply_details(context.stored.id, context.mail, earlier, context.me)
    return replace(run, facts=run.facts.model_copy(update={"about": details}))


async def _earlier(context: Context) -> list[Mail]:
    """The conversation so far, with the unanswered mails whose cards this thread replaced."""
    earlier = await earlier_mails(context)
    found = {each.message_id for each in earlier}
    replaced = await mails.replaced_by(context.db, context.thread)
    return earlier + [Mail.model_validate(each.content) for each in replaced if each.message_id not in found]
