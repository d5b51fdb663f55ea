"""Reminders and nudges. The job that fires one checks its row first, so cancelling needs only to change the row."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, Literal

from store import queue
from store.database import Sql
from store.mailboxes import Mailbox

Kind = Literal["remind", "nudge"]
State = Literal["waiting", "fired", "answered", "cancelled"]


@dataclass(frozen=True)
class FollowUp:
    id: int
    team_id: str
    person: str
    mailbox_id: int
    kind: Kind
    state: State
    due_at: datetime
    round: int
    note: str
    unless_answered: bool
    awaited: list[str]
    since: datetime
    mail: dict[str, Any] | None
    ref: str | None
    approval_id: int | None
    drafting_thread: int | None
    nudge_thread: int | None
    created_at: datetime
    set_by: int | None
    """The thread of the request that set it."""

    @property
    def unsent(self) -> bool:
        """Whether it is about a draft that has not gone out."""
        return not self.mail and bool(self.approval_id or self.drafting_thread)


async def add(
    sql: Sql,
    mailbox: Mailbox,
    person: str,
    kind: Kind,
    due_at: datetime,
    *,
    note: str,
    unless_answered: bool,
    awaited: list[str],
    approval_id: int | None,
    drafting_thread: int | None,
    set_by: int,
) -> FollowUp:
    row = await sql.fetchrow(
        """INSERT INTO follow_ups (team_id, mailbox_id, person, kind, due_at, note, unless_answered, awaited, since,
                                   approval_id, drafting_thread, set_by)
           VALUES ($1, $2, $3, $4, $5, $6, $7, $8, now(), $9, $10, $11) RETURNING *""",
        *(mailbox.team_id, mailbox.id, person, kind, due_at, note, unless_answered, awaited),
        *(approval_id, drafting_thread, set_by),
    )
    await queue.enqueue(sql, "follow_up", after=seconds_until(due_at), follow_up_id=row["id"])
    return FollowUp(**row)


async def again(
    sql: Sql, team_id: str, person: str, follow_up_id: int, round: int, kind: Kind, due_at: datetime
) -> FollowUp | None:
    """Sets a fired reminder again. None if this `round` was already set again, as after a double click."""
    row = await sql.fetchrow(
        """UPDATE follow_ups SET state = 'waiting', round = round + 1, kind = $5, due_at = $6,
                                 unless_answered = unless_answered OR $5 = 'nudge'
           WHERE team_id = $1 AND person = $2 AND id = $3 AND round = $4 AND state = 'fired' RETURNING *""",
        *(team_id, person, follow_up_id, round, kind, due_at),
    )
    if row:
        await queue.enqueue(sql, "follow_up", after=seconds_until(due_at), follow_up_id=follow_up_id)
    return FollowUp(**row) if row else None


def seconds_until(moment: datetime) -> float:
    return (moment - datetime.now(UTC)).total_seconds()


async def attach(
    sql: Sql, follow_up_id: int, mail: dict[str, Any], ref: str, awaited: list[str], since: datetime
) -> FollowUp:
    """Stores the mail that the follow-up is about, and whose answer it waits for."""
    row = await sql.fetchrow(
        "UPDATE follow_ups SET mail = $2, ref = $3, awaited = $4, since = $5 WHERE id = $1 RETURNING *",
        *(follow_up_id, mail, ref, awaited, since),
    )
    return FollowUp(**row)


async def drafted(sql: Sql, thread_id: int, approval_id: int) -> None:
    """Ties the follow-ups that were waiting for this thread's next draft to that draft's approval."""
    await sql.execute(
        """UPDATE follow_ups SET approval_id = $2, drafting_thread = NULL
           WHERE drafting_thread = $1 AND state = 'waiting'""",
        *(thread_id, approval_id),
    )


async def get(sql: Sql, team_id: str, follow_up_id: int) -> FollowUp | None:
    row = await sql.fetchrow("SELECT * FROM follow_ups WHERE team_id = $1 AND id = $2", team_id, follow_up_id)
    return FollowUp(**row) if row else None


async def of_draft(sql: Sql, approval_id: int) -> list[FollowUp]:
    rows = await sql.fetch(
        "SELECT * FROM follow_ups WHERE approval_id = $1 AND mail IS NULL AND state = 'waiting' ORDER BY id",
        approval_id,
    )
    return [FollowUp(**row) for row in rows]


async def of_nudge(sql: Sql, thread_id: int) -> FollowUp:
    return FollowUp(**await sql.fetchrow("SELECT * FROM follow_ups WHERE nudge_thread = $1", thread_id))


async def waiting(sql: Sql, team_id: str, person: str) -> list[FollowUp]:
    rows = await sql.fetch(
        "SELECT * FROM follow_ups WHERE team_id = $1 AND person = $2 AND state = 'waiting' ORDER BY due_at, id",
        *(team_id, person),
    )
    return [FollowUp(**row) for row in rows]


async def live(sql: Sql, mailbox_id: int) -> list[FollowUp]:
    """The mailbox's follow-ups that still wait, or whose nudge is not yet sent or rejected."""
    rows = await sql.fetch(
        """SELECT * FROM follow_ups WHERE mailbox_id = $1 AND state = 'waiting'
           UNION ALL
           SELECT f.* FROM threads t JOIN follow_ups f ON f.nudge_thread = t.id
           WHERE t.mailbox_id = $1 AND t.finished_at IS NULL AND t.closed IS NULL
           ORDER BY id""",
        mailbox_id,
    )
    return [FollowUp(**row) for row in rows]


async def end(sql: Sql, team_id: str, person: str, follow_up_id: int, state: State) -> bool:
    """Ends the person's waiting follow-up, or returns False. A fired one keeps its text, as it may be set again."""
    round = await sql.fetchval(
        """UPDATE follow_ups SET state = $4, mail = CASE WHEN $4 = 'fired' THEN mail END,
                                 note = CASE WHEN $4 = 'fired' THEN note ELSE '' END
           WHERE team_id = $1 AND person = $2 AND id = $3 AND state = 'waiting' RETURNING round""",
        *(team_id, person, follow_up_id, state),
    )
    if round and state == "cancelled":
        # Its last message still promises a next reminder. The job corrects that.
        await queue.enqueue(sql, "follow_up", follow_up_id=follow_up_id)
    return round is not None


async def nudging(sql: Sql, follow_up_id: int, thread_id: int) -> None:
    await sql.execute("UPDATE follow_ups SET nudge_thread = $2 WHERE id = $1", follow_up_id, thread_id)


async def mail_since(sql: Sql, follow_up: FollowUp) -> list[dict[str, Any]]:
    """The stored mails that could be the follow-up's answer."""
    rows = await sql.fetch(
        """SELECT content FROM mails WHERE mailbox_id = $1 AND received_at > $2 AND sender = ANY($3)
           ORDER BY id DESC LIMIT 100""",
        *(follow_up.mailbox_id, follow_up.since, follow_up.awaited),
    )
    return [row["content"] for row in rows]
