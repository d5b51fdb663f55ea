"""The history of memory: each act of teaching, and what it changed."""

from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from store.database import Sql
from store.memories import Content, Holder, Source


@dataclass(frozen=True)
class Lesson:
    id: int
    source: Source
    actor: str | None
    correspondent: str
    at: datetime
    """When the person acted, which can be well before the lesson was learned."""
    undone: bool


@dataclass(frozen=True)
class Change:
    lesson_id: int
    memory_id: int
    before: Content | None
    after: Content
    source: Source
    actor: str | None
    at: datetime


_LESSON = "id, source, actor, correspondent, at, undone"
_CHANGES = """SELECT c.lesson_id, c.memory_id, c.before, c.after, l.source, l.actor, l.at
              FROM memory_changes c JOIN lessons l ON l.id = c.lesson_id WHERE l.team_id = $1 AND l.holder = $2"""


async def lock(sql: Sql, holder: Holder) -> None:
    """One writer at a time for a holder, until the transaction ends."""
    await sql.execute("SELECT pg_advisory_xact_lock(hashtext($1), hashtext($2))", holder.team_id, holder.key)


async def begin(
    sql: Sql,
    holder: Holder,
    source: Source,
    actor: str | None,
    key: str | None,
    correspondent: str,
    at: datetime | None,
) -> Lesson | None:
    """Starts a lesson. None if one with the same key was taught before."""
    row = await sql.fetchrow(
        f"""INSERT INTO lessons (team_id, holder, source, actor, key, correspondent, at)
            VALUES ($1, $2, $3, $4, $5, $6, coalesce($7, clock_timestamp()))
            ON CONFLICT DO NOTHING RETURNING {_LESSON}""",
        *(holder.team_id, holder.key, source, actor, key, correspondent, at),
    )
    return Lesson(**row) if row else None


async def taught(sql: Sql, holder: Holder, key: str) -> int | None:
    id: int | None = await sql.fetchval("SELECT id FROM lessons WHERE team_id = $1 AND key = $2", holder.team_id, key)
    return id


async def get(sql: Sql, holder: Holder, lesson_id: int) -> Lesson | None:
    row = await sql.fetchrow(
        f"SELECT {_LESSON} FROM lessons WHERE team_id = $1 AND holder = $2 AND id = $3",
        *(holder.team_id, holder.key, lesson_id),
    )
    return Lesson(**row) if row else None


async def last(sql: Sql, holder: Holder) -> Lesson | None:
    """The newest lesson that changed something and can still be undone."""
    row = await sql.fetchrow(
        f"""SELECT {_LESSON} FROM lessons l WHERE team_id = $1 AND holder = $2 AND NOT undone AND source <> 'undo'
            AND EXISTS (SELECT FROM memory_changes WHERE lesson_id = l.id) ORDER BY id DESC LIMIT 1""",
        *(holder.team_id, holder.key),
    )
    return Lesson(**row) if row else None


async def last_reset(sql: Sql, holder: Holder) -> datetime | None:
    at: datetime | None = await sql.fetchval(
        "SELECT max(at) FROM lessons WHERE team_id = $1 AND holder = $2 AND source = 'reset' AND NOT undone",
        *(holder.team_id, holder.key),
    )
    return at


async def resets(sql: Sql, holder: Holder) -> int:
    """How often the memory was reset, counting resets that were undone."""
    count: int = await sql.fetchval(
        "SELECT count(*) FROM lessons WHERE team_id = $1 AND holder = $2 AND source = 'reset'",
        holder.team_id,
        holder.key,
    )
    return count


async def mark_undone(sql: Sql, lesson: Lesson) -> None:
    await sql.execute("UPDATE lessons SET undone = true WHERE id = $1", lesson.id)


async def record(sql: Sql, lesson: Lesson, memory_id: int, before: Content | None, after: Content) -> Change:
    await sql.execute(
        "INSERT INTO memory_changes (lesson_id, memory_id, before, after) VALUES ($1, $2, $3, $4)",
        *(lesson.id, memory_id, before.as_json() if before else None, after.as_json()),
    )
    return Change(lesson.id, memory_id, before, after, lesson.source, lesson.actor, lesson.at)


async def amend(sql: Sql, change: Change, after: Content) -> Change:
    """Records that a change's lesson went on to change the same memory again."""
    await sql.execute(
        "UPDATE memory_changes SET after = $3 WHERE lesson_id = $1 AND memory_id = $2",
        *(change.lesson_id, change.memory_id, after.as_json()),
    )
    return replace(change, after=after)


async def changes(
    sql: Sql,
    holder: Holder,
    *,
    lesson_id: int | None = None,
    memory_id: int | None = None,
    since: datetime | None = None,
) -> list[Change]:
    """The holder's changes to memory that match the given filters, oldest first."""
    rows = await sql.fetch(
        f"""{_CHANGES} AND ($3::bigint IS NULL OR l.id = $3) AND ($4::bigint IS NULL OR c.memory_id = $4)
            AND ($5::timestamptz IS NULL OR l.at > $5) ORDER BY c.id""",
        *(holder.team_id, holder.key, lesson_id, memory_id, since),
    )
    return [_change(**row) for row in rows]


async def erase(sql: Sql, holder: Holder) -> None:
    """Delete a holder's memories, history and corrections for good."""
    await sql.execute("DELETE FROM lessons WHERE team_id = $1 AND holder = $2", holder.team_id, holder.key)
    await sql.execute("DELETE FROM memories WHERE team_id = $1 AND holder = $2", holder.team_id, holder.key)


def _change(before: dict[str, Any] | None, after: dict[str, Any], **rest: Any) -> Change:
    return Change(before=Content(**before) if before else None, after=Content(**after), **rest)
