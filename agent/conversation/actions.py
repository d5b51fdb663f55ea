"""What the supervisor may propose, and what code adds to each proposal before a person sees it."""

from collections.abc import Awaitable, Callable, Sequence
from difflib import SequenceMatcher
from typing import Any

from langchain_core.messages import AnyMessage
from pydantic import BaseModel, Field, field_validator

from agent.conversation.draft_worker import current_drafts
from agent.conversation.lookup import CannotDo
from agent.conversation.turn import Host, Turn
from agent.core.context import Context
from agent.core.gates import REPORT_TROUBLE, WRITE_EMAIL, Gate, Prepare, Proposal, ending_of, owner_words
from agent.core.proposals import Malformed
from agent.mail.draft import Draft
from agent.mail.message import Mail
from agent.memory.apply import apply_rules
from agent.reply import drafter
from store import mails

MOST_FILED = 20


class Forward(Draft):
    """Propose forwarding the drafted mail, with its attachments. The body is a note above it."""


class SavedDraft(Draft):
    """Propose saving a mail to the Drafts folder, unsent."""


class Archiving(BaseModel):
    """Propose moving mails from the inbox to the archive."""

    mails: list[str] = Field(min_length=1, max_length=MOST_FILED, description="Names such as e12")


class Labelling(Archiving):
    """Propose putting a label on mails."""

    label: str = Field(max_length=60)

    @field_validator("label")
    @classmethod
    def _one_line(cls, label: str) -> str:
        if not (label := " ".join(label.split())) or not label.isprintable():
            raise ValueError("Write the label in plain letters.")
        return label


FORWARD_EMAIL = Gate("forward_email", "forward", Forward, WRITE_EMAIL.allowed, outgoing=True)
SAVE_DRAFT = Gate("save_draft", "saved_draft", SavedDraft, WRITE_EMAIL.allowed, outgoing=True)
LABEL_MAIL = Gate("label_mail", "label", Labelling, ("approve", "reject", "respond"), outgoing=True)
ARCHIVE_MAIL = Gate("archive_mail", "archive", Archiving, ("approve", "reject", "respond"), outgoing=True)


def own_gates(host: Host) -> dict[Gate, Prepare]:
    def in_turn(prepare: Callable[[Any, Turn], Awaitable[Proposal]]) -> Prepare:
        async def prepared(args: Any, messages: Sequence[AnyMessage], context: Context) -> Proposal:
            try:
                return await prepare(args, await Turn.of(host, context, messages))
            except CannotDo as refusal:
                raise Malformed(str(refusal)) from None

        return prepared

    # Filing comes last: archiving a mail would retire the card that answers it.
    return {
        WRITE_EMAIL: in_turn(_mail),
        FORWARD_EMAIL: in_turn(_mail),
        SAVE_DRAFT: in_turn(_mail),
        LABEL_MAIL: in_turn(_filing),
        ARCHIVE_MAIL: in_turn(_filing),
        REPORT_TROUBLE: in_turn(lambda said, turn: trouble(said.problem, turn)),
    }


async def trouble(problem: str, turn: Turn) -> Proposal:
    if any(ending_of(message) == "done" for message in turn.messages):
        problem += " What you approved is done, and Retry will not repeat it."
    return Proposal({"problem": problem}, {"request": turn.request.text[:300]})


async def _mail(proposed: Draft, turn: Turn) -> Proposal:
    forward, context = isinstance(proposed, Forward), turn.context
    # With several drafted, the text says which one this is. The latest wins a tie.
    candidates = [each for each in reversed(current_drafts(turn)) if each["forward"] == forward]
    words = proposed.body.split()[:500]
    work = max(candidates, key=lambda each: SequenceMatcher(None, each["body"].split()[:500], words).ratio())
    details, name = work["details"], ""
    if "mail_id" in details and not forward:
        mail = Mail.model_validate((await mails.get(context.db, context.mailbox.id, details["mail_id"])).content)
        if not owner_words(turn.messages):
            proposed = proposed.model_copy(update={"subject": ""})
        proposed = drafter.addressed(proposed, mail, context.me, turn.words)
        name = next((p.name for p in mail.participants if p.address.lower() == proposed.to[0].lower()), "")
    return Proposal(
        (await apply_rules(context.db, context.mailbox, proposed, turn.words, name=name)).model_dump(), details
    )


async def _filing(asked: Archiving, turn: Turn) -> Proposal:
    found = list({each.id: each for each in await turn.to_act_on(*asked.mails)}.values())
    args = asked.model_dump() | {"mails": [each.name for each in found]}
    done = {getattr(m, "tool_call_id", None) for m in turn.messages if ending_of(m) == "done"}
    if any(c["id"] in done and c["args"] == args for m in turn.messages for c in getattr(m, "tool_calls", [])):
        raise CannotDo("That is already done.")
    listed = [
        {"ref": each.ref, "message_id": each.mail.message_id, "sender": str(each.mail.sender)[:200]}
        | {"subject": each.mail.subject[:200], "date": each.mail.date and f"{each.mail.date:%d %b %Y}"}
        for each in found
    ]
    return Proposal(args, {"mails": listed})
