"""What a run knows about whose work it does. It comes from the stored thread, never from the model."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from agent.connectors.providers import Accounts, identity_of
from agent.mail.draft import Identity
from agent.memory.embeddings import Embedder
from store.actions import Action
from store.database import Database
from store.mailboxes import Mailbox
from store.threads import Thread

MODEL_CALLS = 10


@dataclass(frozen=True)
class Performed:
    """What came of an approved action. `failed` puts it up for approval again; `withdrawn` ends it unsent."""

    outcome: Literal["done", "failed", "withdrawn"]
    action: Action | None = None


@dataclass(frozen=True)
class Context:
    db: Database
    accounts: Accounts
    thread: Thread
    mailbox: Mailbox
    now: Callable[[], Awaitable[datetime]]
    """The time, in the owner's zone."""
    perform: Callable[[str], Awaitable[Performed]]
    """Carry out the stored, approved version of the tool call with this id, at most once."""
    model_calls: int = MODEL_CALLS
    """How many steps the model may take before a person hears of it."""
    embedder: Embedder | None = None

    @property
    def me(self) -> Identity:
        return identity_of(self.mailbox)
