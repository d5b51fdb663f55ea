"""Labels or archives mails that a person asked about in Slack."""

from typing import Any

from pydantic import BaseModel, Field, field_validator

from agent.conversation.lookup import CannotDo
from agent.conversation.turn import Turn, artifacts, in_turn
from agent.core.gates import Gate, Proposal, ending_of
from agent.core.run import Run
from bot.services import ActionType, Performer
from bot.slack.blocks import button, rich, small, span
from bot.slack.card import Card, CardAction, Face
from bot.slack.text import one_line
from store.actions import DecisionKind, Details
from store.effects import Effect

MOST_FILED = 20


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


class ListedMail(BaseModel):
    """One mail on the card, with what the provider needs to find it."""

    ref: str
    message_id: str | None
    sender: str
    subject: str
    date: str | None


class FilingDetails(Details, frozen=True):
    mails: list[ListedMail]


async def _prepare(asked: Archiving, turn: Turn) -> Proposal:
    found = list({each.id: each for each in await turn.to_act_on(*asked.mails)}.values())
    args = asked.model_dump() | {"mails": [each.name for each in found]}
    done = {getattr(m, "tool_call_id", None) for m in turn.messages if ending_of(m) == "done"}
    if any(c["id"] in done and c["args"] == args for m in turn.messages for c in getattr(m, "tool_calls", [])):
        raise CannotDo("That is already done.")
    listed = [
        ListedMail(
            ref=each.ref,
            message_id=each.mail.message_id,
            sender=str(each.mail.sender)[:200],
            subject=each.mail.subject[:200],
            date=f"{each.mail.date:%d %b %Y}" if each.mail.date else None,
        )
        for each in found
    ]
    return Proposal(args, FilingDetails(mails=listed))


def _has_found_mail(run: Run) -> bool:
    return any("read" in result and not result["missed"] for result in artifacts(run.messages, "triage"))


def _face(card: Card, short: bool) -> Face:
    blocks = [rich(span(_title(card), "bold"))]
    for mail in FilingDetails.of(card.action).mails:
        about = " · ".join(filter(None, (one_line(mail.sender, 100), mail.date)))
        blocks.append(rich(f"{one_line(mail.subject, 120) or '(no subject)'}\n{about}", shape="quote"))
    if card.action.description and card.approval.version > 1:
        blocks.append(small(f"💬 {one_line(card.action.description, 400)}"))
    approve = button("Retry" if card.failed else "Approve", CardAction.APPROVE, card.ref, "primary")
    buttons = [approve, button("Reject", CardAction.REJECT, card.ref, "danger")]
    hint = f"To change which mails, {'mention me' if card.desk.channel else 'reply'} in this thread."
    return Face(f"To approve: {_title(card)}", blocks, buttons, hint=hint)


def _title(card: Card) -> str:
    first, *more = FilingDetails.of(card.action).mails
    what = f"{len(more) + 1} mails" if more else f"“{one_line(first.subject, 80) or '(no subject)'}”"
    return f"Label {what} as “{label}”" if (label := card.action.args.get("label")) else f"Archive {what}"


class Filing(Performer):
    async def act(self, effect: Effect) -> dict[str, Any]:
        account, label = await self.account(), self.action.args.get("label")
        for mail in FilingDetails.of(self.action).mails:
            if label:
                await account.label(mail.ref, mail.message_id, label)
            else:
                await account.archive(mail.ref, mail.message_id)
        return {}

    async def happened(self, effect: Effect) -> bool:
        """Doing it again does no harm, so what was cut short is offered again."""
        return False


def _filing(tool: str, kind: str, schema: type[Archiving], *, doing: str, done: str) -> ActionType:
    allowed: tuple[DecisionKind, ...] = ("approve", "reject", "respond")
    gate = Gate(tool, kind, schema, allowed, in_turn(_prepare), _has_found_mail, graphs=("conversation",))
    return ActionType(kind=kind, gate=gate, performer=Filing, face=_face, title=_title, doing=doing, done=done)


LABEL = _filing("label_mail", "label", Labelling, doing="Labelling", done="Labelled")
ARCHIVE = _filing("archive_mail", "archive", Archiving, doing="Archiving", done="Archived")
