"""A mailbox's sealed login, as it changes when its tokens rotate."""

from store.database import Sql


async def sealed(sql: Sql, mailbox_id: int) -> bytes | None:
    secret: bytes | None = await sql.fetchval("SELECT secret FROM mailboxes WHERE id = $1", mailbox_id)
    return secret


async def rotate(sql: Sql, mailbox_id: int, old: bytes, new: bytes) -> None:
    """Saves new tokens, unless the login was replaced or removed since. The revision stays, so no watch restarts."""
    await sql.execute("UPDATE mailboxes SET secret = $3 WHERE id = $1 AND secret = $2", mailbox_id, old, new)
