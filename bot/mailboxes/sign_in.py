"""Checks a login that was given in Slack, stores the mailbox, and tells the person how it went."""

from contextlib import suppress
from dataclasses import asdict
from typing import Any

from agent.connectors.errors import ConnectorError, RetryLater
from agent.connectors.hosted import oauth
from agent.connectors.providers import open_hosted
from agent.mail.addresses import is_address
from bot.mail.disconnect import disconnect_mailbox
from bot.mailboxes import views
from bot.mailboxes.connect import Login, connect_mailbox, update_mailbox
from bot.services import Services
from bot.setup.address_lists import why_not_allowed
from bot.setup.settings import SetupError
from bot.slack.blocks import Message
from store import mailboxes, posts, sign_ins
from store.database import Sql
from store.mailboxes import Mailbox
from store.queue import Later
from store.sign_ins import SignIn


async def hand_in(services: Services, sql: Sql, sign_in: SignIn, **given: Any) -> bool:
    """Stores the code that the person supplied, if any, and queues the login's check. Works once for each sign-in."""
    if not sign_in.secret:
        return False
    if taken := await sign_ins.hand_in(sql, sign_in, services.vault.seal(services.vault.open(sign_in.secret) | given)):
        await _tell(services, sql, sign_in, views.checking(sign_in.address))
    return taken


async def check_sign_in(services: Services, sign_in_id: int) -> None:
    async with services.locks.hold(f"sign-in:{sign_in_id}"):
        sign_in = await sign_ins.get(services.db, services.team_id, sign_in_id)
        if not sign_in or not sign_in.secret:
            return
        try:
            outcome = await _store(services, sign_in, await _login(services, sign_in, sign_in.secret))
        except (ConnectorError, SetupError) as error:
            outcome = views.failed(sign_in, str(error))
        async with services.db.transaction() as sql:
            await sign_ins.end(sql, sign_in)
            await _tell(services, sql, sign_in, outcome)


async def expire_sign_in(services: Services, sign_in_id: int) -> None:
    async with services.locks.hold(f"sign-in:{sign_in_id}"), services.db.transaction() as sql:
        if sign_in := await sign_ins.get(sql, services.team_id, sign_in_id):
            await sign_ins.delete(sql, sign_in)
            if sign_in.stage == "checking":
                await _tell(services, sql, sign_in, views.failed(sign_in, "The sign-in was not finished in time."))


async def disconnect(services: Services, mailbox_id: int, user: str) -> None:
    async with services.locks.hold(f"disconnect:{mailbox_id}"):
        mailbox = await mailboxes.get(services.db, services.team_id, mailbox_id)
        if not mailbox.removed_at:
            await disconnect_mailbox(services, mailbox, actor=user)
    content = views.disconnected(mailbox).payload()
    async with services.db.transaction() as sql:
        for person in {user, mailbox.owner}:
            await posts.note(sql, services.team_id, f"disconnected:{mailbox_id}:{person}", content, recipient=person)


def why_not(existing: Mailbox | None, user: str, provider: str) -> str | None:
    """Why the person may not connect this address, or None. Only its owner can renew a connected mailbox's login."""
    if existing and existing.owner != user:
        return f"Someone else has connected {existing.address}."
    if existing and existing.provider != provider:
        return f"{existing.address} is connected in another way. Remove that first, with /inbox disconnect."
    return None


async def identify(services: Services, provider: str, address: str, secrets: oauth.Secrets, *, shared: bool) -> Login:
    """Looks up the account that just signed in. Raises `SetupError` if it is not the one that the person named."""
    config: dict[str, Any] = {"shared": shared} if provider == "microsoft" else {}
    profile = await open_hosted(provider, address, config, secrets, services.accounts.access).profile()
    if address.lower() not in map(str.lower, (profile.address, *profile.aliases, *profile.also_known_as)):
        raise SetupError(f"You signed in as {profile.address}, not {address}. Try again, and choose that account.")
    if provider == "gmail":
        config["signature"] = profile.signature
    name = address.partition("@")[0].replace(".", " ").title() if shared else profile.name or None
    # Drop aliases outside the allowed domains, or one private alias would stop the whole mailbox from connecting.
    aliases = [each for each in profile.aliases if is_address(each) and not why_not_allowed(services.settings, each)]
    return Login(provider, profile.address, config, secrets, name, aliases)


async def _login(services: Services, sign_in: SignIn, sealed: bytes) -> Login:
    kept = services.vault.open(sealed)
    if sign_in.provider == "imap":
        return Login("imap", sign_in.address, sign_in.config, {"password": kept["password"]})
    access = services.accounts.access
    app = access.app(sign_in.provider)
    if not (tokens := kept.get("tokens")):
        if "answer" in kept:
            answer = oauth.Redirect(**kept["answer"])
            tokens = await oauth.redeem(access, app, answer, redirect=kept["redirect"], verifier=kept["verifier"])
        else:
            tokens = await _poll_device_code(services, sign_in, kept.get("device"))
        # Store the tokens now: a code can be redeemed only once, and this job may run twice.
        await sign_ins.keep(services.db, sign_in, services.vault.seal({"tokens": tokens}))
    return await identify(services, sign_in.provider, sign_in.address, tokens, shared=sign_in.config["shared"])


async def _poll_device_code(services: Services, sign_in: SignIn, device: dict[str, Any] | None) -> oauth.Secrets:
    access = services.accounts.access
    app, longer_by = access.app(sign_in.provider), 0
    if device:
        code = oauth.DeviceCode(**device)
        try:
            with suppress(RetryLater):
                return await oauth.redeem_device_code(access, app, code.device_code)
        except oauth.StillWaiting as waiting:
            longer_by = waiting.longer_by
    else:
        code = await oauth.start_device_code(access, app, shared=sign_in.config["shared"])
    interval = code.interval + longer_by
    async with services.db.transaction() as sql:
        await sign_ins.keep(sql, sign_in, services.vault.seal({"device": asdict(code) | {"interval": interval}}))
        await _tell(services, sql, sign_in, views.enter_code(sign_in.address, code))
    raise Later(interval)


async def _store(services: Services, sign_in: SignIn, login: Login) -> Message:
    user = sign_in.user_id
    existing = await mailboxes.named(services.db, services.team_id, login.address)
    if problem := why_not(existing, user, sign_in.provider):
        raise SetupError(problem)
    if existing:
        aliases = login.aliases_with(existing.aliases) if login.aliases else None
        await update_mailbox(
            services, existing, aliases=aliases, config=login.config, secrets=login.secrets, actor=user
        )
        return views.reconnected(existing)
    if not login.config:
        raise SetupError("It was disconnected meanwhile.")
    return views.connected(await connect_mailbox(services, login, owner=user, actor=user))


async def _tell(services: Services, sql: Sql, sign_in: SignIn, message: Message) -> None:
    await posts.note(sql, services.team_id, f"sign-in:{sign_in.id}", message.payload(), recipient=sign_in.user_id)
