"""Time for stories about timers: the stored times move, so that nobody waits."""

from datetime import UTC, datetime, timedelta

from agent.follow_ups.timers import set_follow_up
from bot.approvals.own_graphs import context_for
from store import snapshots, threads
from tests.support.screen import View
from tests.support.world import eventually

_TIMES = {
    "follow_ups": ["due_at"],
    "listings": ["snoozed_until", "let_through_at"],
    "bursts": ["last_at"],
    "digests": ["due_at"],
    "preferences": ["paused_until"],
    "pgqueuer": ["execute_after"],
}


async def time_passes(world, *, digests=False, **delta):
    """Digests stand still unless asked for, so that a story reads the same at any time of day."""
    async with world.db.transaction() as sql:
        for table, columns in _TIMES.items():
            moved = ", ".join(f"{column} = {column} - $1::interval" for column in columns)
            if digests or table != "digests":
                await sql.execute(f"UPDATE {table} SET {moved}", timedelta(**delta))
    await world.settle()


async def digest_time(world):
    due_at = await world.db.fetchval("SELECT min(due_at) FROM digests")
    await time_passes(world, digests=True, seconds=(due_at - datetime.now(UTC)).total_seconds() + 1)


async def asks_for(person, kind, *, days=2, thread=None, **about):
    """Set a follow-up as a tool of the conversation does."""
    world, mailbox = person.world, person.mailbox
    thread = thread or await threads.create(world.db, mailbox, "conversation")
    context = context_for(world.services, await snapshots.of_thread(world.db, thread.team_id, thread.id))
    return await set_follow_up(context, person.id, kind, datetime.now(UTC) + timedelta(days=days), **about)


async def last_approval(world):
    return await world.db.fetchval("SELECT max(id) FROM approvals")


def home_of(person):
    return View(person.world.slack.space.homes[person.id])


async def home_shows(person, words):
    """Without being opened again."""
    await eventually(lambda: words in home_of(person).text)
    return home_of(person)


async def changes_settings(person, fields):
    await person.clicks(await person.opens_home(), "Change settings")
    assert await person.submits(fields) == {}


async def quiet_from_now(person, hours=2):
    now = await person.world.services.people.now(person.id)
    start, end = (f"{now + timedelta(hours=ahead):%H:%M}" for ahead in (-2, hours))
    await changes_settings(person, {"Quiet hours": ["on"], "Quiet from": start, "Quiet until": end})


def leaves_inbox(person, uid):
    client = person.imap.client
    client.select_folder("INBOX")
    client.delete_messages([uid])
    client.expunge()


def inbox_uids(person):
    person.imap.client.select_folder("INBOX", readonly=True)
    return person.imap.client.search("ALL")
