"""What a card is drawn from, and what each kind of action must supply to be drawn."""

from collections.abc import Callable
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, Self

from agent.mail.message import Mail
from agent.reply.triage import Triage
from bot.slack.blocks import Block
from bot.slack.payloads import Submission
from store.actions import Action
from store.approvals import Approval, Version
from store.desks import Desk
from store.effects import Effect
from store.mailboxes import Mailbox
from store.mails import StoredMail
from store.threads import Thread


class CardAction(StrEnum):
    """Action and callback ids. Posted buttons carry them, so a value never changes."""

    APPROVE = "card.approve"
    EDIT = "card.edit"
    REVIEW = "card.review"
    REJECT = "card.reject"
    DISMISS = "card.dismiss"
    RESPOND = "card.respond"
    MEANT_YES = "card.meant_yes"
    WHOLE_MAIL = "card.whole_mail"
    MORE_ROOM = "card.more_room"
    OPEN = "card.open"
    WAKE = "thread.wake"


@dataclass(frozen=True)
class Ref:
    """All that a button carries: one version of one approval."""

    approval_id: int
    version: int

    def __str__(self) -> str:
        return f"{self.approval_id}:{self.version}"

    @classmethod
    def parse(cls, value: str) -> Self:
        approval_id, version = value.split(":")
        return cls(int(approval_id), int(version))


@dataclass(frozen=True)
class Card:
    approval: Approval
    action: Action
    desk: Desk
    thread: Thread
    versions: list[Version]
    effects: list[Effect]
    mailbox: Mailbox | None = None
    stored: StoredMail | None = None
    mail: Mail | None = None
    triage: Triage | None = None

    @property
    def ref(self) -> str:
        return str(Ref(self.approval.id, self.approval.version))

    @property
    def failed(self) -> Effect | None:
        """The attempt just before this version, if it certainly came to nothing."""
        return next((e for e in self.effects if e.state == "failed" and e.version == self.approval.version - 1), None)

    @property
    def unknown(self) -> Effect | None:
        return next((effect for effect in self.effects if effect.state == "unknown"), None)

    @property
    def done(self) -> Effect | None:
        return next((effect for effect in self.effects if effect.state == "done"), None)


@dataclass(frozen=True)
class Face:
    """An open card."""

    notification: str
    blocks: list[Block]
    buttons: list[Block]
    whole: bool = True
    """Whether it shows all that approving it would do."""
    hint: str = ""


@dataclass(frozen=True)
class Form:
    title: str
    submit: str
    blocks: list[Block]
    metadata: dict[str, Any] = field(default_factory=dict)


class FieldErrors(Exception):
    def __init__(self, errors: dict[str, str]) -> None:
        self.errors = errors


@dataclass(frozen=True)
class Kind:
    face: Callable[[Card, bool], Face]
    """Its second argument asks for a short card, after Slack refused the full one."""
    title: Callable[[Card], str]
    """One line that names it. It may hold untrusted text."""
    edit_form: Callable[[Card], Form] | None = None
    read_edit: Callable[[Card, Submission], Action] | None = None
    """Raises `FieldErrors`."""
    doing: str = "Sending"
    done: str = "Sent"
    approved: str = "Approved"
    rejected: str = "Rejected"
