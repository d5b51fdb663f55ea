"""What Gmail and Microsoft accounts do alike: both are polled, and send through a draft that can be asked about."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from agent.connectors.account import Arrival, Change, Cursor, Found, Receipt, Ticket, Watched
from agent.connectors.errors import ConnectorError, OutcomeUnknown, RetryLater
from agent.connectors.hosted import backlog
from agent.connectors.hosted.rest import Missing, Rest
from agent.mail.compose import Outgoing
from agent.mail.message import Mail

Fate = Literal["sent", "draft", "unknown"]

# The copy in Sent can lag behind the send.
_PAUSES_BEFORE_ASKING = (0, 1, 2, 4)


@dataclass(frozen=True)
class Profile:
    address: str
    name: str = ""
    aliases: list[str] = field(default_factory=list)
    """Other addresses that it may send from."""
    also_known_as: list[str] = field(default_factory=list)
    signature: str = ""


class HostedAccount(ABC):
    _rest: Rest

    @abstractmethod
    async def profile(self) -> Profile: ...

    @abstractmethod
    async def whole_conversation(self, mail: Mail, ref: str) -> list[Found]: ...

    @abstractmethod
    async def _list_changes(self, cursor: Cursor) -> Cursor:
        """The cursor with what is new added to its backlog. One that has no position yet lists all since its start."""

    @abstractmethod
    async def _download(self, folder: Watched, ref: str, earliest: datetime) -> Arrival | None:
        """None for a mail that came before `earliest`, if the listing could not tell."""

    @abstractmethod
    async def _create_draft(self, outgoing: Outgoing) -> Ticket: ...

    @abstractmethod
    async def _send_draft(self, ticket: Ticket) -> None: ...

    @abstractmethod
    async def _delete_draft(self, ticket: Ticket) -> None: ...

    @abstractmethod
    async def _withdraw(self, ticket: Ticket) -> bool | None:
        """Put the draft beyond sending. Returns whether it went first, or None if that cannot be told."""

    @abstractmethod
    async def _fate(self, ticket: Ticket) -> Fate: ...

    async def connect(self, since: datetime | None) -> Cursor:
        cursor = await self._list_changes(backlog.empty(since))
        return cursor if since else {**cursor, "waiting": []}

    async def changes(self, cursor: Cursor) -> AsyncGenerator[Change, None]:
        if (listed := await self._list_changes(cursor)) != cursor:
            yield Change(None, listed)
        async with aclosing(backlog.work_off(listed, self._download)) as changes:
            async for change in changes:
                yield change

    async def watch(self, every: float) -> AsyncGenerator[None, None]:
        while True:
            yield
            await asyncio.sleep(every)

    async def conversation(self, mail: Mail, ref: str) -> list[Mail]:
        whole = await self.whole_conversation(mail, ref) if mail.parents else []
        here = (at for at, each in enumerate(whole) if each.ref == ref or each.mail.fingerprint == mail.fingerprint)
        return [each.mail for each in whole[: next(here, len(whole))]]

    async def save_draft(self, outgoing: Outgoing) -> None:
        await self._create_draft(outgoing)

    async def prepare(self, outgoing: Outgoing) -> Ticket:
        try:
            return await self._create_draft(outgoing)
        except OutcomeUnknown as error:
            raise RetryLater(f"The draft could not be saved. {error}") from error

    async def send(self, outgoing: Outgoing, ticket: Ticket) -> Receipt:
        try:
            await self._send_draft(ticket)
        except Missing as error:
            raise OutcomeUnknown("The draft left Drafts before I could send it.") from error
        except OutcomeUnknown:
            raise
        except ConnectorError:
            # A retry makes a draft of its own, and this one must not be left for someone to send as well.
            with suppress(ConnectorError):
                await self._delete_draft(ticket)
            raise
        return Receipt()

    async def was_sent(self, ticket: Ticket) -> bool | None:
        for pause in _PAUSES_BEFORE_ASKING:
            await self._rest.clock.sleep(pause)
            if (fate := await self._fate(ticket)) == "sent":
                return True
        if fate == "unknown":
            return None
        # The request to send may still be on its way. Only once it must fail is "not sent" sure to stay true.
        return await self._withdraw(ticket)

    async def file_sent(self, raw: bytes, ticket: Ticket) -> None:  # noqa: B027
        """The provider files what it sends."""

    async def close(self) -> None:  # noqa: B027
        """The HTTP client belongs to the process."""
