"""Finds past exchanges in one mailbox. The index ranks them, and their text comes from the mailbox itself."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from typing import Self

from agent.connectors.account import Found, MailAccount
from agent.connectors.providers import Accounts
from agent.mail.message import Mail
from agent.memory.embeddings import LOCAL_MODEL, Embedder
from agent.memory.language import language_of
from agent.memory.scopes import circle_of
from agent.past import vectors
from agent.past.fill import time_of
from agent.past.key import Key
from agent.past.terms import Topic
from store import exchanges, indexes
from store.database import Sql
from store.exchanges import Match
from store.indexes import Index
from store.mailboxes import Mailbox

_TERMS, _FEW_TERMS, _LARGE = 20, 12, 100_000
# A term that is in more than this many exchanges, and in over a quarter of all, costs much time and tells little.
_COMMON = 1000
_BY_WORDS, _BY_MEANING = 50, 100
_MEANING = 0.7
# Of two exchanges that match about as well, the newer one wins: it has the current price.
_FOR_BEING_NEW, _HALF_AS_NEW = 0.1, timedelta(days=120)
_MAILS_AN_EXCHANGE = 4


@dataclass(frozen=True)
class Exchange:
    """A mail together with the owner's replies to it, oldest first."""

    id: int
    mails: list[Found]

    @property
    def at(self) -> datetime:
        return time_of(self.mails[-1].mail)


@dataclass(frozen=True)
class Past:
    db: Sql
    account: MailAccount
    index: Index
    key: Key
    embedder: Embedder | None
    before: datetime | None = None
    """Hides every exchange that has a mail from this moment or later."""

    @classmethod
    async def of(cls, db: Sql, accounts: Accounts, mailbox: Mailbox, embedder: Embedder | None) -> Self | None:
        """None if the mailbox has no index."""
        if mailbox.indexing == "off" or not (index := await indexes.get(db, mailbox.id)):
            return None
        embedder = vectors.allowed(embedder, mailbox) if embedder and embedder.name == index.embedder else None
        return cls(db, await accounts.of(mailbox), index, Key(accounts.vault, index), embedder)

    async def rank(self, topic: Topic, people: Sequence[str] = ()) -> list[Match]:
        """The exchanges that match the topic or are with these people's companies, the best match first."""
        most = _TERMS if self.index.exchanges < _LARGE else _FEW_TERMS
        return self._ordered(await self._with_meaning(topic, await self._by_words(topic, people, most)))

    async def rank_quickly(self, topic: Topic, people: Sequence[str] = ()) -> list[Match]:
        """Like `rank`, but only by the topic's few most telling words, which is far quicker."""
        return self._ordered(await self._by_words(topic, people, _FEW_TERMS))

    async def fetch(self, keys: Sequence[int], *, without: Collection[Mail] = ()) -> dict[int, Exchange]:
        """These exchanges, by key and in this order, as the mailbox has them now. Raises `ConnectorError`."""
        if not keys:
            return {}
        unwanted = {self.key.name(mail.fingerprint) for mail in without}
        rows = [e for e in await exchanges.mails_in(self.db, self.index, keys) if e.fingerprint not in unwanted]
        members = {key: [each for each in rows if each.exchange == key][-_MAILS_AN_EXCHANGE:] for key in keys}
        refs = {each: self.key.open(each.ref) for some in members.values() for each in some}
        wanted = {ref: self.key.open(each.message_id) if each.message_id else None for each, ref in refs.items()}
        found = await self.account.read(wanted) if wanted else {}
        return {
            key: Exchange(some[0].id, sorted(mails, key=lambda each: (time_of(each.mail), len(each.mail.parents))))
            for key, some in members.items()
            if (mails := [found[refs[each]] for each in some if refs[each] in found])
        }

    async def exchange(self, id: int) -> Exchange | None:
        key = await exchanges.of_mail(self.db, self.index, id, self.before)
        return None if key is None else (await self.fetch([key])).get(key)

    def key_of(self, mail: Mail) -> int:
        """The key of the exchange that this mail starts."""
        return self.key.name(mail.message_id or mail.fingerprint)

    def _ordered(self, found: list[Match]) -> list[Match]:
        now = self.before or datetime.now(UTC)

        def order(match: Match) -> tuple[float, datetime]:
            return match.score * (1 + _FOR_BEING_NEW * 0.5 ** ((now - match.at) / _HALF_AS_NEW)), match.at

        return sorted(found, key=order, reverse=True)

    async def _by_words(self, topic: Topic, people: Sequence[str], most: int) -> list[Match]:
        """Scored from 0 to 1."""
        if not self.index.exchanges:
            return []
        circle = {self.key.circle(circle_of(each)): 1 for each in people} | {self.key.circle(p): 2 for p in people}
        weights = await self._weights(topic, most)
        found = await exchanges.best(self.db, self.index, weights, circle, self.before, _BY_WORDS)
        best = max((each.score for each in found), default=0) or 1
        return [replace(each, score=each.score / best) for each in found]

    async def _weights(self, topic: Topic, most: int) -> dict[int, float]:
        """The topic's most telling terms, each weighted by its count and its rarity."""
        total = self.index.exchanges
        counts = {self.key.term(word): count for word, count in topic.terms.items()}
        # A mail that was added a moment ago can make a term's count higher than the total.
        weights = {
            term: counts[term] * math.log(1 + (max(total - having, 0) + 0.5) / (having + 0.5))
            for term, having in (await exchanges.having(self.db, self.index, [*counts])).items()
            if having <= max(_COMMON, total / 4)
        }
        return dict(sorted(weights.items(), key=lambda pair: -pair[1])[:most])

    async def _with_meaning(self, topic: Topic, by_words: list[Match]) -> list[Match]:
        # The local model knows only English, and would drown a good ranking by words.
        if not self.embedder or (self.embedder.name == LOCAL_MODEL and language_of(str(topic)) not in ("en", "")):
            return by_words
        if not (embedded := await vectors.embed(self.embedder, [topic])):
            return by_words
        [wanted], matches = embedded, {each.exchange: each for each in by_words}
        near: dict[int, float] = {}
        for match, vector in await exchanges.nearest(
            self.db, self.index, wanted.signs, [*matches], self.before, _BY_MEANING
        ):
            matches.setdefault(match.exchange, match)
            near[match.exchange] = max(wanted.cosine(vector), near.get(match.exchange, -1))
        least, most = min(near.values(), default=0), max(near.values(), default=0)

        def fused(match: Match) -> float:
            if match.exchange not in near:
                return match.score
            return _MEANING * (near[match.exchange] - least) / (most - least or 1) + (1 - _MEANING) * match.score

        return [replace(each, score=fused(each)) for each in matches.values()]
