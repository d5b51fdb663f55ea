"""What listeners and jobs work with, and the tables through which each feature adds itself. `bot.app` fills both."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field
from typing import Any, Protocol

from aiohttp import web

from agent.connectors.providers import Accounts
from agent.core.kit import Kit
from agent.mail.message import Mail
from agent.model.client import Models
from agent.runner import Position, Runner
from bot.setup.config import Config
from bot.setup.rules import Rule
from bot.setup.settings import Settings
from bot.slack.blocks import Block, Message
from bot.slack.card import Card, Kind
from bot.slack.client import Slack
from bot.slack.pace import Pace
from bot.slack.payloads import Click, Command, Payload, Said, Submission
from bot.slack.people import People
from store.actions import Action
from store.approvals import Approval
from store.checkpoints import Checkpoints
from store.database import Database, Sql
from store.effects import Effect
from store.locks import Held, Locks
from store.mailboxes import Mailbox
from store.mails import StoredMail
from store.posts import Post
from store.threads import Thread
from store.vault import Vault


@dataclass(frozen=True)
class Services:
    settings: Settings
    team_id: str
    bot_user_id: str
    bot_id: str
    db: Database
    locks: Locks
    checkpoints: Checkpoints
    vault: Vault
    accounts: Accounts
    models: Models
    slack: Slack
    people: People
    config: Config
    parts: Parts
    in_flight: set[asyncio.Task[Any]] = field(default_factory=set)
    """Sends under way. Shutdown waits for them."""
    pace: Pace = field(default_factory=Pace)


@dataclass(frozen=True)
class Graph:
    open: Callable[[Services, Thread, Held], Awaitable[Runner]]
    ended: Callable[[Services, Sql, Thread, Position], Awaitable[None]] | None = None
    """Called when a run has come to its end, perhaps more than once."""
    keeps_history: bool = False
    """Whether the checkpoints are kept after the end, for a next input."""


@dataclass(frozen=True)
class Prepared:
    external_id: str
    ticket: dict[str, Any]
    payload: bytes | None = None


class Performer(Protocol):
    """Carries out one approved action, under the ledger. Calls raise the errors in `agent.connectors.errors`."""

    async def prepare(self) -> Prepared:
        """Make the last checks and get ready. Nothing may leave the system yet."""

    async def act(self, effect: Effect) -> dict[str, Any]:
        """Try once, and return a report for the card."""

    async def happened(self, effect: Effect) -> bool | None:
        """Whether an interrupted `act` took effect. None when that cannot be known."""


@dataclass(frozen=True)
class Subcommand:
    usage: str
    help: str
    run: Callable[[Services, Command, str], Awaitable[Message | None]]
    """Gets the words after its own, still escaped. What it returns is shown privately."""


@dataclass
class Parts:
    """Handlers take `Services` first. Hooks that take `Sql` run inside the transaction of what they follow."""

    startup: list[Callable[[Services], Awaitable[None]]] = field(default_factory=list)
    """Run before a process takes jobs. One may raise `SetupError`."""
    jobs: dict[str, Callable[..., Awaitable[None]]] = field(default_factory=dict)
    around_jobs: list[Callable[[Services, dict[str, Any]], AbstractAsyncContextManager[None]]] = field(
        default_factory=list
    )
    """Entered around every job, with the job's arguments."""
    loops: list[Callable[[Services], Coroutine[Any, Any, None]]] = field(default_factory=list)
    graphs: dict[str, Graph] = field(default_factory=dict)
    performers: dict[str, Callable[[Services, Mailbox, Approval, Action], Performer]] = field(default_factory=dict)
    kit: Kit = field(default_factory=Kit)
    rules: list[Rule] = field(default_factory=list)
    """They hold for every mailbox."""
    kinds: dict[str, Kind] = field(default_factory=dict)

    clicks: dict[str, Callable[[Services, Click], Awaitable[None]]] = field(default_factory=dict)
    forms: dict[str, Callable[[Services, Submission], Awaitable[Payload | None]]] = field(default_factory=dict)
    """A form's handler returns Slack's response action, or None to close the form."""
    commands: dict[str, Callable[[Services, Command], Awaitable[Message | None]]] = field(default_factory=dict)
    inbox: dict[str, Subcommand] = field(default_factory=dict)
    events: dict[str, Callable[[Services, Payload], Awaitable[None]]] = field(default_factory=dict)
    routes: dict[str, Callable[[web.Request], Awaitable[web.StreamResponse]]] = field(default_factory=dict)
    hearers: list[Callable[[Services, Sql, Said], Awaitable[bool]]] = field(default_factory=list)
    """Offered each message in turn, until one returns True."""

    on_connected: list[Callable[[Services, Sql, Mailbox], Awaitable[None]]] = field(default_factory=list)
    on_mail: list[Callable[[Services, Sql, Mailbox, StoredMail, Mail], Awaitable[None]]] = field(default_factory=list)
    on_proposed: list[Callable[[Services, Sql, Approval], Awaitable[None]]] = field(default_factory=list)
    on_decided: list[Callable[[Services, Sql, Approval], Awaitable[None]]] = field(default_factory=list)
    on_done: list[Callable[[Services, Sql, Approval, Effect], Awaitable[None]]] = field(default_factory=list)

    on_card_changed: list[Callable[[Services, Card], Awaitable[None]]] = field(default_factory=list)
    """Called whenever a card is about to be drawn again, posted or not."""
    card_holds: list[Callable[[Services, Card, Post], Awaitable[bool]]] = field(default_factory=list)
    """Asked before a card is first posted. One that returns True must refresh the card when it may go."""
    card_extras: list[Callable[[Services, Card], Awaitable[Extras]]] = field(default_factory=list)


@dataclass(frozen=True)
class Extras:
    """What a feature adds to a card."""

    blocks: list[Block] = field(default_factory=list)
    menu: dict[str, str] = field(default_factory=dict)
    """Entries for the card's "More" menu: labels by action id. The handler gets the card's reference as the value."""
    replacement: Message | None = None
    """Shown in place of the whole card."""
