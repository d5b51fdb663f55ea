"""Labels or archives the mails on an approved card."""

from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel

from bot.services import Prepared, Services
from bot.slack.blocks import button, one_line, rich, small, span
from bot.slack.card import Card, CardAction, Face, Kind
from store.actions import Action, Details
from store.approvals import Approval
from store.effects import Effect
from store.mailboxes import Mailbox


class ListedMail(BaseModel):
    """One mail on the card, with what the provider needs to find it."""

    ref: str
    message_id: str | None
    sender: str
    subject: str
    date: str | None


class FilingDetails(Details, frozen=True):
    mails: list[ListedMail]


@dataclass
class Filing:
    services: Services
    mailbox: Mailbox
    approval: Approval
    action: Action

    async def prepare(self) -> Prepared:
        return Prepared("", {})

    async def act(self, effect: Effect) -> dict[str, Any]:
        account, label = await self.services.accounts.of(self.mailbox), self.action.args.get("label")
        for mail in FilingDetails.of(self.action).mails:
            if label:
                await account.label(mail.ref, mail.message_id, label)
            else:
                await account.archive(mail.ref, mail.message_id)
        return {}

    async def happened(self, effect: Effect) -> bool:
        """Doing it again does no harm, so what was cut short is offered again."""
        return False


def _face(card: Card, short: bool) -> Face:
    blocks = [rich(span(_title(card), "bold"))]
    for mail in FilingDetails.of(card.action).mails:
        about = " · ".join(filter(None, (one_line(mail.sender, 100), mail.date)))
        blocks.append(rich(f"{one_line(mail.subject, 120) or '(no subject)'}\n{about}", shape="quote"))
    if card.action.description and card.approval.version > 1:
        blocks.append(small(f"💬 {one_line(card.action.description, 400)}"))
    buttons = [
        button("Retry" if card.failed else "Approve", CardAction.APPROVE, card.ref, "primary"),
        button("Reject", CardAction.REJECT, card.ref, "danger"),
    ]
    hint = f"To change which mails, {'mention me' if card.desk.channel else 'reply'} in this thread."
    return Face(f"To approve: {_title(card)}", blocks, buttons, hint=hint)


def _title(card: Card) -> str:
    first, *more = FilingDetails.of(card.action).mails
    what = f"{len(more) + 1} mails" if more else f"“{one_line(first.subject, 80) or '(no subject)'}”"
    return f"Label {what} as “{label}”" if (label := card.action.args.get("label")) else f"Archive {what}"


KINDS = {
    "label": Kind(_face, _title, doing="Labelling", done="Labelled"),
    "archive": Kind(_face, _title, doing="Archiving", done="Archived"),
}
