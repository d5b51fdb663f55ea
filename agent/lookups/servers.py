"""The operator's MCP servers, and which of their tools each mailbox may use.

Only the tools that the operator listed are ever offered or called. Nothing here can check that they only read.
"""

import asyncio
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from agent.lookups.connection import Connection

_TOOLS_KEPT_FOR = 300
_FAILURE_KEPT_FOR = 30


class LookupFailed(Exception):
    """Its text is one sentence for a card. It names the server and the cause, and never a secret or a URL."""


@dataclass(frozen=True)
class Server:
    """Has either a `command` to run or a `url` to call."""

    name: str
    tools: tuple[str, ...]
    command: str | None = None
    args: tuple[str, ...] = field(default=(), repr=False)
    env: Mapping[str, str] = field(default_factory=dict, repr=False)
    url: str | None = field(default=None, repr=False)
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    timeout: float = 10
    mailboxes: tuple[str, ...] | None = None
    """The addresses that may use it. None means all."""

    def serves(self, mailbox_address: str) -> bool:
        return self.mailboxes is None or mailbox_address.lower() in map(str.lower, self.mailboxes)


@dataclass(frozen=True)
class RemoteTool:
    server: str
    name: str
    description: str
    schema: dict[str, Any]


Offer = tuple[list[RemoteTool], list[str]]
"""The tools that can be used, and a sentence for each server or listed tool that cannot."""


class LookupServers:
    def __init__(self, servers: Sequence[Server] = ()) -> None:
        self.names = frozenset(name for server in servers for name in server.tools)
        self._servers = tuple(servers)
        self._connections: dict[str, Connection] = {}
        self._offers: dict[str, tuple[float, Offer]] = {}
        self._asking = {server.name: asyncio.Lock() for server in servers}
        self._closed = False

    async def tools(self, mailbox_address: str) -> Offer:
        """The listed tools that this mailbox may use, and what is unavailable. This never raises."""
        offers = await asyncio.gather(*(self._offer(each) for each in self._servers if each.serves(mailbox_address)))
        return [tool for tools, _ in offers for tool in tools], [line for _, problems in offers for line in problems]

    async def call(self, mailbox_address: str, name: str, arguments: dict[str, Any]) -> str:
        """The result as text. The tool's own error, such as "no such order", is a result and is not raised."""
        server = next((each for each in self._servers if name in each.tools), None)
        if not server:
            # The name is the model's own text, so it stays off the card.
            raise LookupFailed("No server is listed for that look-up.")
        if not server.serves(mailbox_address):
            raise LookupFailed(f"{server.name} is not listed for this mailbox.")
        try:
            return await (await self._connection(server)).call(name, arguments)
        except LookupFailed:
            # The next draft asks for the tools again, and so finds out whether the whole server is down.
            if server.name in self._offers and self._offers[server.name][1][0]:
                del self._offers[server.name]
            raise

    async def close(self) -> None:
        self._closed = True
        await asyncio.gather(*(each.close() for each in self._connections.values()))

    async def _offer(self, server: Server) -> Offer:
        async with self._asking[server.name]:
            until, offer = self._offers.get(server.name, (0.0, None))
            if offer is None or time.monotonic() >= until:
                offer = await self._ask(server)
                kept_for = _FAILURE_KEPT_FOR if offer[1] else _TOOLS_KEPT_FOR
                self._offers[server.name] = (time.monotonic() + kept_for, offer)
            return offer

    async def _ask(self, server: Server) -> Offer:
        try:
            found = await (await self._connection(server)).listed_tools()
        except LookupFailed as failure:
            return [], [str(failure)]
        missing = [f"{server.name} has no tool called {name}." for name in server.tools if name not in found]
        return [found[name] for name in server.tools if name in found], missing

    async def _connection(self, server: Server) -> "Connection":
        if server.name not in self._connections:
            # Importing `mcp` is slow, so it waits until a server is used, and is kept off the event loop.
            module = await asyncio.to_thread(import_module, "agent.lookups.connection")
            self._connections.setdefault(server.name, module.Connection(server))
        if self._closed:
            raise LookupFailed(f"{server.name} was not asked, because Countersign is stopping.")
        return self._connections[server.name]
