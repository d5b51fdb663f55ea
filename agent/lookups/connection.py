"""Requests to one MCP server, each within its timeout. Whatever goes wrong becomes `LookupFailed`.

A URL gets a new link for each request. A program is kept running, and is started again if it dies or hangs.
"""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

import httpx2
from mcp import Client
from mcp.shared.exceptions import ConnectionClosedError, MCPError
from mcp.types import INVALID_PARAMS

from agent.lookups.link import Link
from agent.lookups.servers import LookupFailed, RemoteTool, Server
from agent.lookups.text import as_error, remote_tool, result_text, sendable

T = TypeVar("T")

log = logging.getLogger(__name__)

# One timeout may be one slow query, and a restart would fail the other look-ups that are under way.
_TIMEOUTS_BEFORE_RESTART = 3


class Connection:
    def __init__(self, server: Server) -> None:
        self._server = server
        self._kept: Link | None = None
        self._links: set[Link] = set()
        self._timeouts = 0
        self._closed = False

    async def listed_tools(self) -> dict[str, RemoteTool]:
        """Those of the operator's listed tools that the server has."""

        async def ask(client: Client) -> dict[str, RemoteTool]:
            server, found, cursor = self._server, dict[str, RemoteTool](), None
            while True:
                page = await client.list_tools(cursor=cursor)
                found |= {tool.name: remote_tool(server.name, tool) for tool in page.tools if tool.name in server.tools}
                if not (cursor := page.next_cursor):
                    return found

        return await self._request(ask)

    async def call(self, name: str, arguments: dict[str, Any]) -> str:
        async def ask(client: Client) -> str:
            try:
                return result_text(await client.call_tool(name, sendable(arguments)))
            except MCPError as error:
                # Some servers report bad arguments this way, and the model can put them right.
                if error.code == INVALID_PARAMS:
                    return as_error(error.message)
                raise

        return await self._request(ask)

    async def close(self) -> None:
        self._closed = True
        for link in self._links:
            link.end()
        if self._links:
            await asyncio.wait([link.task for link in self._links])

    async def _request(self, ask: Callable[[Client], Awaitable[T]]) -> T:
        link = self._link()
        try:
            async with asyncio.timeout(self._server.timeout):
                was_running = link.is_open
                try:
                    answer = await ask(await link.client())
                except ConnectionClosedError:
                    if not was_running or self._closed:
                        raise
                    # A program that died while it was idle is noticed only now.
                    link.end()
                    link = self._link()
                    answer = await ask(await link.client())
        except Exception as error:
            log.warning("A request to the MCP server %s failed", self._server.name, exc_info=_innermost(error))
            self._after_failure(link, error)
            raise LookupFailed(f"{self._server.name} {self._cause(link, _innermost(error))}.") from None
        finally:
            if self._server.url:
                link.end()
        self._timeouts = 0
        return answer

    def _link(self) -> Link:
        if self._server.url or not self._kept or self._kept.has_ended:
            self._kept = link = Link(self._server)
            self._timeouts = 0
            self._links.add(link)
            link.task.add_done_callback(lambda _: self._links.discard(link))
        return self._kept

    def _after_failure(self, link: Link, error: Exception) -> None:
        if isinstance(error, TimeoutError) and link.is_open:
            self._timeouts += 1
        if isinstance(error, ConnectionClosedError) or self._timeouts >= _TIMEOUTS_BEFORE_RESTART:
            link.end()

    def _cause(self, link: Link, error: BaseException) -> str:
        server = self._server
        if isinstance(error, TimeoutError):
            return f"did not answer within {server.timeout:g} second{'' if server.timeout == 1 else 's'}"
        if isinstance(error, ConnectionClosedError | ConnectionError | httpx2.TransportError):
            return "could not be reached" if server.url and not link.status else "stopped before it answered"
        if link.status in (401, 403):
            return "refused our token" if server.headers else "asks for a token"
        if link.status >= 300:
            return f"answered with HTTP status {link.status}"
        if isinstance(error, OSError) and server.command:
            return "could not be started"
        return "answered with an error" if isinstance(error, MCPError) else "gave an answer that I cannot read"


def _innermost(error: BaseException) -> BaseException:
    return _innermost(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else error
