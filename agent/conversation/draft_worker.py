"""The draft worker: words a reply, a forward or a new mail. Code decides what it answers, and so how it threads."""

import json
import re
from typing import Any

from langchain_core.messages import AIMessage, HumanMessage, SystemMessage, ToolMessage
from pydantic import BaseModel, Field, ValidationError

from agent.connectors.account import Query
from agent.conversation.lookup import CannotDo, Named
from agent.conversation.summary_worker import within_window
from agent.conversation.turn import Result, Turn, artifacts, since
from agent.core.fence import RULE, fence
from agent.core.gates import ending_of
from agent.mail.addresses import parse_addresses
from agent.mail.draft import Draft, reply_recipients, reply_subject, unique
from agent.mail.message import Mail
from agent.memory.recall import guidance
from agent.model.client import UNUSABLE, ModelFailed, ask_for
from agent.reply import drafter

PROMPT = """\
You draft mail for {name} <{address}>, the owner, in their voice. They review each draft before it is sent. \
It is {now:%A %d %B %Y, %H:%M} ({zone}).

Say what the owner asked you to say, and otherwise only what you know from the conversation. Never invent a fact, a \
figure, a date or a reason, never promise anything that they did not, and leave no placeholder. State a meeting as \
arranged only if it is listed as approved, at exactly that time. You cannot attach files; a forward carries its own.

Write in the language of the mail you answer, or else of the request, and match its formality. Put the main thing \
first, in as few words as stay courteous. Use plain text, with a greeting and a sign-off with the owner's name, and no \
Markdown. The original is quoted for you. If there is an earlier draft, change only what they asked to have changed.

{rule}"""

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
    me, now = context.me, await context.now()
    system = PROMPT.format(name=me.name, address=me.address, now=now, zone=now.tzinfo, rule=RULE)
    brief = _brief(asked, to, named, mail, conversation, turn)
    messages = [SystemMessage(f"{system}\n\n{learned.text}".strip()), HumanMessage(brief)]
    wording = await ask_for(Wording, turn.host.models("draft"), [*messages])
    subject = wording.subject if not mail else _forward_subject(mail) if asked.forward else reply_subject(mail)
    try:
        written = Draft(to=to, cc=cc, subject=subject, body=wording.body)
    except ValidationError:
        raise ModelFailed(UNUSABLE) from None

    details: dict[str, Any]
    if named and mail:
        stored = await turn.host.keep(named.mailbox, named.ref, mail)
        details = drafter.reply_details(stored.id, mail, [each.mail for each in conversation], me)
        details |= {"attachments": mail.attachments} if asked.forward else {}
    else:
        details = {"from": me.sender_for(None).model_dump(), "known": await _written_to_before(written, turn)}
    details |= {"memories": learned.ids} if learned.ids else {}
    tools = "forward_email" if asked.forward else "write_email, or save_draft if it is to go to Drafts,"
    text = f"Call {tools} with exactly this:\n{fence(json.dumps(written.model_dump(), ensure_ascii=False))}"
    work = {"job": job, "forward": asked.forward, "body": written.body, "details": details}
    return Result(text, [named] if named else [], draft=work)


def current_drafts(turn: Turn) -> list[dict[str, Any]]:
    """What was drafted since anything was last approved or declined. An older text may state what has changed."""
    return [each["draft"] for each in artifacts(since(turn.messages, "done", "rejected")) if each.get("draft")]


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
        # A server matches parts of an address, so its answer is checked.
        found = await account.search(Query(recipient=address, folder="sent", limit=1))
        if any(address == person.address.lower() for each in found for person in each.mail.participants):
            known.append(address)
    return known
