"""Connects mailboxes and changes their settings. The command line and the Slack forms both use it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any
from urllib.parse import unquote

from agent.connectors.account import Cursor
from agent.connectors.calendars import check_calendar
from agent.connectors.providers import open_account
from agent.mail.addresses import is_address
from agent.mail.draft import unique, without
from bot.services import Services
from bot.setup.address_lists import why_not_allowed
from bot.setup.settings import SetupError
from bot.teams.desk_settings import active_person, check_desk, save_desk
from store import audit, desks, mailboxes
from store.desks import Desk
from store.mailboxes import Mailbox


@dataclass(frozen=True)
class Login:
    provider: str
    address: str
    config: dict[str, Any]
    secrets: dict[str, Any] = field(repr=False)
    name: str | None = None
    aliases: list[str] = field(default_factory=list)

    def aliases_with(self, others: list[str]) -> list[str]:
        return without(unique([*others, *self.aliases]), [self.address])


async def connect_mailbox(
    services: Services,
    login: Login,
    *,
    owner: str,
    since: datetime | None = None,
    actor: str | None = None,
    desk_settings: Mapping[str, Any] = {},
) -> Mailbox:
    """Check the login, then store it. Raises `SetupError` or a `ConnectorError`, having stored nothing."""
    provider, address = login.provider, login.address
    _check_addresses(services, [address, *login.aliases], login.config)
    if await mailboxes.named(services.db, services.team_id, address):
        raise SetupError(f"{address} is already connected. Change it with `countersign mailbox update`.")
    person = await active_person(services, owner)
    wanted = replace(Desk(0, services.team_id, owner), **desk_settings)
    if desk_settings:
        await check_desk(services, wanted)
    cursor = await check_login(services, login, since)
    async with services.db.transaction() as sql:
        desk = await desks.create(sql, services.team_id, owner)
        await save_desk(services, sql, replace(wanted, id=desk.id), actor=actor)
        mailbox = await mailboxes.create(
            sql,
            services.team_id,
            desk_id=desk.id,
            address=address,
            name=login.name or person.name,
            aliases=login.aliases,
            provider=provider,
            config=login.config,
            secret=services.vault.seal(login.secrets),
            cursor=cursor,
        )
        await audit.record(sql, services.team_id, "connected", actor=actor, desk_id=desk.id, provider=provider)
        await services.reactions.connected(services, sql, mailbox)
    return mailbox


async def update_mailbox(
    services: Services,
    mailbox: Mailbox,
    *,
    name: str | None = None,
    aliases: list[str] | None = None,
    config: dict[str, Any] | None = None,
    secrets: dict[str, Any] | None = None,
    actor: str | None = None,
    desk_settings: Mapping[str, Any] = {},
) -> None:
    """`config` and `secrets` hold only what changes. The cursor stays, so mail that came meanwhile is caught up."""
    _check_addresses(services, [alias for alias in aliases or [] if alias not in mailbox.aliases], config or {})
    assert mailbox.secret
    if desk_settings:
        desk = await desks.get(services.db, mailbox.team_id, mailbox.desk_id)
        await check_desk(services, replace(desk, **desk_settings))
    new_config, new_secrets = mailbox.config | (config or {}), services.vault.open(mailbox.secret) | (secrets or {})
    if config or secrets:
        await check_login(services, Login(mailbox.provider, mailbox.address, new_config, new_secrets))
    new_aliases, secret = mailbox.aliases if aliases is None else aliases, services.vault.seal(new_secrets)
    changed = replace(mailbox, name=name or mailbox.name, aliases=new_aliases, config=new_config, secret=secret)
    given = {"name": name, "aliases": aliases, "servers": config or None, "login": secrets or None}
    async with services.db.transaction() as sql:
        desk = await desks.lock(sql, mailbox.team_id, mailbox.desk_id)
        await save_desk(services, sql, replace(desk, **desk_settings), actor=actor)
        if what := [key for key, value in given.items() if value is not None]:
            await mailboxes.save(sql, changed)
            await audit.record(sql, services.team_id, "settings", actor=actor, desk_id=mailbox.desk_id, changed=what)


async def check_login(services: Services, login: Login, since: datetime | None = None) -> Cursor:
    try:
        account = open_account(login.provider, login.address, login.config, login.secrets, services.accounts.access)
    except ValueError as error:
        raise SetupError(str(error)) from None
    try:
        cursor = await account.connect(since)
    finally:
        await account.close()
    await check_calendar(login.address, login.config, login.secrets)
    return cursor


def _check_addresses(services: Services, addresses: list[str], config: dict[str, Any]) -> None:
    for address in addresses:
        if not is_address(address):
            raise SetupError(f"“{address}” is not a mail address. Write it like name@example.com.")
    # Check the IMAP user name too: it decides whose mail is really read, whatever address was typed.
    login = unquote(config.get("imap", "").partition("://")[2].rpartition("@")[0])
    for address in (*addresses, *filter(is_address, [login])):
        if problem := why_not_allowed(services.settings, address):
            raise SetupError(problem)
