"""Opens the calendar that goes with a mailbox."""

from collections.abc import AsyncIterator, Collection
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

from agent.connectors.caldav.calendar import CalDavCalendar
from agent.connectors.caldav.session import DavSession
from agent.connectors.calendar import CalendarAccount
from agent.connectors.errors import Refused
from agent.connectors.local.ics import IcsCalendar
from agent.connectors.providers import Accounts
from agent.connectors.server import Server, system_tls
from store.mailboxes import Mailbox


@runtime_checkable
class _WithCalendar(Protocol):
    """A mail account whose login also opens a calendar."""

    def calendar(self) -> CalendarAccount: ...


async def has_calendar(accounts: Accounts, mailbox: Mailbox) -> bool:
    if not mailbox.secret:
        return False
    return _is_configured(mailbox.config) or isinstance(await accounts.of(mailbox), _WithCalendar)


@asynccontextmanager
async def open_calendar(accounts: Accounts, mailbox: Mailbox) -> AsyncIterator[CalendarAccount]:
    if _is_configured(mailbox.config):
        calendar = _configured(mailbox.address, mailbox.aliases, mailbox.config, accounts.secrets_of(mailbox))
    elif isinstance(account := await accounts.of(mailbox), _WithCalendar):
        calendar = account.calendar()
    else:
        raise Refused(f"{mailbox.address} has no calendar. Add one with `countersign mailbox update --caldav`.")
    try:
        yield calendar
    finally:
        await calendar.close()


async def check_calendar(address: str, config: dict[str, Any], secrets: dict[str, Any]) -> None:
    """Check the calendar that a mailbox's settings name, if they name one."""
    if _is_configured(config):
        calendar = _configured(address, [], config, secrets)
        try:
            await calendar.check()
        finally:
            await calendar.close()


def _is_configured(config: dict[str, Any]) -> bool:
    return bool(config.get("caldav") or config.get("ics"))


def _configured(
    address: str, aliases: Collection[str], config: dict[str, Any], secrets: dict[str, Any]
) -> CalendarAccount:
    owner = [address, *aliases]
    if not config.get("caldav"):
        return IcsCalendar(Path(config["ics"]), owner)
    if not (password := secrets.get("caldav_password") or secrets.get("password")):
        raise Refused("A CalDAV calendar needs a password, and this mailbox has none.")
    user = Server.parse(config["imap"], "imap", address).user if config.get("imap") else address
    return CalDavCalendar(DavSession(config["caldav"], user, password, system_tls()), owner)
