"""Keeps each mailbox's index of past mail in step with the mailbox and with its owner's settings."""

import logging
from datetime import UTC, datetime, timedelta

from agent.connectors.errors import ConnectorError
from agent.connectors.providers import identity_of
from agent.mail.message import Mail
from agent.past import vectors
from agent.past.fill import Filler
from agent.past.key import Key, new_key
from bot.past import views
from bot.services import Services
from store import homes, indexes, mailboxes, posts, queue
from store.mailboxes import Mailbox

log = logging.getLogger(__name__)

# Up to this many waiting mails are new arrivals. More are a backlog, which is read slowly and apart.
_FEW = 5
# How many mailboxes may work on a backlog at once, across all processes.
_LANES = 3
# Trying a refused password often gets the account locked, so a mailbox with a problem is left alone for longer.
_RETRY_AFTER, _RETRY_IF_DOWN = 30, 900


async def index_mail(services: Services, mailbox_id: int) -> None:
    """One step, so that no job runs for long. It queues the next."""
    try:
        pause = await step(services, mailbox_id)
    except ConnectorError as error:
        log.warning("The index of mailbox %s waits: %s", mailbox_id, type(error).__name__)
        mailbox = await mailboxes.get(services.db, services.team_id, mailbox_id)
        raise queue.Later(_RETRY_IF_DOWN if mailbox.problem else _RETRY_AFTER) from None
    if pause is not None:
        await queue.enqueue(services.db, "index_mail", after=pause, mailbox_id=mailbox_id)


async def step(services: Services, mailbox_id: int) -> float | None:
    """Does the next piece of work. Returns the seconds to wait before another, or None when nothing is left."""
    db, locks = services.db, services.locks
    async with locks.hold(f"index:{mailbox_id}"):
        mailbox = await mailboxes.get(db, services.team_id, mailbox_id)
        if not is_wanted(services, mailbox):
            await indexes.drop(db, mailbox_id)
            return None
        index = await indexes.get(db, mailbox_id) or await indexes.create(db, mailbox_id, new_key(services.vault))
        account, embedder = await services.accounts.of(mailbox), vectors.allowed(services.embedder, mailbox)
        filler = Filler(db, account, identity_of(mailbox), index, Key(services.vault, index), embedder)
        must_list = index.must_list or index.embedder != filler.embedder_name
        waiting = [] if must_list else await indexes.waiting(db, index, account.skimming.batch)
        if in_bulk := must_list or len(waiting) > _FEW:
            async with locks.hold(f"index-lane:{mailbox_id % _LANES}"):
                if must_list:
                    await filler.compare(datetime.now(UTC) - timedelta(days=services.settings.countersign_index_days))
                else:
                    await filler.read(waiting, in_bulk=True)
        elif waiting:
            await filler.read(waiting, in_bulk=False)
        async with db.transaction() as sql:
            if in_bulk:
                await homes.changed(sql, services.team_id, person=mailbox.owner, desk_id=mailbox.desk_id)
            if not await indexes.needs_a_job(sql, index):
                return None
        return account.skimming.pause if len(waiting) > _FEW else 0


def is_wanted(services: Services, mailbox: Mailbox) -> bool:
    return mailbox.indexing != "off" and not mailbox.removed_at and services.settings.countersign_index_days > 0


async def expect(services: Services, mailbox: Mailbox, ref: str, mail: Mail) -> None:
    """Has a new mail read into the index. If there is no index yet, its first listing will find the mail."""
    if is_wanted(services, mailbox) and not mail.automated and (index := await indexes.get(services.db, mailbox.id)):
        async with services.db.transaction() as sql:
            await indexes.expect(sql, index, Key(services.vault, index).seal(ref))


async def refresh_indexes(services: Services) -> None:
    """The daily comparison, which takes out mail that was deleted or has grown too old."""
    async with services.db.transaction() as sql:
        for mailbox in await mailboxes.connected(sql, services.team_id):
            await indexes.refresh(sql, mailbox.id)


async def catch_up(services: Services) -> None:
    """At start: follows a change of settings, and tells the owners of older mailboxes what now reaches the model."""
    for mailbox in await mailboxes.connected(services.db, services.team_id):
        async with services.db.transaction() as sql:
            if await indexes.take_untold(sql, mailbox.id):
                news = views.news(mailbox, services.settings.countersign_index_days).payload()
                await posts.note(sql, mailbox.team_id, f"past-mail:{mailbox.id}", news, recipient=mailbox.owner)
            index, embedder = await indexes.get(sql, mailbox.id), vectors.allowed(services.embedder, mailbox)
            other_embedder = index and index.embedder != (embedder.name if embedder else None)
            if bool(index) != is_wanted(services, mailbox) or other_embedder:
                await indexes.refresh(sql, mailbox.id, at_once=not is_wanted(services, mailbox))
