"""Past corrections of drafts, kept as examples for the holder's later drafts."""

from dataclasses import dataclass

from store.database import Sql
from store.memories import Holder

KEPT = 100


@dataclass(frozen=True)
class Correction:
    id: int
    about: str
    change: str


async def add(sql: Sql, holder: Holder, lesson_id: int, author: str, about: str, change: str) -> None:
    await sql.execute(
        "INSERT INTO corrections (team_id, holder, lesson_id, author, about, change) VALUES ($1, $2, $3, $4, $5, $6)",
        *(holder.team_id, holder.key, lesson_id, author, about, change),
    )
    await sql.execute(
        """DELETE FROM corrections WHERE id IN (
               SELECT id FROM corrections WHERE team_id = $1 AND holder = $2 ORDER BY id DESC OFFSET $3)""",
        *(holder.team_id, holder.key, KEPT),
    )


async def held(sql: Sql, holder: Holder) -> list[Correction]:
    """The holder's corrections, newest first."""
    rows = await sql.fetch(
        "SELECT id, about, change FROM corrections WHERE team_id = $1 AND holder = $2 ORDER BY id DESC",
        *(holder.team_id, holder.key),
    )
    return [Correction(**row) for row in rows]


async def drop_behind(sql: Sql, memory_id: int) -> None:
    """Delete the corrections behind a memory, which would go on teaching it. One edit's lessons have the same `at`."""
    await sql.execute(
        """DELETE FROM corrections WHERE lesson_id IN (
               SELECT example.id FROM memory_changes c JOIN lessons l ON l.id = c.lesson_id
               JOIN lessons example USING (team_id, holder, at) WHERE c.memory_id = $1)""",
        memory_id,
    )


async def drop_all(sql: Sql, holder: Holder) -> None:
    await sql.execute("DELETE FROM corrections WHERE team_id = $1 AND holder = $2", holder.team_id, holder.key)
