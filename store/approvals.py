"""Approvals with their versions, votes and decisions. The rules for changing them are in `bot.desk`."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from store.actions import Action, DecisionKind, with_actions
from store.database import Sql

State = Literal["open", "decided", "settled"]
Outcome = Literal["done", "approved", "rejected", "answered", "closed"]


@dataclass(frozen=True)
class Approval:
    """An approval as of its current version."""

    id: int
    team_id: str
    desk_id: int
    thread_id: int
    version: int
    state: State
    outcome: Outcome | None
    reason: str | None
    created_at: datetime
    settled_at: datetime | None
    claimed_by: str | None
    reminded_at: datetime | None
    escalated_to: str | None
    send_at: datetime | None
    interrupt_id: str
    index: int
    action: Action
    author: str | None
    shown_at: datetime | None
    voters: list[str]
    decision: DecisionKind | None
    actor: str | None
    message: str | None
    decided_at: datetime | None


@dataclass(frozen=True)
class Version:
    number: int
    interrupt_id: str
    action: Action
    author: str | None
    created_at: datetime
    decision: DecisionKind | None
    actor: str | None
    message: str | None


SELECT = """
    SELECT a.*, v.interrupt_id, v.index, v.action, v.author, v.shown_at,
           ARRAY(SELECT voter FROM votes WHERE approval_id = a.id AND version = a.version ORDER BY created_at) voters,
           d.kind AS decision, d.actor, d.message, d.created_at AS decided_at
    FROM approvals a
    JOIN versions v ON (v.approval_id, v.number) = (a.id, a.version)
    LEFT JOIN decisions d ON (d.approval_id, d.version) = (a.id, a.version)"""


async def get(sql: Sql, team_id: str, approval_id: int) -> Approval | None:
    row = await sql.fetchrow(f"{SELECT} WHERE a.team_id = $1 AND a.id = $2", team_id, approval_id)
    return Approval(**with_actions(row)) if row else None


async def lock(sql: Sql, team_id: str, approval_id: int) -> Approval | None:
    # Two statements: a joined FOR UPDATE would return the votes as they were before the wait.
    await sql.execute("SELECT FROM approvals WHERE team_id = $1 AND id = $2 FOR NO KEY UPDATE", team_id, approval_id)
    return await get(sql, team_id, approval_id)


async def of_thread(sql: Sql, thread_id: int) -> list[Approval]:
    return [
        Approval(**with_actions(row))
        for row in await sql.fetch(f"{SELECT} WHERE a.thread_id = $1 ORDER BY a.id", thread_id)
    ]


async def lock_thread(sql: Sql, thread_id: int) -> list[Approval]:
    locked = await sql.fetch("SELECT id FROM approvals WHERE thread_id = $1 ORDER BY id FOR NO KEY UPDATE", thread_id)
    return await of_thread(sql, thread_id) if locked else []


async def versions(sql: Sql, approval_id: int) -> list[Version]:
    rows = await sql.fetch(
        """SELECT v.number, v.interrupt_id, v.action, v.author, v.created_at, d.kind AS decision, d.actor, d.message
           FROM versions v LEFT JOIN decisions d ON (d.approval_id, d.version) = (v.approval_id, v.number)
           WHERE v.approval_id = $1 ORDER BY v.number""",
        approval_id,
    )
    return [Version(**with_actions(row)) for row in rows]


async def create(sql: Sql, team_id: str, desk_id: int, thread_id: int) -> int:
    """An approval with no version yet: add the first in the same transaction."""
    approval_id: int = await sql.fetchval(
        "INSERT INTO approvals (team_id, desk_id, thread_id) VALUES ($1, $2, $3) RETURNING id",
        *(team_id, desk_id, thread_id),
    )
    return approval_id


async def add_version(
    sql: Sql, approval_id: int, interrupt_id: str, index: int, action: Action, author: str | None
) -> int:
    """Make a new current version, which opens the approval again with no votes."""
    number: int = await sql.fetchval(
        """WITH bumped AS (
               UPDATE approvals SET version = version + 1, state = 'open' WHERE id = $1 RETURNING version)
           INSERT INTO versions (approval_id, number, interrupt_id, index, action, author)
           SELECT $1, version, $2, $3, $4, $5 FROM bumped RETURNING number""",
        *(approval_id, interrupt_id, index, action.model_dump(), author),
    )
    return number


async def mark_shown(sql: Sql, approval_id: int, version: int, at: datetime) -> None:
    await sql.execute(
        "UPDATE versions SET shown_at = $3 WHERE approval_id = $1 AND number = $2 AND shown_at IS NULL",
        *(approval_id, version, at),
    )


async def vote(sql: Sql, approval_id: int, version: int, voter: str) -> None:
    await sql.execute(
        "INSERT INTO votes (approval_id, version, voter) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING",
        approval_id,
        version,
        voter,
    )


async def decide(sql: Sql, approval_id: int, version: int, kind: DecisionKind, actor: str, message: str = "") -> None:
    await sql.execute(
        """WITH moved AS (UPDATE approvals SET state = 'decided' WHERE id = $1)
           INSERT INTO decisions (approval_id, version, kind, actor, message) VALUES ($1, $2, $3, $4, $5)""",
        *(approval_id, version, kind, actor, message),
    )


async def settle(sql: Sql, approval_id: int, outcome: Outcome, reason: str | None = None) -> None:
    await sql.execute(
        """UPDATE approvals SET state = 'settled', outcome = $2, reason = $3, settled_at = now(), send_at = NULL
           WHERE id = $1""",
        *(approval_id, outcome, reason),
    )


async def waiting_at(sql: Sql, desk_id: int) -> list[Approval]:
    rows = await sql.fetch(f"{SELECT} WHERE a.desk_id = $1 AND a.state <> 'settled' ORDER BY a.id", desk_id)
    return [Approval(**with_actions(row)) for row in rows]


async def withdraw_vote(sql: Sql, approval_id: int, version: int, voter: str) -> None:
    await sql.execute(
        "DELETE FROM votes WHERE (approval_id, version, voter) = ($1, $2, $3)", approval_id, version, voter
    )


async def claim(sql: Sql, approval_id: int, user: str | None) -> None:
    await sql.execute("UPDATE approvals SET claimed_by = $2 WHERE id = $1", approval_id, user)


async def hold(sql: Sql, approval_id: int, seconds: float | None) -> None:
    """Keep its decision from the graph for that long, or with None let it go."""
    await sql.execute(
        "UPDATE approvals SET send_at = now() + make_interval(secs => $2) WHERE id = $1", approval_id, seconds
    )


async def mark_reminded(sql: Sql, approval_id: int) -> None:
    await sql.execute("UPDATE approvals SET reminded_at = now() WHERE id = $1", approval_id)


async def escalate(sql: Sql, approval_id: int, to: str) -> None:
    await sql.execute("UPDATE approvals SET escalated_to = $2, claimed_by = NULL WHERE id = $1", approval_id, to)
