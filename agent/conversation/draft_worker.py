"""The draft worker: words a reply, a forward or a new mail. Code decides what it answers, and so how it threads."""

import json
import re
from collections.abc import Sequence
from dataclasses import replace
from difflib import SequenceMatcher
from typing import Any

from langchain_core.messages import AIMessage, AnyMessage, HumanMessage, SystemMessage, ToolMessage
from pydantic import BaseModel, Field, ValidationError

from agent.connectors.account import Query
from agent.conversation.lookup import CannotDo, Named
from agent.conversation.summary_worker import within_window
from agent.conversation.turn import Result, Turn, artifacts, in_turn, since
from agent.core.fence import fence
from agent.core.gates import Gate, MailDetails, Proposal, ending_of, owner_words
from agent.mail.addresses import parse_addresses
from agent.mail.draft import Draft, reply_recipients, reply_subject, unique
from agent.mail.message import Mail
from agent.memory.recall import guidance
from agent.model.client import UNUSABLE, ModelFailed, ask_for
from agent.reply import drafter
from store import mails
from store.actions import Details

_TASK = (
    "Say what the owner asked you to say. State a meeting as arranged only if it is listed as approved, at exactly "
    "that time. A forward carries its own attachments."
)

_CHECKED_RECIPIENTS = 10


class Commission(BaseModel):
    """The draft worker: word a reply, a forward or a new mail, or revise one. It sends nothing."""

    instruction: str = Field(
        description="What the mail should say. Pass on any fact from another worker that it needs, such as free times"
    )
    mail: str = Field(default="", description="The mail to answer or forward, such as e12. Empty for a new mail")
    forward: bool = False
    to: list[str] = Field(default=[], description="Addresses. Empty for a reply to everyone on the mail")
    cc: list[str] = []


class Wording(BaseModel):
    """The text of one mail."""

    subject: str
    body: str = Field(description="Plain text, from greeting to sign-off, with no quoted mail")


async def draft(asked: Commission, turn: Turn) -> Result:
    context = turn.context
    named = next(iter(await turn.to_act_on(*filter(None, [asked.mail]))), None)
    if asked.forward and not named:
        raise CannotDo("Name the mail to forward.")
    mail = await turn.lookup.whole(named) if named else None
    to, cc = _recipients(asked, None if asked.forward else mail, turn)
    job = [named.id if named else None, asked.forward, None if named and not asked.forward else sorted(to)]
    if job in _finished(turn):
        raise CannotDo("That mail is already done. Do not propose it again.")

    conversation = await turn.lookup.conversation(named) if named else []
    learned = await guidance(context, [*to, *cc], f"{mail.subject if mail else ''}\n{turn.words}")
    me = context.me
    system = drafter.instructions(_TASK, me, await context.now(), learned.text)
    brief = _brief(asked, to, named, mail, conversation, turn)
    messages = [SystemMessage(system), HumanMessage(brief)]
    wording = await ask_for(Wording, turn.host.models("draft"), [*messages])
    subject = wording.subject if not mail else _forward_subject(mail) if asked.forward else reply_subject(mail)
    try:
        written = Draft(to=to, cc=cc, subject=subject, body=wording.body)
    except ValidationError:
        raise ModelFailed(UNUSABLE) from None

    if named and mail:
        stored = await turn.host.keep(named.mailbox, named.ref, mail)
        details = drafter.reply_details(stored.id, mail, [each.mail for each in conversation], me)
    else:
        details = MailDetails(sender=me.sender_for(None), known=await _written_to_before(written, turn))
    files = mail.attachments if mail and asked.forward else []
    details = details.model_copy(update={"memories": learned.ids, "attachments": files})
    tools = "forward_email" if asked.forward else "write_email, or save_draft if it is to go to Drafts,"
    text = f"Call {tools} with exactly this:\n{fence(json.dumps(written.model_dump(), ensure_ascii=False))}"
    work = {"job": job, "forward": asked.forward, "body": written.body, "details": details.stored()}
    return Result(text, [named] if named else [], draft=work)


def gate_for_drafts(gate: Gate, *, forwards: bool = False) -> Gate:
    """Adapts a gate so that it is offered only after the draft worker has written a mail of its kind."""

    def worded(messages: Sequence[AnyMessage]) -> list[dict[str, Any]]:
        # Ignore drafts from before the last approval or rejection: what they say may be out of date.
        work = (each.get("draft") for each in artifacts(since(messages, "done", "rejected")))
        return [each for each in work if each and each["forward"] == forwards]

    async def prepare(proposed: Draft, turn: Turn) -> Proposal:
        # If there are several drafts, take the one most like the proposed text. The latest wins a tie.
        context, words, candidates = turn.context, proposed.body.split()[:500], reversed(worded(turn.messages))
        work = max(candidates, key=lambda each: SequenceMatcher(None, each["body"].split()[:500], words).ratio())
        details, answered = Details(**work["details"]), None
        if details.mail_id and not forwards:
            answered = Mail.model_validate((await mails.get(context.db, context.mailbox.id, details.mail_id)).content)
            if not owner_words(turn.messages):
                proposed = proposed.model_copy(update={"subject": ""})
        return Proposal((await drafter.finished(proposed, answered, context, turn.words)).model_dump(), details)

    return replace(gate, prepare=in_turn(prepare), is_offered=lambda run: bool(worded(run.messages)))


def _finished(turn: Turn) -> list[Any]:
    jobs, last = [], None
    for message in turn.messages:
        last = next((each["draft"] for each in artifacts([message]) if each.get("draft")), last)
        if last and ending_of(message) == "done" and message.name in ("write_email", "forward_email", "save_draft"):
            jobs.append(last["job"])
    return jobs


def _recipients(asked: Commission, answering: Mail | None, turn: Turn) -> tuple[list[str], list[str]]:
    try:
        to, cc = (parse_addresses("\n".join(each)) for each in (asked.to, asked.cc))
    except ValueError as error:
        raise CannotDo(f"{error} Find it with triage, or ask the person.") from None
    if answering and not to:
        to, everyone_else = reply_recipients(answering, turn.context.me)
        cc = unique([*everyone_else, *cc])
    if not to:
        raise CannotDo("Give an address in `to`. Find it with triage, or ask the person.")
    return to, cc


def _brief(
    asked: Commission, to: list[str], named: Named | None, mail: Mail | None, conversation: list[Named], turn: Turn
) -> str:
    parts = [f"Write a new mail to {', '.join(to)}."]
    if named and mail:
        whole = Named(named.id, named.mailbox, named.ref, named.fingerprint, mail)
        mails = conversation if named.id in [each.id for each in conversation] else [*conversation, whole]
        task = f"Write a short note to {', '.join(to)}, to go above a forward of" if asked.forward else "Reply to"
        parts = [f"{task} [{named.name}].", within_window(mails)[0]]
    proposed = {call["id"]: call for m in turn.messages if isinstance(m, AIMessage) for call in m.tool_calls}
    for message in turn.messages:
        if isinstance(message, ToolMessage) and message.name == "schedule_meeting":
            meeting = fence(json.dumps(proposed[message.tool_call_id]["args"], ensure_ascii=False))
            if ending_of(message) in ("done", "rejected"):
                parts.append(f"A meeting was proposed:\n{meeting}\n{message.text}")
    open_now = since(turn.messages, "done", "rejected")
    if shown := [m for m in open_now if isinstance(m, ToolMessage) and ending_of(m) == "responded"]:
        parts.append(f"The earlier draft:\n{fence(proposed[shown[-1].tool_call_id]['args'].get('body', ''))}")
    parts += [f"The owner's words:\n{turn.words[-12_000:]}", f"What this mail should say:\n{asked.instruction[:4000]}"]
    return "\n\n".join(parts)


def _forward_subject(mail: Mail) -> str:
    subject = mail.subject.strip()[:800]
    return subject if re.match(r"fwd?\s*:", subject, re.I) else f"Fwd: {subject}".strip()


async def _written_to_before(written: Draft, turn: Turn) -> list[str]:
    account, known = await turn.context.accounts.of(turn.context.mailbox), []
    for address in map(str.lower, written.recipients[:_CHECKED_RECIPIENTS]):
        # A mail server's search also matches part of an address, so look for the exact address in the results.
        found = await account.search(Query(recipient=address, folder="sent", limit=1))
        if any(address == person.address.lower() for each in found for person in each.mail.participants):
            known.append(address)
    return known
