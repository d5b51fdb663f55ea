"""Watches every mailbox. Each is watched by one process at a time, and another takes over if that one dies."""

import asyncio
import logging
import time
from contextlib import aclosing, suppress
from datetime import UTC, datetime, timedelta

from agent.connectors.errors import ConnectorError, ReconnectNeeded
from bot.mail.intake import take_in
from bot.services import Services
from bot.slack.blocks import Message, actions, button, rich, section, warning
from store import mailboxes, posts
from store.database import OUTAGES
from store.mailboxes import Mailbox

log = logging.getLogger(__name__)

_TELL_AFTER = timedelta(minutes=15)
# Trying a refused password often gets the account locked.
_PAUSE_AFTER_REFUSAL = 900


async def watch_mailboxes(services: Services) -> None:
    watchers: dict[tuple[int, int], asyncio.Task[None]] = {}
    try:
        while True:
            with suppress(*OUTAGES, OSError):
                wanted = await mailboxes.revisions(services.db, services.team_id)
                for mailbox_id, revision in watchers.keys() - wanted.items():
                    watchers.pop((mailbox_id, revision)).cancel()
                    if mailbox_id not in wanted:
                        await services.accounts.forget(mailbox_id)
                for key in wanted.items():
                    if key not in watchers or watchers[key].done():
                        watchers[key] = asyncio.create_task(_watch(services, key[0]))
            await asyncio.sleep(min(1, services.settings.countersign_poll_seconds))
    finally:
        for watcher in watchers.values():
            watcher.cancel()
        await asyncio.gather(*watchers.values(), return_exceptions=True)


async def _watch(services: Services, mailbox_id: int) -> None:
    try:
        async with services.locks.hold(f"watch:{mailbox_id}", poll=3):
            while True:
                try:
                    await _follow(services, mailbox_id)
                except ConnectorError as error:
                    await asyncio.sleep(await _in_trouble(services, mailbox_id, error))
    except OUTAGES:
        return
    except Exception:
        log.exception("Watching mailbox %s failed", mailbox_id)
        await asyncio.sleep(5)


async def _follow(services: Services, mailbox_id: int) -> None:
    mailbox = await mailboxes.get(services.db, services.team_id, mailbox_id)
    account, every = await services.accounts.of(mailbox), services.settings.countersign_poll_seconds
    noted_at = None
    async with aclosing(account.watch(every)) as moments:
        async for _ in moments:
            await take_in(services, mailbox_id)
            if noted_at is None and mailbox.problem_since:
                await _recovered(services, mailbox)
            elif noted_at is None or time.monotonic() - noted_at > every / 2:
                await mailboxes.note_healthy(services.db, mailbox_id)
            else:
                continue
            noted_at = time.monotonic()


async def _recovered(services: Services, mailbox: Mailbox) -> None:
    """If the owner was told that it was down, that message changes."""
    async with services.db.transaction() as sql:
        await mailboxes.note_healthy(sql, mailbox.id)
        if await posts.get(sql, mailbox.team_id, key := _key(mailbox, mailbox.problem_since)):
            await posts.note(sql, mailbox.team_id, key, mailbox_back(mailbox).payload(), recipient=mailbox.owner)


async def _in_trouble(services: Services, mailbox_id: int, error: ConnectorError) -> float:
    """Tell the owner once, if it is worth telling. Returns how long to pause."""
    refused = isinstance(error, ReconnectNeeded)
    async with services.db.transaction() as sql:
        mailbox = await mailboxes.get(sql, services.team_id, mailbox_id)
        since = await mailboxes.note_problem(sql, mailbox_id, str(error))
        lasted = datetime.now(UTC) - since
        if not mailbox.removed_at and (refused or lasted > _TELL_AFTER):
            content = mailbox_down(mailbox, str(error), login=refused).payload()
            await posts.note(sql, mailbox.team_id, _key(mailbox, since), content, recipient=mailbox.owner)
    log.warning("Mailbox %s cannot be read: %s", mailbox_id, type(error).__name__)
    return _PAUSE_AFTER_REFUSAL if refused else min(max(lasted.total_seconds() / 2, 1), 120)


def _key(mailbox: Mailbox, since: datetime | None) -> str:
    return f"down:{mailbox.id}:{since.timestamp() if since else 0}"


def mailbox_down(mailbox: Mailbox, problem: str, *, login: bool) -> Message:
    title = f"I cannot {'log in to' if login else 'reach'} {mailbox.address}."
    if not login:
        return Message(title, [warning(title, problem), section("I will keep trying, and catch up when it is back.")])
    again = button("Reconnect", "connect.reconnect", str(mailbox.id), "primary")
    advice = section("Sign in again, and I will catch up on what came meanwhile.")
    return Message(title, [warning(title, problem), advice, actions(again)])


def mailbox_back(mailbox: Mailbox) -> Message:
    text = f"{mailbox.address} is working again, and I have caught up."
    return Message(text, [rich(text)])
