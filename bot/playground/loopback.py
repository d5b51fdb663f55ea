"""Keeps other web sites away from a server on loopback, which any page in the same browser could otherwise call."""

import re

from aiohttp import web
from aiohttp.typedefs import Handler

_THIS_MACHINE = re.compile(r"(127\.0\.0\.1|localhost|\[::1])(:\d+)?", re.I)


@web.middleware
async def refuse_other_sites(request: web.Request, handler: Handler) -> web.StreamResponse:
    # Check Host against DNS rebinding, where a site points its own name at 127.0.0.1. Any port passes, for tunnels.
    host = request.headers.get("Host", "")
    if not _THIS_MACHINE.fullmatch(host):
        raise web.HTTPForbidden(text="This server answers only at 127.0.0.1 or localhost.")
    if request.headers.get("Origin", f"http://{host}") != f"http://{host}":
        raise web.HTTPForbidden(text="This server does not answer other sites.")
    return await handler(request)
