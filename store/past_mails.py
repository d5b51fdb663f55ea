"""Mail that a mailbox took in, with what people then did about it."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from store.database import Sql


@dataclass(frozen=True)
class PastMail:
    id: int
    content: dict[str, Any]
    received_at: datetime
    brought_back: bool
    """True if triage ignored the mail, and a person then asked to see it."""
    answered_elsewhere: bool
    decisions: list[dict[str, Any]]
    """The decisions on its cards, oldest first, each with its `kind`, `message`, `action` and whether it was `done`."""


async def read_only(sql: Sql) -> None:
    """Have Postgres refuse every write for the rest of this transaction."""
    await sql.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")


async def teams(sql: Sql) -> list[str]:
    """The ids of the registered workspaces. Empty for a database that was never set up."""
    if not await sql.fetchval("SELECT to_regclass('workspaces') IS NOT NULL"):
        return []
    return [row["team_id"] for row in await sql.fetch("SELECT team_id FROM workspaces")]


async def acted_on(sql: Sql, mailbox_id: int, before: int | None, limit: int) -> list[PastMail]:
    """The mails that people acted on, newest first. A second "mail" thread shows that a mail was brought back."""
    rows = await sql.fetch(
        """SELECT * FROM (
               SELECT m.id, m.content, m.received_at,
                      (SELECT count(*) > 1 FROM threads WHERE mail_id = m.id AND graph = 'mail') AS brought_back,
                      EXISTS (SELECT FROM answers WHERE (mailbox_id, message_id) = (m.mailbox_id, m.message_id)
                              AND recipient = m.sender) AS answered_elsewhere,
                      (SELECT coalesce(json_agg(json_build_object(
                                  'kind', d.kind, 'message', d.message, 'action', v.action,
                                  'done', a.outcome = 'done' AND a.version = d.version) ORDER BY d.created_at), '[]')
                       FROM threads t JOIN approvals a ON a.thread_id = t.id JOIN decisions d ON d.approval_id = a.id
                       JOIN versions v ON (v.approval_id, v.number) = (d.approval_id, d.version)
                       WHERE t.mail_id = m.id AND t.graph = 'mail') AS decisions
               FROM mails m WHERE m.mailbox_id = $1 AND ($2::bigint IS NULL OR m.id < $2)) past
           WHERE brought_back OR answered_elsewhere OR json_array_length(decisions) > 0
           ORDER BY id DESC LIMIT $3""",
        *(mailbox_id, before, limit),
    )
    return [PastMail(**row) for row in rows]
