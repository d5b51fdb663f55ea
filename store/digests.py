"""When each person's next digest is due, and how far the last one reached."""

from dataclasses import dataclass
from datetime import datetime

from store import queue
from store.database import Sql
from store.follow_ups import seconds_until


@dataclass(frozen=True)
class Schedule:
    serial: int
    due_at: datetime | None
    zone: str
    covered_to: datetime


async def get(sql: Sql, team_id: str, person: str) -> Schedule | None:
    row = await sql.fetchrow(
        "SELECT serial, due_at, zone, covered_to FROM digests WHERE team_id = $1 AND person = $2", team_id, person
    )
    return Schedule(**row) if row else None


async def schedule(sql: Sql, team_id: str, person: str, due_at: datetime | None, zone: str) -> None:
    """Plans the person's next digest. The new serial number makes any job for an earlier plan do nothing."""
    serial = await sql.fetchval(
        """INSERT INTO digests AS d (team_id, person, due_at, zone) VALUES ($1, $2, $3, $4)
           ON CONFLICT (team_id, person) DO UPDATE SET
               serial = d.serial + 1, due_at = $3, zone = $4,
               covered_to = CASE WHEN d.due_at IS NULL THEN now() ELSE d.covered_to END
           RETURNING serial""",
        *(team_id, person, due_at, zone),
    )
    if due_at:
        await queue.enqueue(sql, "digest", after=seconds_until(due_at), person=person, serial=serial)


async def covered(sql: Sql, team_id: str, person: str, to: datetime) -> None:
    await sql.execute("UPDATE digests SET covered_to = $3 WHERE team_id = $1 AND person = $2", team_id, person, to)


async def ignored(sql: Sql, team_id: str, person: str, since: datetime, to: datetime) -> int:
    """How many mails triage ignored in the mailboxes that the person owns."""
    rows = await sql.fetch(
        """SELECT m.triage
           FROM desks d JOIN mailboxes b ON b.desk_id = d.id JOIN mails m ON m.mailbox_id = b.id
           WHERE d.team_id = $1 AND d.owner = $2 AND m.received_at > $3 AND m.received_at <= $4
             AND m.triage IS NOT NULL""",
        *(team_id, person, since, to),
    )
    # Filter in Python, because Postgres's JSON operators fail on a document that holds a NUL anywhere.
    return sum(row["triage"].get("classification") == "ignore" for row in rows)
