"""Meetings on cards, and the steps of one that is being scheduled, kept in its ledger row."""

from typing import Any

from store.database import Sql
from store.effects import Effect


async def waiting(sql: Sql, mailbox_id: int, *, apart_from_thread: int) -> list[dict[str, Any]]:
    """The arguments of the meetings that wait for a decision."""
    rows = await sql.fetch(
        """SELECT v.action FROM approvals a
           JOIN threads t ON t.id = a.thread_id
           JOIN versions v ON (v.approval_id, v.number) = (a.id, a.version)
           WHERE t.mailbox_id = $1 AND t.id <> $2 AND a.state = 'open' AND v.action::text LIKE '%schedule_meeting%'""",
        *(mailbox_id, apart_from_thread),
    )
    return [row["action"]["args"] for row in rows if row["action"]["name"] == "schedule_meeting"]


async def note(sql: Sql, effect: Effect, news: dict[str, Any], *, unless: str, payload: bytes | None = None) -> bool:
    """Adds `news` to the effect's ticket, unless its step is `unless`. This is atomic, so one of two workers wins."""
    return bool(
        await sql.fetchval(
            """UPDATE effects SET ticket = (ticket::jsonb || $3::json::jsonb)::json, payload = $4
               WHERE approval_id = $1 AND version = $2 AND ticket->>'step' <> $5 RETURNING true""",
            *(effect.approval_id, effect.version, news, payload, unless),
        )
    )
