"""Each mailbox's index of past mail, and its list of the mails to read. `store.exchanges` holds what was read."""

from collections.abc import Sequence
from dataclasses import dataclass

from store import queue
from store.database import Sql


@dataclass(frozen=True)
class Index:
    id: int
    mailbox_id: int
    key: bytes
    embedder: str | None
    must_list: bool
    has_job: bool
    exchanges: int
    words: int


@dataclass(frozen=True)
class IndexedMail:
    id: int
    exchange: int | None
    fingerprint: int | None
    ref: bytes
    message_id: bytes | None


@dataclass(frozen=True)
class Progress:
    read: int
    total: int
    is_listed: bool


MAIL = "id, exchange, fingerprint, ref, message_id"


async def get(sql: Sql, mailbox_id: int) -> Index | None:
    row = await sql.fetchrow("SELECT * FROM indexes WHERE mailbox_id = $1", mailbox_id)
    return Index(**row) if row else None


async def create(sql: Sql, mailbox_id: int, sealed_key: bytes) -> Index:
    row = await sql.fetchrow(
        "INSERT INTO indexes (mailbox_id, key, has_job) VALUES ($1, $2, true) RETURNING *", mailbox_id, sealed_key
    )
    return Index(**row)


async def drop(sql: Sql, mailbox_id: int) -> None:
    await sql.execute("DELETE FROM indexes WHERE mailbox_id = $1", mailbox_id)


async def refresh(sql: Sql, mailbox_id: int, *, at_once: bool = False) -> None:
    """Has the index made, updated or deleted, as the mailbox's settings ask.

    An index has one chain of jobs, which keeps to the provider's pace. `at_once` queues a job beside it, for deleting.
    """
    had_job = await sql.fetchval(
        """WITH before AS (SELECT id, has_job FROM indexes WHERE mailbox_id = $1 FOR NO KEY UPDATE)
           UPDATE indexes i SET must_list = true, has_job = true FROM before WHERE i.id = before.id
           RETURNING before.has_job""",
        mailbox_id,
    )
    if at_once or not had_job:
        await queue.enqueue(sql, "index_mail", mailbox_id=mailbox_id)


async def expect(sql: Sql, index: Index, ref: bytes) -> None:
    """Puts a new mail on the list, and queues a job unless one is on its way."""
    had_job = await sql.fetchval(
        """WITH before AS (SELECT id, has_job FROM indexes WHERE id = $1 FOR NO KEY UPDATE),
           mail AS (INSERT INTO index_mails (index_id, ref) SELECT id, $2 FROM before ON CONFLICT DO NOTHING)
           UPDATE indexes i SET has_job = true FROM before WHERE i.id = before.id RETURNING before.has_job""",
        *(index.id, ref),
    )
    if not had_job:
        await queue.enqueue(sql, "index_mail", mailbox_id=index.mailbox_id)


async def needs_a_job(sql: Sql, index: Index) -> bool:
    """Whether work is left. Call it in a transaction that queues the next job if so."""
    # The lock comes first, so that the next statement sees every mail whose `expect` counted on this job.
    await sql.execute("SELECT FROM indexes WHERE id = $1 FOR NO KEY UPDATE", index.id)
    left = await sql.fetchval(
        """UPDATE indexes SET has_job = must_list OR EXISTS (SELECT FROM index_mails WHERE index_id = $1 AND waiting)
           WHERE id = $1 RETURNING has_job""",
        index.id,
    )
    return bool(left)


async def refs(sql: Sql, index: Index) -> set[bytes]:
    return {row["ref"] for row in await sql.fetch("SELECT ref FROM index_mails WHERE index_id = $1", index.id)}


async def unlist(sql: Sql, index: Index, gone: Sequence[bytes]) -> list[int]:
    """Returns the exchanges that those mails were in. The other mails in them wait to be read again."""
    rows = await sql.fetch(
        "DELETE FROM index_mails WHERE index_id = $1 AND ref = ANY($2) RETURNING exchange", index.id, gone
    )
    broken = [row["exchange"] for row in rows if row["exchange"] is not None]
    await sql.execute(
        "UPDATE index_mails SET waiting = true, exchange = NULL WHERE index_id = $1 AND exchange = ANY($2)",
        *(index.id, broken),
    )
    return broken


async def listed(sql: Sql, index: Index, new: Sequence[bytes], embedder: str | None) -> None:
    """Adds mails, given oldest first. Mail that could not be had, or lacks a vector from `embedder`, waits again."""
    await sql.execute(
        """INSERT INTO index_mails (index_id, ref)
           SELECT $1, ref FROM unnest($2::bytea[]) WITH ORDINALITY AS new(ref, place) ORDER BY place
           ON CONFLICT DO NOTHING""",
        *(index.id, new),
    )
    if embedder != index.embedder:
        await sql.execute("UPDATE index_mails SET signs = NULL, vector = NULL WHERE index_id = $1", index.id)
    await sql.execute(
        """UPDATE index_mails SET waiting = true WHERE index_id = $1 AND NOT waiting
           AND (fingerprint IS NULL OR $2 AND exchange IS NOT NULL AND vector IS NULL)""",
        *(index.id, bool(embedder)),
    )
    await sql.execute("UPDATE indexes SET must_list = false, embedder = $2 WHERE id = $1", index.id, embedder)


async def waiting(sql: Sql, index: Index, limit: int) -> list[IndexedMail]:
    """The mails to read next, newest first."""
    rows = await sql.fetch(
        f"SELECT {MAIL} FROM index_mails WHERE index_id = $1 AND waiting ORDER BY id DESC LIMIT $2", index.id, limit
    )
    return [IndexedMail(**row) for row in rows]


async def progress(sql: Sql, mailbox_ids: Sequence[int]) -> dict[int, Progress]:
    """By mailbox, for those that have an index."""
    rows = await sql.fetch(
        """SELECT mailbox_id, count(m.id) FILTER (WHERE NOT waiting) AS read, count(m.id) AS total,
                  NOT must_list AS is_listed
           FROM indexes i LEFT JOIN index_mails m ON m.index_id = i.id WHERE mailbox_id = ANY($1) GROUP BY i.id""",
        mailbox_ids,
    )
    return {mailbox_id: Progress(*figures) for mailbox_id, *figures in rows}


async def take_untold(sql: Sql, mailbox_id: int) -> bool:
    """True, once, for a mailbox that was connected before drafts used past mail."""
    return bool(await sql.fetchval("DELETE FROM untold_mailboxes WHERE mailbox_id = $1 RETURNING true", mailbox_id))
