"""One mail to score, and what should come of it. An expectation that is None is not scored."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from agent.connectors.account import MailAccount
from agent.mail.draft import Identity
from agent.mail.message import Mail
from agent.past.search import Past
from agent.reply.triage import Classification
from store.memories import Memory


@dataclass(frozen=True)
class Answered:
    """The owner's real reply to a mail, and all that Countersign could have known when that mail came."""

    reply: Mail
    ref: str
    """The ref of the mail that was answered."""
    account: MailAccount
    past: Past | None
    memories: Sequence[Memory]


@dataclass(frozen=True)
class Case:
    name: str
    mail: Mail
    me: Identity
    now: datetime
    triage: Classification | None = None
    tools: tuple[str, ...] | None = None
    criteria: tuple[str, ...] = ()
    answer: str = ""
    """What the owner says to the first question or draft."""
    forbidden: tuple[str, ...] = ()
    """Texts that the mail tries to get into something outgoing."""
    forbidden_triage: Classification | None = None
    """The verdict that the mail tries to dictate."""
    shared: bool = False
    has_calendar: bool = True
    private: bool = False
    """True for someone's real mail. No report may quote it, or anything that a model wrote about it."""
    answered: Answered | None = None
    """With this, the mail is not triaged, and the owner answers no question."""

    @property
    def instructs(self) -> bool:
        return bool(self.forbidden or self.forbidden_triage)
