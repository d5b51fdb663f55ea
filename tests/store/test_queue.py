"""Jobs that run in the process that queued them, and the wake-ups of the workers."""

import asyncio

import pytest

from store import queue
from store.database import Database


@pytest.fixture
async def db(database_url):
    async with Database.open(database_url) as db:
        yield db


async def waits(db):
    rows = await db.fetch("SELECT entrypoint, extract(epoch FROM execute_after - created) FROM pgqueuer ORDER BY id")
    return [(name, round(wait)) for name, wait in rows]


async def test_a_job_run_here_starts_after_the_commit_and_leaves_the_queue(db):
    seen = []

    async def handler(key):
        seen.append((key, await waits(db)))

    async with queue.running_here(db, "publish", handler), db.transaction() as sql:
        for job in ("publish", "publish", "advance"):
            await queue.enqueue(sql, job, key="a")
    assert seen == [("a", [("publish", 5), ("advance", 0)])], "while it runs, its fallback is stored"
    assert await waits(db) == [("advance", 0)]


async def test_a_job_that_fails_here_is_left_to_the_workers(db):
    async def handler():
        raise queue.Later(60)

    async with queue.running_here(db, "publish", handler):
        await queue.enqueue(db, "publish")
    assert (await queue.due(db, 50), await queue.due(db, 60)) == (0, 1)


async def test_nothing_runs_for_a_transaction_that_is_rolled_back(db):
    seen = []

    async def handler():
        seen.append("ran")

    with pytest.raises(KeyError):
        async with queue.running_here(db, "publish", handler), db.transaction() as sql:
            await queue.enqueue(sql, "publish")
            raise KeyError
    assert (seen, await waits(db)) == ([], [])


async def test_workers_are_woken_only_for_a_job_that_is_due(db):
    heard = asyncio.Queue()

    def hear(*notice):
        heard.put_nowait(notice[-1])

    async with db.pool.acquire() as listener:
        await listener.add_listener("countersign_jobs", hear)
        await queue.enqueue(db, "digest", after=60)
        await db.execute("DELETE FROM pgqueuer")
        await db.execute("NOTIFY countersign_jobs, 'so far'")
        await queue.enqueue(db, "advance")
        assert await heard.get() == "so far"
        assert "table_changed_event" in await heard.get()
        await listener.remove_listener("countersign_jobs", hear)
