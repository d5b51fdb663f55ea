"""The index of 20,000 made-up mails: its size, and its speed beside Postgres's own ranking. A part of `make bench`."""

import itertools
import random
import string
import time
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

from agent.mail.message import Address, Mail
from agent.past.likely import likely_exchanges
from agent.past.search import Past
from agent.past.terms import Topic
from bot.mailboxes.connect import Login, connect_mailbox
from bot.past.index import step
from tests.bench.rig import ms, rig

MAILS, WORDS, VOCABULARY, SEARCHES = 20_000, 163, 50_000, 50
# The commonest words are real ones, so that Postgres can drop them as it would in real mail.
STOP_WORDS = """the to and of a in you is that for it i on we be this with have are will as your at can not if or our by
    from do an me so was all but my would about there what when they any"""
TABLES = ("indexes", "index_mails", "index_exchanges", "index_terms")
# Postgres's ranking has no notion of a telling word, so it is asked for any of the mail's words.
TS_RANK = """SELECT id FROM texts, CAST(replace(plainto_tsquery('english', $1)::text, '&', '|') AS tsquery) query
             WHERE words @@ query ORDER BY ts_rank(words, query, 1) DESC LIMIT 50"""


def writer(chance):
    """Gives text whose words follow Zipf's law."""
    made_up = ("".join(chance.choices(string.ascii_lowercase, k=chance.randint(4, 9))) for _ in range(VOCABULARY))
    words = [*STOP_WORDS.split(), *made_up]
    weights = [*itertools.accumulate(1 / rank for rank in range(1, len(words) + 1))]
    return lambda count: " ".join(chance.choices(words, cum_weights=weights, k=count))


async def timed(work):
    started = time.perf_counter()
    assert await work
    return time.perf_counter() - started


async def a_large_index():
    chance, now = random.Random(0), datetime.now(UTC)
    write, people = writer(chance), [f"person{n}@firm{n % 300}.example" for n in range(1500)]
    texts = [(write(5), write(WORDS)) for _ in range(MAILS)]
    async with rig() as world:
        (inbox := world.folder / "inbox").mkdir()
        for number, (subject, body) in enumerate(texts):
            (inbox / f"{number}.eml").write_text(
                f"From: {chance.choice(people)}\nTo: robin@acme.example\nSubject: {subject}\n"
                f"Message-ID: <{chance.getrandbits(128):x}@mail.example>\n"
                f"Date: {format_datetime(now - timedelta(minutes=50 * number))}\n\n{body}\n"
            )
        services, robin = await world.start(work=False), world.person("Robin Hale")
        login = Login("folder", robin.address, {"path": str(inbox), "outbox": str(world.folder / "sent")}, {})
        mailbox, started = await connect_mailbox(services, login, owner=robin.id), time.perf_counter()
        while await step(services, mailbox.id) is not None:
            pass
        filling = time.perf_counter() - started
        size = await world.sql.fetchval("SELECT sum(pg_total_relation_size(t)) FROM unnest($1::text[]) t", TABLES)

        await world.sql.execute("CREATE TABLE texts (id serial, words tsvector)")
        rows = [f"{subject} {body}" for subject, body in texts]
        await world.sql.execute("INSERT INTO texts (words) SELECT to_tsvector('english', unnest($1::text[]))", rows)
        await world.sql.execute("CREATE INDEX ON texts USING gin (words); ANALYZE")
        past, ranking, ours, theirs = await Past.of(services.db, services.accounts, mailbox, None), [], [], []
        assert past.index.exchanges == MAILS
        for _ in range(SEARCHES):
            topic, sender = Topic(write(5), write(WORDS)), Address(name=write(2), address=chance.choice(people))
            ours.append(await timed(likely_exchanges(past, topic, [sender.address], [Mail(sender=sender)])))
            ranking.append(await timed(past.rank(topic, [sender.address])))
            theirs.append(await timed(world.sql.fetch(TS_RANK, str(topic))))
        await world.stop()
    found = {"ranking_p50_ms": ms(ranking), "sources_p50_ms": ms(ours), "ts_rank_p50_ms": ms(theirs)}
    found["ratio"] = round(ms(ours) / ms(theirs), 3)
    return {"index": {**found, "mb": round(float(size) / 1e6, 1), "mails_a_second": round(MAILS / filling)}}
