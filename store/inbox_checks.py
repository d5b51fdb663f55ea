"""Queries for the periodic check of whether the mail behind open cards is still in the inbox."""

from dataclasses import dataclass

from store.database import Sql


@dataclass(frozen=True)
class Carded:
    thread_id: int
    ref: str
    message_id: str | None


async def claim_due(sql: Sql, team_id: str, every: float) -> list[int]:
    """The working mailboxes with open cards that no process has looked at for `every` seconds."""
    rows = await sql.fetch(
        """INSERT INTO inbox_checks AS c (mailbox_id, at)
           SELECT id, now() FROM mailboxes m WHERE team_id = $1 AND removed_at IS NULL AND problem IS NULL
              AND EXISTS (SELECT FROM approvals WHERE desk_id = m.desk_id AND state = 'open') ORDER BY id
           ON CONFLICT (mailbox_id) DO UPDATE SET at = now() WHERE c.at <= now() - make_interval(secs => $2)
           RETURNING mailbox_id""",
        *(team_id, every),
    )
    return [row["mailbox_id"] for row in rows]


async def carded(sql: Sql, mailbox_id: int) -> list[Carded]:
    """The mailbox's incoming mails whose threads are still unfinished."""
    rows = await sql.fetch(
        """SELECT t.id AS thread_id, m.ref, m.message_id FROM threads t JOIN mails m ON m.id = t.mail_id
           WHERE t.mailbox_id = $1 AND t.graph = 'mail' AND t.finished_at IS NULL AND t.closed IS NULL ORDER BY t.id""",
        mailbox_id,
    )
    return [Carded(**row) for row in rows]


async def nudged_by_hand(sql: Sql, mailbox_id: int) -> list[int]:
    """The threads of nudges whose owner has since written to the same people from a mail client."""
    rows = await sql.fetch(
        """SELECT t.id FROM threads t JOIN follow_ups f ON f.nudge_thread = t.id JOIN mails m ON m.id = t.mail_id
           WHERE t.mailbox_id = $1 AND t.finished_at IS NULL AND t.closed IS NULL AND EXISTS (
               SELECT FROM answers WHERE mailbox_id = $1 AND message_id = m.message_id
                  AND recipient = ANY(f.awaited) AND seen_at > t.created_at)""",
        mailbox_id,
    )
    return [row["id"] for row in rows]
