"""The exchanges in an index of past mail, and BM25 over their hashed terms. An index has one writer at a time."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

from store.database import Sql
from store.indexes import MAIL, Index, IndexedMail

# BM25's usual constants: how soon repeats of a word stop counting, and how much a long text is marked down.
_K1, _B = 1.2, 0.75
_MOST_REPEATS = 2**15 - 1


@dataclass(frozen=True)
class Entry:
    """What the index keeps of one mail."""

    id: int
    exchange: int
    fingerprint: int
    message_id: bytes | None
    at: datetime
    terms: Counter[int]
    """A term that stands for a person or a company has a count of 0, so that it adds nothing to the length."""
    signs: str | None
    vector: bytes | None


@dataclass(frozen=True)
class Match:
    exchange: int
    at: datetime
    score: float = 0
    closeness: int = 0
    """1 if it is with the company that was asked about, and 2 if it is with the very person."""


async def add(sql: Sql, index: Index, tried: Sequence[int], bulk: Sequence[int], entries: Sequence[Entry]) -> None:
    """Takes the mails `tried` off the waiting list, and adds `entries`. A second copy of a mail adds no terms."""
    rows = await sql.fetch(
        """SELECT *, ARRAY(SELECT fingerprint FROM index_mails WHERE exchange = key AND index_id = $1) AS counted
           FROM index_exchanges WHERE index_id = $1 AND key = ANY($2)""",
        *(index.id, [each.exchange for each in entries]),
    )
    terms = {row["key"]: Counter(dict(zip(row["terms"], row["counts"], strict=True))) for row in rows}
    latest = {row["key"]: row["at"] for row in rows}
    counted = {fingerprint for row in rows for fingerprint in row["counted"]}
    newly_in, words = Counter[int](), 0
    for entry in entries:
        if entry.fingerprint not in counted:
            counted.add(entry.fingerprint)
            so_far = terms.setdefault(entry.exchange, Counter())
            newly_in.update(entry.terms.keys() - so_far.keys())
            so_far.update(entry.terms)
            words += entry.terms.total()
            latest[entry.exchange] = max(entry.at, latest.get(entry.exchange, entry.at))
    changed = [
        {"key": key, "at": latest[key].isoformat(), "words": each.total(), "terms": [*each], "counts": _small(each)}
        for key, each in terms.items()
    ]
    mails = [(e.id, e.exchange, e.fingerprint, e.message_id, e.signs, e.vector) for e in entries]
    await sql.execute(
        """WITH exchanges AS (
               INSERT INTO index_exchanges SELECT $1, * FROM json_to_recordset($2)
                   AS given(key bigint, at timestamptz, words int, terms int[], counts smallint[])
               ON CONFLICT (index_id, key) DO UPDATE
               SET at = excluded.at, words = excluded.words, terms = excluded.terms, counts = excluded.counts),
           terms AS (
               INSERT INTO index_terms AS t SELECT $1, * FROM unnest($3::int[], $4::int[])
               ON CONFLICT (index_id, term) DO UPDATE SET exchanges = t.exchanges + excluded.exchanges)
           UPDATE index_mails m SET waiting = false, exchange = coalesce(e.exchange, m.exchange),
               fingerprint = coalesce(e.fingerprint, m.fingerprint, CASE WHEN m.id = ANY($12) THEN 0 END),
               message_id = coalesce(e.message_id, m.message_id), signs = e.signs::varbit, vector = e.vector
           FROM unnest($5::bigint[]) AS tried(id)
           LEFT JOIN unnest($6::bigint[], $7::bigint[], $8::bigint[], $9::bytea[], $10::text[], $11::bytea[])
               AS e(id, exchange, fingerprint, message_id, signs, vector) USING (id)
           WHERE m.id = tried.id AND m.index_id = $1""",
        *(index.id, changed, [*newly_in], [*newly_in.values()], tried),
        *([mail[column] for mail in mails] for column in range(6)),
        bulk,
    )
    # Last, because intake waits for this row.
    await _count(sql, index, len(terms) - len(rows), words)


async def remove(sql: Sql, index: Index, keys: Sequence[int]) -> None:
    gone = await sql.fetchrow(
        """WITH gone AS (DELETE FROM index_exchanges WHERE index_id = $1 AND key = ANY($2) RETURNING words, terms),
           terms AS (
               UPDATE index_terms t SET exchanges = exchanges - fewer
               FROM (SELECT term, count(*) AS fewer FROM gone, unnest(terms) term GROUP BY term) each
               WHERE t.index_id = $1 AND t.term = each.term)
           SELECT count(*) AS exchanges, coalesce(sum(words), 0) AS words FROM gone""",
        *(index.id, keys),
    )
    await sql.execute("DELETE FROM index_terms WHERE index_id = $1 AND exchanges = 0", index.id)
    await _count(sql, index, -gone["exchanges"], -gone["words"])


async def having(sql: Sql, index: Index, terms: Sequence[int]) -> dict[int, int]:
    """How many exchanges have each of these terms. A term that none has is left out."""
    query = "SELECT term, exchanges FROM index_terms WHERE index_id = $1 AND term = ANY($2)"
    return dict(await sql.fetch(query, index.id, terms))


async def best(
    sql: Sql, index: Index, weights: Mapping[int, float], circle: Mapping[int, int], before: datetime | None, limit: int
) -> list[Match]:
    """The `limit` best exchanges by BM25, and as many that are with a person or their company.

    `weights` has each term's weight, and `circle` the closeness that a person's or a company's term stands for.
    """
    terms = [*weights, *circle]
    rows = await sql.fetch(
        f"""WITH scored AS MATERIALIZED (
                SELECT key AS exchange, max(at) AS at, max(closeness) AS closeness,
                       sum(weight * count * {_K1 + 1} / (count + {_K1} * ({1 - _B} + {_B} * words / $5::float8)))
                           AS score
                FROM unnest($2::int[], $3::float8[], $4::int[]) AS asked(term, weight, closeness),
                -- OFFSET 0 and the `+ 0` leave the planner only the index on terms, whatever its statistics say.
                LATERAL (SELECT key, at, words::float8, counts[array_position(terms, term)]::float8 AS count
                         FROM index_exchanges WHERE terms @> ARRAY[term] AND index_id + 0 = $1
                         AND at < coalesce($6::timestamptz, 'infinity') OFFSET 0) found
                GROUP BY key)
            (SELECT * FROM scored ORDER BY score DESC, at DESC LIMIT $7)
            UNION (SELECT * FROM scored WHERE closeness > 0 ORDER BY score DESC, at DESC LIMIT $7)""",
        *(index.id, terms, [weights.get(term, 0) for term in terms], [circle.get(term, 0) for term in terms]),
        *(max(index.words / max(index.exchanges, 1), 1), before, limit),
    )
    return [Match(**row) for row in rows]


async def nearest(
    sql: Sql, index: Index, signs: str, also: Sequence[int], before: datetime | None, limit: int
) -> list[tuple[Match, bytes]]:
    """The vectors of the `limit` mails whose signs are nearest, and of the mails in the exchanges `also`."""
    rows = await sql.fetch(
        """SELECT exchange, at, vector FROM (
               (SELECT exchange, vector FROM index_mails WHERE index_id = $1 AND length(signs) = length($2::text)
                ORDER BY bit_count(signs # (SELECT $2::text::varbit)) LIMIT $5)
               UNION SELECT exchange, vector FROM index_mails
                     WHERE exchange = ANY($3) AND index_id = $1 AND length(signs) = length($2::text)) m
           JOIN index_exchanges ON (index_id, key) = ($1, exchange) WHERE at < coalesce($4::timestamptz, 'infinity')""",
        *(index.id, signs, also, before, limit),
    )
    return [(Match(row["exchange"], row["at"]), row["vector"]) for row in rows]


async def mails_in(sql: Sql, index: Index, keys: Sequence[int]) -> list[IndexedMail]:
    """The mails of these exchanges, each once however many copies the mailbox has."""
    rows = await sql.fetch(
        f"""SELECT DISTINCT ON (fingerprint) {MAIL} FROM index_mails WHERE exchange = ANY($2) AND index_id = $1
            ORDER BY fingerprint, id DESC""",
        *(index.id, keys),
    )
    return sorted((IndexedMail(**row) for row in rows), key=lambda each: each.id)


async def of_mail(sql: Sql, index: Index, id: int, before: datetime | None) -> int | None:
    """The exchange that the mail with this id is in."""
    key: int | None = await sql.fetchval(
        """SELECT key FROM index_mails m JOIN index_exchanges e ON (e.index_id, key) = (m.index_id, exchange)
           WHERE m.index_id = $1 AND id = $2 AND at < coalesce($3::timestamptz, 'infinity')""",
        *(index.id, id, before),
    )
    return key


async def _count(sql: Sql, index: Index, exchanges: int, words: int) -> None:
    query = "UPDATE indexes SET exchanges = exchanges + $2, words = words + $3 WHERE id = $1"
    await sql.execute(query, index.id, exchanges, words)


def _small(terms: Counter[int]) -> list[int]:
    return [min(count, _MOST_REPEATS) for count in terms.values()]
