"""Who has opened Home, which desks it shows them, and the queue of stale Homes that wait to be redrawn."""

from datetime import timedelta

from store import queue
from store.database import Sql

# views.publish allows about 100 calls a minute for a workspace. Refreshing takes 60, and leaves the rest to clicks.
_TURN = timedelta(seconds=1)
# Matches the Homes worth queueing for a redraw. One unused for three days is skipped, since opening it redraws it.
UP_TO_DATE = "NOT stale AND used_at > now() - interval '3 days'"


async def use(sql: Sql, team_id: str, person: str, *, page: int | None = None) -> None:
    """Records that the person is looking at Home, and queues a redraw with no delay."""
    await sql.execute(
        """INSERT INTO homes AS h (team_id, person, page) VALUES ($1, $2, coalesce($3, 0))
           ON CONFLICT (team_id, person) DO UPDATE SET used_at = now(), page = coalesce($3, h.page)""",
        *(team_id, person, page),
    )
    await queue.enqueue(sql, "home", person=person)


async def changed(sql: Sql, team_id: str, *, person: str | None = None, desk_id: int | None = None) -> None:
    """Queues a redraw of the person's Home, and of each Home that shows the desk, unless one is queued already."""
    rows = await sql.fetch(
        f"""WITH due AS (
               SELECT person FROM homes WHERE team_id = $1 AND (person = $2 OR $3 = ANY(desks))
                  AND {UP_TO_DATE} ORDER BY person FOR UPDATE),
           line AS (SELECT person, row_number() OVER () AS place FROM due)
           UPDATE homes h SET stale = true, turn_at = greatest(
               now() - $4::interval, (SELECT max(turn_at) FROM homes WHERE team_id = $1)) + place * $4::interval
           FROM line WHERE h.team_id = $1 AND h.person = line.person
           RETURNING h.person, extract(epoch FROM h.turn_at - now())::float AS wait""",
        *(team_id, person, desk_id, _TURN),
    )
    for row in rows:
        await queue.enqueue(sql, "home", after=row["wait"], person=row["person"])


async def drawing(sql: Sql, team_id: str, person: str, desk_ids: list[int]) -> int:
    """Marks Home as fresh and returns its page. Call it before reading the data, so that no later change is missed."""
    page: int = await sql.fetchval(
        "UPDATE homes SET stale = false, desks = $3 WHERE team_id = $1 AND person = $2 RETURNING page",
        *(team_id, person, desk_ids),
    )
    return page


async def mailbox_states(sql: Sql, team_id: str) -> set[tuple[int, str, int, bool]]:
    """Desk, owner, revision and health of each mailbox: what makes its row on Home change."""
    rows = await sql.fetch(
        """SELECT m.desk_id, d.owner, m.revision, m.problem IS NULL AND m.checked_at IS NOT NULL
           FROM mailboxes m JOIN desks d ON d.id = m.desk_id WHERE m.team_id = $1 AND m.removed_at IS NULL""",
        team_id,
    )
    return {tuple(row) for row in rows}
