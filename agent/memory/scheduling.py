"""The scheduling preferences that free slots are computed from."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import time

from agent.memory.rules import Kind, kind_of, values
from agent.memory.scopes import holder_of, scopes_of
from store import memories
from store.database import Sql
from store.mailboxes import Mailbox


@dataclass(frozen=True)
class Scheduling:
    """An owner's meeting preferences. Times are in the owner's zone, and None means no preference."""

    minutes: int | None = None
    earliest: time | None = None
    latest: time | None = None
    """When a meeting must have ended."""
    buffer: int = 0
    """Minutes to keep free before and after other events."""
    days_off: frozenset[int] = frozenset()
    """Weekdays with no meetings; Monday is 0."""


async def scheduling_rules(sql: Sql, mailbox: Mailbox, correspondents: Sequence[str] = ()) -> Scheduling:
    rules = values(await memories.in_force(sql, holder_of(mailbox), scopes_of(correspondents)))
    return Scheduling(
        minutes=int(rules[Kind.MINUTES]) if Kind.MINUTES in rules else None,
        earliest=time.fromisoformat(rules[Kind.EARLIEST]) if Kind.EARLIEST in rules else None,
        latest=time.fromisoformat(rules[Kind.LATEST]) if Kind.LATEST in rules else None,
        buffer=int(rules.get(Kind.BUFFER, 0)),
        days_off=frozenset(int(value) for slot, value in rules.items() if kind_of(slot) is Kind.DAY_OFF),
    )
