"""Model calls and tokens, by mailbox and by day in UTC. Calls that are for no mailbox count under the id 0."""

from typing import NamedTuple

from store.database import Sql


class Payer(NamedTuple):
    """Says which mailbox pays for a model call: the first that one of these leads to.

    A request is charged to the first mailbox that it may read, and a person to their first personal mailbox.
    """

    mailbox_id: int | None = None
    thread_id: int | None = None
    approval_id: int | None = None
    request_id: int | None = None
    person: str | None = None


_MAILBOX = """coalesce($2, (SELECT mailbox_id FROM threads
                            WHERE id = coalesce((SELECT thread_id FROM approvals WHERE id = $4), $3)),
                      (SELECT mailbox_ids[1] FROM requests WHERE id = $5),
                      (SELECT min(m.id) FROM mailboxes m JOIN desks d ON d.id = m.desk_id
                       WHERE m.team_id = $1 AND d.owner = $6 AND d.channel IS NULL AND m.removed_at IS NULL))"""
_TODAY = "(now() AT TIME ZONE 'UTC')::date"


async def add(sql: Sql, team_id: str, payer: Payer, input_tokens: int, output_tokens: int) -> None:
    await sql.execute(
        f"""INSERT INTO usage AS u VALUES ($1, coalesce({_MAILBOX}, 0), {_TODAY}, 1, $7, $8)
            ON CONFLICT (team_id, mailbox_id, day) DO UPDATE
            SET calls = u.calls + 1, input_tokens = u.input_tokens + $7, output_tokens = u.output_tokens + $8""",
        *(team_id, *payer, input_tokens, output_tokens),
    )


async def tokens_today(sql: Sql, team_id: str, payer: Payer) -> int:
    """The tokens that the payer's mailbox has used today. 0 for calls that are for no mailbox."""
    spent: int | None = await sql.fetchval(
        f"""SELECT input_tokens + output_tokens FROM usage
            WHERE team_id = $1 AND mailbox_id = {_MAILBOX} AND day = {_TODAY}""",
        *(team_id, *payer),
    )
    return spent or 0
