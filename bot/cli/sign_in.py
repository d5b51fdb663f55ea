"""Signs in to Google or Microsoft from a terminal. The browser may be on any machine."""

import asyncio
import os
import secrets
import sys
import termios
import threading
import tty
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress

import typer

from agent.connectors.access import Access, App
from agent.connectors.errors import RetryLater
from agent.connectors.hosted import oauth
from agent.mail.addresses import is_address
from bot.mailboxes.connect import Login
from bot.mailboxes.sign_in import identify
from bot.services import Services
from bot.setup.settings import SetupError

_DEVICE_CODE_LASTS = 900


async def sign_in(services: Services, provider: str, address: str, *, shared: bool, device_code: bool) -> Login:
    if provider not in ("gmail", "microsoft"):
        raise SetupError(f"{address} is not connected through Google or Microsoft. Use --password-stdin.")
    if provider == "gmail" and (shared or device_code):
        raise SetupError(f"{'--shared' if shared else '--device-code'} goes with --microsoft only.")
    if not is_address(address):
        raise SetupError(f"“{address}” is not a mail address. Write it like name@example.com.")
    access = services.accounts.access
    app = access.app(provider)
    tokens = await (_by_code(access, app, shared) if device_code else _by_link(access, app, address, shared))
    return await identify(services, provider, address, tokens, shared=shared)


async def _by_link(access: Access, app: App, address: str, shared: bool) -> oauth.Secrets:
    state, verifier, redirect = secrets.token_urlsafe(24), secrets.token_urlsafe(48), oauth.PASTED_REDIRECT
    link = oauth.authorize_url(app, address, shared=shared, redirect=redirect, state=state, verifier=verifier)
    typer.echo(f"Open this in a browser, on any machine, and sign in to {app.company}:\n\n{link}\n")
    typer.echo("The browser ends on a page that cannot be reached. Paste that page's address here.")
    while True:
        pasted = await _read_line()
        if not pasted:
            raise SetupError("No address was pasted, so nothing was connected.")
        if (answer := oauth.read_redirect(pasted)) and answer.state == state:
            return await oauth.redeem(access, app, answer, redirect=redirect, verifier=verifier)
        typer.echo(f"That is not where this sign-in ended. Paste the whole address: it starts with {redirect}")


async def _read_line() -> str:
    """Reads in a daemon thread, since any other would keep Ctrl-C waiting for a line that never comes."""
    line: Future[str] = Future()
    line.set_running_or_notify_cancel()

    def read() -> None:
        # Unbuffered: a thread that holds the buffer's lock aborts the interpreter as it exits.
        typed = b""
        with suppress(OSError):
            while not typed.endswith(b"\n") and (byte := os.read(sys.stdin.fileno(), 1)):
                typed += byte
        line.set_result(typed.decode(errors="replace"))

    with _long_lines():
        threading.Thread(target=read, daemon=True).start()
        return await asyncio.wrap_future(line)


@contextmanager
def _long_lines() -> Iterator[None]:
    """Lifts the terminal's line limit, which on macOS is 1,024 characters. Microsoft's redirect URL is longer."""
    if not sys.stdin.isatty():
        yield
        return
    before, mode = termios.tcgetattr(sys.stdin), termios.tcgetattr(sys.stdin)
    mode[tty.LFLAG] &= ~termios.ICANON
    mode[tty.CC][termios.VMIN], mode[tty.CC][termios.VTIME] = 1, 0
    termios.tcsetattr(sys.stdin, termios.TCSANOW, mode)
    try:
        yield
    finally:
        termios.tcsetattr(sys.stdin, termios.TCSANOW, before)


async def _by_code(access: Access, app: App, shared: bool) -> oauth.Secrets:
    code = await oauth.start_device_code(access, app, shared=shared)
    typer.echo(f"Open {code.url} on any device, and enter the code {code.user_code}")
    interval, deadline = code.interval, access.clock.now() + _DEVICE_CODE_LASTS
    while access.clock.now() < deadline:
        await access.clock.sleep(interval)
        try:
            with suppress(RetryLater):
                return await oauth.redeem_device_code(access, app, code.device_code)
        except oauth.StillWaiting as waiting:
            interval += waiting.longer_by
    raise SetupError("The code has expired. Run the command again.")
