"""Brings an index into step with its mailbox, a little at a time. A step is one transaction, safe to repeat."""

import asyncio
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import repeat

from agent.connectors.account import MailAccount
from agent.mail.draft import Identity
from agent.mail.message import Mail
from agent.memory.embeddings import Embedder
from agent.memory.scopes import circle_of
from agent.past import vectors
from agent.past.key import Key
from agent.past.terms import Topic, terms_of
from store import exchanges, indexes
from store.database import Database
from store.exchanges import Entry
from store.indexes import Index, IndexedMail

_MOST_PEOPLE = 20


@dataclass(frozen=True)
class Filler:
    """Use it only while holding the index's lock."""

    db: Database
    account: MailAccount
    me: Identity
    index: Index
    key: Key
    embedder: Embedder | None

    @property
    def embedder_name(self) -> str | None:
        return self.embedder.name if self.embedder else None

    async def compare(self, since: datetime) -> None:
        """Lists the mailbox. What the index lacks will be read, and what is deleted or too old is taken out."""
        # Read before the listing, so that a mail which arrives meanwhile does not seem to be gone.
        known = await indexes.refs(self.db, self.index)
        refs = await self.account.listing(since)
        present = await asyncio.to_thread(lambda: [self.key.seal(ref) for ref in reversed(refs)])
        async with self.db.transaction() as sql:
            broken = await indexes.unlist(sql, self.index, [*known.difference(present)])
            new = [ref for ref in present if ref not in known]
            await indexes.listed(sql, self.index, new, self.embedder_name)
            if broken:
                await exchanges.remove(sql, self.index, broken)

    async def read(self, waiting: Sequence[IndexedMail], *, in_bulk: bool) -> None:
        ids = {self.key.open(each.ref): each.id for each in waiting}
        found = await (self.account.skim([*ids]) if in_bulk else self.account.read(dict.fromkeys(ids)))
        mails = {ids[ref]: each.mail for ref, each in found.items() if not each.mail.automated}
        bulk = [ids[ref] for ref, each in found.items() if each.mail.automated]
        topics = await asyncio.to_thread(lambda: [Topic.of(mail) for mail in mails.values()])
        embedded = await vectors.embed(self.embedder, topics) if self.embedder and topics else None
        entries = map(self._entry, mails, mails.values(), topics, embedded or repeat(None))
        made = await asyncio.to_thread(lambda: [*entries])
        async with self.db.transaction() as sql:
            await exchanges.add(sql, self.index, [*ids.values()], bulk, made)

    def _entry(self, id: int, mail: Mail, topic: Topic, vector: vectors.Vector | None) -> Entry:
        key, others = self.key, [each for each in mail.participants if not self.me.owns(each.address)][:_MOST_PEOPLE]
        words = topic.terms + Counter({term for person in others[:3] for term in terms_of(person.name[:100])})
        circles = {key.circle(each): 0 for person in others for each in (person.address, circle_of(person.address))}
        answered = mail.parents[-1] if mail.parents and self.me.wrote(mail) else None
        return Entry(
            id=id,
            exchange=key.name(answered or mail.message_id or mail.fingerprint),
            fingerprint=key.name(mail.fingerprint),
            message_id=key.seal(mail.message_id) if mail.message_id else None,
            at=time_of(mail),
            terms=Counter(circles | {key.term(word): count for word, count in words.items()}),
            signs=vector.signs if vector else None,
            vector=vector.numbers if vector else None,
        )


def time_of(mail: Mail) -> datetime:
    """When the mail was written. A date that is missing, absurd or in the future counts as now."""
    now = datetime.now(UTC)
    if not mail.date or not 1970 < mail.date.year <= now.year + 1:
        return now
    # In UTC, because Postgres refuses an offset such as +1900.
    return min(mail.date.replace(tzinfo=mail.date.tzinfo or UTC).astimezone(UTC), now)
