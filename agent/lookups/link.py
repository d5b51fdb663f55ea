"""One open MCP client, held by a task of its own.

The library must be opened and closed in one task, and it cancels that task when the server dies. So no caller's task
ever opens it.
"""

import asyncio
import os
from contextlib import AsyncExitStack
from pathlib import Path

import anyio
import httpx2
from mcp import Client, StdioServerParameters
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client

from agent.lookups.servers import Server

# A program may take longer to start than a look-up may wait, as when npx downloads it. It then serves the next one.
_LONGEST_START = 120
# The library's limit of 1 MiB would fail a long result, which is better cut.
_LARGEST_EVENT = 16 * 2**20


class Link:
    def __init__(self, server: Server) -> None:
        self.is_open = False
        self.status = 0
        """The HTTP status of the latest answer, which the library's errors leave out."""
        self._server = server
        self._client: Client | None = None
        self._error: Exception = ConnectionError()
        self._settled = asyncio.Event()
        self._scope = anyio.CancelScope(deadline=anyio.current_time() + max(_LONGEST_START, server.timeout))
        self.task = asyncio.create_task(self._hold())

    @property
    def has_ended(self) -> bool:
        return self._scope.cancel_called or self.task.done()

    async def client(self) -> Client:
        """Waits until the server has answered, or raises whatever prevented that."""
        await self._settled.wait()
        if not self._client:
            raise self._error
        return self._client

    def end(self) -> None:
        """Returns at once. `task` ends when the connection is closed, or the program has gone."""
        # Unlike cancelling the task, this cannot interrupt the library while it stops the program.
        self._scope.cancel()

    async def _hold(self) -> None:
        try:
            with self._scope:
                async with AsyncExitStack() as stack:
                    self._client = await self._open(stack)
                    self.is_open, self._scope.deadline = True, float("inf")
                    self._settled.set()
                    await anyio.sleep_forever()
        except Exception as error:
            self._error = error
        finally:
            self.is_open = False
            self._settled.set()

    async def _open(self, stack: AsyncExitStack) -> Client:
        server = self._server
        if server.url:
            hooks = {"response": [self._note_status]}
            # The caller's deadline covers the whole look-up, so the HTTP client has none of its own.
            http = httpx2.AsyncClient(headers=dict(server.headers), timeout=None, event_hooks=hooks)
            transport = streamable_http_client(
                server.url,
                http_client=await stack.enter_async_context(http),
                max_sse_event_size=_LARGEST_EVENT,
                keep_open_on_network_error=True,
            )
        else:
            # The library adds only PATH, HOME and the like to `env`.
            program = StdioServerParameters(command=server.command or "", args=list(server.args), env=dict(server.env))
            # What the program prints may quote a mail, and our log holds none.
            transport = stdio_client(program, errlog=stack.enter_context(Path(os.devnull).open("w")))  # noqa: SIM115
        return await stack.enter_async_context(Client(transport, cache=None, validate_tool_results=False))

    async def _note_status(self, response: httpx2.Response) -> None:
        if response.request.method == "POST":
            self.status = response.status_code
