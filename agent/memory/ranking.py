"""How relevant stored texts are to a topic: by embeddings if there are any, else by the words that they share."""

import asyncio
import logging
import math
import operator
from collections import Counter
from collections.abc import Sequence

from agent.memory.embeddings import Embedder
from agent.past.terms import terms_of
from store import relevance
from store.database import OUTAGES, Sql
from store.relevance import Table

log = logging.getLogger(__name__)

_TOPIC = 2000
_BATCH = 64


async def scores(sql: Sql, embedder: Embedder | None, table: Table, ids: list[int], topic: str) -> dict[int, float]:
    """Each id's relevance to the topic; higher is more relevant. Scores from different calls cannot be compared."""
    topic = topic[:_TOPIC].replace("\0", "").encode(errors="replace").decode()
    found: dict[int, float] = {}
    if embedder and topic.strip():
        try:
            found = await _by_meaning(sql, embedder, table, ids, topic)
        except OUTAGES:
            raise
        except Exception as error:
            # Whether a download, a library or a server failed, fall back to words so that the draft is not held up.
            log.warning("Embedding with %s failed (%s); ranking by words", embedder.name, type(error).__name__)
    return dict.fromkeys(ids, 0.0) | (found or await _by_words(sql, table, ids, topic))


async def _by_words(sql: Sql, table: Table, ids: list[int], topic: str) -> dict[int, float]:
    shared = await relevance.shared_words(sql, table, ids, topic)
    # Postgres knows English stems, and takes a whole Chinese or Japanese sentence for one word.
    if foreign := {term for term in terms_of(topic) if not term.isascii()}:
        for id, text in (await relevance.texts(sql, table, ids)).items():
            found = [] if text.isascii() else await asyncio.to_thread(terms_of, text)
            shared[id] = [*{*shared.get(id, []), *foreign.intersection(found)}]
    # Rare words weigh more. Postgres's `ts_rank` would give the same weight to a word that every row has.
    rows_with = Counter(word for words in shared.values() for word in words)
    return {id: sum(math.log(1 + len(ids) / rows_with[word]) for word in words) for id, words in shared.items()}


async def _by_meaning(sql: Sql, embedder: Embedder, table: Table, ids: list[int], topic: str) -> dict[int, float]:
    vectors = await relevance.vectors(sql, table, ids, embedder.name)
    missing = [*(await relevance.texts(sql, table, [id for id in ids if id not in vectors])).items()]
    for start in range(0, len(missing), _BATCH):
        batch = missing[start : start + _BATCH]
        for (id, text), vector in zip(batch, await embedder.embed([text for _, text in batch]), strict=True):
            vectors[id] = _unit(vector)
            await relevance.keep_vector(sql, table, id, text, embedder.name, vectors[id])
    wanted = _unit((await embedder.embed([topic]))[0])
    return {id: sum(map(operator.mul, wanted, vector)) for id, vector in vectors.items()}


def _unit(vector: Sequence[float]) -> list[float]:
    length = math.hypot(*vector) or 1
    return [each / length for each in vector]
