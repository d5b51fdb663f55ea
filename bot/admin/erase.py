"""Erases a person's data. If it is cut short, running it again finishes it."""

import asyncio

from bot.approvals.lifecycle import erase_thread
from bot.mail.disconnect import disconnect_mailbox
from bot.services import ActionType, Services
from bot.slack.blocks import small
from bot.slack.card import Face
from store import audit, erasure, homes, mailboxes, retention
from store.database import Sql
from store.retention import ERASED


async def erase_person(services: Services, person: str) -> int:
    """Returns how many messages the workers will delete from Slack."""
    db, team_id = services.db, services.team_id
    for mailbox in await mailboxes.connected(db, team_id, owner=person):
        if not mailbox.channel:
            await disconnect_mailbox(services, mailbox)
    await erasure.drop_jobs(db, await erasure.find(db, team_id, person))
    await _outlast_running_jobs(db)
    theirs = await erasure.find(db, team_id, person)
    for thread_id in await erasure.unfinished(db, theirs):
        await erase_thread(services, thread_id, "erased")
    for start in range(0, len(theirs.thread_ids), retention.BATCH):
        async with db.transaction() as sql:
            await retention.scrub_threads(sql, team_id, theirs.thread_ids[start : start + retention.BATCH])
    async with db.transaction() as sql:
        await erasure.drop_jobs(sql, theirs)
        messages = await erasure.withdraw_posts(sql, theirs)
        for mailbox_id in theirs.mailbox_ids:
            await erasure.erase_mailbox(sql, mailbox_id)
        on_cards = (await retention.mails_on_waiting_cards(sql, team_id)).values()
        await retention.scrub_mails(sql, list(set(theirs.earlier_mail_ids) - set(on_cards)))
        await erasure.erase_person(sql, theirs)
        if await erasure.has_home(sql, theirs):
            await homes.use(sql, team_id, person, page=0)
        await audit.record(sql, team_id, "erased", person=person)
    return messages


async def _outlast_running_jobs(sql: Sql) -> None:
    """Waits for the running jobs to end: one that has read the person's mail could store some after the erasure."""
    running = await erasure.running_jobs(sql)
    while running:
        await asyncio.sleep(0.1)
        running &= await erasure.running_jobs(sql)


_NO_TEXT = "The text of this card is no longer kept"


ERASED_CARD = ActionType(
    kind=ERASED,
    face=lambda card, short: Face(_NO_TEXT, [small(_NO_TEXT)], []),
    title=lambda card: _NO_TEXT,
    done="Done",
)
