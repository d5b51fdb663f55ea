"""Other teams' agents: each one's desk, and how each of its threads stands with its graph."""

import uuid
from dataclasses import dataclass
from typing import Literal

from store import desks, threads
from store.database import Sql
from store.desks import Desk
from store.threads import Thread

State = Literal["ready", "running", "failed", "retry"]

PREFIX = "agent:"


@dataclass(frozen=True)
class Run:
    thread_id: int
    state: State
    failures: int
    answered: str | None
    remote_id: str
    paused_at: str | None


@dataclass(frozen=True)
class Followed:
    """The state of our latest thread for one thread on a LangGraph server."""

    thread_id: int
    state: State
    paused_at: str | None
    finished: bool
    closed: bool


async def lock_desk(sql: Sql, team_id: str, agent: str) -> Desk:
    """The agent's desk, made if it has none. Others who ask for it wait until this transaction ends."""
    await sql.execute("SELECT pg_advisory_xact_lock(hashtext($1), hashtext($2))", team_id, agent)
    if desk_id := await sql.fetchval("SELECT desk_id FROM agents WHERE team_id = $1 AND name = $2", team_id, agent):
        return await desks.get(sql, team_id, desk_id)
    desk = await desks.create(sql, team_id, "")
    await sql.execute("INSERT INTO agents (team_id, name, desk_id) VALUES ($1, $2, $3)", team_id, agent, desk.id)
    return desk


async def create(
    sql: Sql, desk: Desk, agent: str, *, channel: str | None = None, thread_ts: str | None = None, remote_id: str = ""
) -> Thread:
    thread = await threads.create(sql, desk, PREFIX + agent, channel=channel, thread_ts=thread_ts)
    await sql.execute(
        "INSERT INTO agent_runs (thread_id, remote_id) VALUES ($1, $2)", thread.id, remote_id or str(uuid.uuid4())
    )
    return thread


async def get(sql: Sql, thread_id: int) -> Run:
    return Run(**await sql.fetchrow("SELECT * FROM agent_runs WHERE thread_id = $1", thread_id))


async def in_slack_thread(sql: Sql, team_id: str, channel: str, thread_ts: str) -> Thread | None:
    """The latest thread that began in that Slack thread, or whose card heads it."""
    thread_id = await sql.fetchval(
        """SELECT max(id) FROM (
               SELECT id FROM threads WHERE team_id = $1 AND channel = $2 AND thread_ts = $3 AND graph LIKE 'agent:%'
               UNION ALL
               SELECT r.thread_id FROM posts p JOIN approvals a ON a.id = p.approval_id
               JOIN agent_runs r USING (thread_id)
               WHERE p.team_id = $1 AND p.channel = $2 AND p.ts = $3) found""",
        *(team_id, channel, thread_ts),
    )
    return await threads.get(sql, team_id, thread_id) if thread_id else None


async def set_state(sql: Sql, thread_id: int, state: State) -> Run:
    row = await sql.fetchrow(
        "UPDATE agent_runs SET state = $2, failures = failures + ($2 = 'failed')::int WHERE thread_id = $1 RETURNING *",
        *(thread_id, state),
    )
    return Run(**row)


async def set_answered(sql: Sql, thread_id: int, checkpoint: str) -> None:
    await sql.execute("UPDATE agent_runs SET answered = $2 WHERE thread_id = $1", thread_id, checkpoint)


async def set_paused_at(sql: Sql, thread_id: int, paused_at: str | None) -> None:
    await sql.execute("UPDATE agent_runs SET paused_at = $2 WHERE thread_id = $1", thread_id, paused_at)


async def followed(sql: Sql, desk: Desk, remote_ids: list[str]) -> dict[str, Followed]:
    """Our threads for these server threads, plus the desk's other unfinished ones, keyed by the server's id."""
    rows = await sql.fetch(
        """SELECT r.remote_id, r.thread_id, r.state, r.paused_at, t.finished_at IS NOT NULL, t.closed IS NOT NULL
           FROM agent_runs r JOIN threads t ON t.id = r.thread_id
           WHERE t.desk_id = $1 AND (r.remote_id = ANY($2) OR t.finished_at IS NULL) ORDER BY t.id""",
        *(desk.id, remote_ids),
    )
    return {remote_id: Followed(*rest) for remote_id, *rest in rows}


async def revive(sql: Sql, thread_id: int) -> None:
    await sql.execute("UPDATE threads SET finished_at = NULL WHERE id = $1", thread_id)
    await threads.wake(sql, thread_id)
