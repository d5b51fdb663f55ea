"""What memories and corrections are ranked by: their stemmed words, and their vectors. Neither needs an extension."""

from array import array
from collections.abc import Sequence
from typing import Literal

from store.database import Sql

Table = Literal["memories", "corrections"]

_TEXT: dict[Table, str] = {"memories": "title || ' ' || text", "corrections": "about"}


async def shared_words(sql: Sql, table: Table, ids: list[int], topic: str) -> dict[int, list[str]]:
    """For each row, the stems that it has in common with the topic."""
    rows = await sql.fetch(
        f"""WITH topic AS MATERIALIZED (SELECT tsvector_to_array(to_tsvector('english', $2)) AS stems)
            SELECT id, ARRAY(SELECT word FROM unnest(words) word WHERE word = ANY(stems)) AS shared
            FROM {table}, topic WHERE id = ANY($1)""",
        *(ids, topic),
    )
    return {row["id"]: row["shared"] for row in rows}


async def vectors(sql: Sql, table: Table, ids: list[int], model: str) -> dict[int, Sequence[float]]:
    rows = await sql.fetch(f"SELECT id, vector FROM {table} WHERE id = ANY($1) AND vector_model = $2", ids, model)
    return {row["id"]: array("f", row["vector"]) for row in rows}


async def texts(sql: Sql, table: Table, ids: list[int]) -> dict[int, str]:
    rows = await sql.fetch(f"SELECT id, {_TEXT[table]} AS text FROM {table} WHERE id = ANY($1)", ids)
    return {row["id"]: row["text"] for row in rows}


async def keep_vector(sql: Sql, table: Table, id: int, text: str, model: str, vector: Sequence[float]) -> None:
    """Stores a row's vector, unless its text has changed since it was read."""
    await sql.execute(
        f"UPDATE {table} SET vector = $3, vector_model = $4 WHERE id = $1 AND {_TEXT[table]} = $2",
        *(id, text, array("f", vector).tobytes(), model),
    )
