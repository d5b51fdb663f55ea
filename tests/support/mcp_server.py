"""A real MCP server that knows a shop's orders. `orders_server` serves it on loopback, and running this file on stdio.

async with orders_server(shop := Shop()) as url:
    shop.slow = True
"""

import asyncio
import json
import logging
import os
import socket
from contextlib import asynccontextmanager, nullcontext
from unittest.mock import patch

import uvicorn
from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from starlette.responses import Response


class Shop:
    def __init__(self, token=None):
        self.token = token
        self.orders = {"1042": "Order 1042 was shipped on 3 March, with the tracking number ZX81."}
        self.asked = []
        """The number given to each call of `find_order`."""
        self.slow = False
        """While True, `find_order` does not answer."""
        self.hangs = False
        """While True, no HTTP request is answered."""
        self.requests = 0

    def server(self):
        # MCPServer sets up logging for the whole process.
        with patch.object(logging, "basicConfig"):
            server = MCPServer("orders")

        @server.tool()
        async def find_order(number: str) -> str:
            """Find an order by its number."""
            self.asked.append(number)
            await _while(lambda: self.slow)
            if number not in self.orders:
                raise ToolError(f"There is no order {number}.")
            return self.orders[number]

        @server.tool(description="Cancel an order. " * 200)
        async def cancel_order(number: str) -> str:
            return self.orders.pop(number)

        return server


@asynccontextmanager
async def orders_server(shop=None):
    """Yields the URL."""
    shop = shop or Shop()
    app = shop.server().streamable_http_app()

    async def guarded(scope, receive, send):
        if scope["type"] == "http":
            shop.requests += 1
            await _while(lambda: shop.hangs)
            if shop.token and dict(scope["headers"]).get(b"authorization") != f"Bearer {shop.token}".encode():
                return await Response(status_code=401)(scope, receive, send)
        return await app(scope, receive, send)

    def drop_connections():
        for connection in list(server.server_state.connections):
            connection.transport.abort()

    server = uvicorn.Server(uvicorn.Config(guarded, log_config=None, ws="none", timeout_graceful_shutdown=1))
    server.capture_signals, shop.drop_connections = nullcontext, drop_connections
    with socket.create_server(("127.0.0.1", 0)) as listener:
        serving = asyncio.create_task(server.serve([listener]))
        try:
            await _while(lambda: not server.started and not serving.done())
            yield f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"
        finally:
            shop.slow = shop.hangs = False
            server.should_exit = True
            await serving


async def _while(condition):
    while condition():
        await asyncio.sleep(0.01)


if __name__ == "__main__":
    program = Shop().server()

    @program.tool()
    async def about() -> str:
        return json.dumps({"pid": os.getpid(), "env": dict(os.environ)})

    @program.tool()
    async def hang() -> str:
        await asyncio.Event().wait()

    program.run()
