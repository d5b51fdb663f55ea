"""Embeddings of past mail, in the small form that the index stores: a byte and a sign for each number."""

import logging
import math
import operator
from array import array
from collections.abc import Sequence
from dataclasses import dataclass

from agent.memory.embeddings import LOCAL_MODEL, Embedder
from agent.past.terms import Topic
from store.mailboxes import Mailbox

log = logging.getLogger(__name__)

_LONGEST_TEXT = 2000


@dataclass(frozen=True)
class Vector:
    numbers: bytes
    signs: str

    def cosine(self, other: bytes) -> float:
        ours, theirs = array("b", self.numbers), array("b", other)
        return float(sum(map(operator.mul, ours, theirs))) / (math.hypot(*ours) * math.hypot(*theirs) or 1)


def allowed(embedder: Embedder | None, mailbox: Mailbox) -> Embedder | None:
    """A model on this machine may read the whole mailbox. Any other needs the owner's consent."""
    return embedder if embedder and (embedder.name == LOCAL_MODEL or mailbox.indexing == "hosted") else None


async def embed(embedder: Embedder, topics: Sequence[Topic]) -> list[Vector] | None:
    """None if the model fails. Words alone then rank, so that neither a draft nor the index is held up."""
    try:
        # A hosted model refuses an empty text.
        embedded = await embedder.embed([str(topic)[:_LONGEST_TEXT] or "-" for topic in topics])
    except Exception as error:
        log.warning("Embedding with %s failed (%s); ranking by words", embedder.name, type(error).__name__)
        return None
    return [_small(each) for each in embedded]


def _small(vector: Sequence[float]) -> Vector:
    scale = 127 / (max(map(abs, vector)) or 1)
    numbers = array("b", (round(each * scale) for each in vector))
    return Vector(numbers.tobytes(), "".join("1" if each > 0 else "0" for each in vector))
