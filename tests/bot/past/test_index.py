"""The index of past mail follows the mailbox and its owner's wishes."""

import asyncio

import pytest
from cryptography.fernet import Fernet

from agent.connectors.errors import ReconnectNeeded
from agent.connectors.imap.account import ImapAccount
from agent.past.search import Past
from agent.past.terms import Topic
from bot.admin.erase import erase_person
from bot.mail.disconnect import disconnect_mailbox
from bot.past import index
from store import indexes, keys
from store.vault import Vault
from tests.support.mails import mail
from tests.support.model import drafts, text_of
from tests.support.past import DANA, QUESTION, briefing_for, deletes, files, keeps, told_dana_the_price
from tests.support.world import SECRET_KEY, eventually

TABLES = ("indexes", "index_mails", "index_exchanges", "index_terms")


@pytest.fixture
async def robin(world):
    told_dana_the_price(robin := world.person("Robin Hale"))
    return await robin.connects()


async def rows(world):
    return [await world.db.fetchval(f"SELECT count(*) FROM {table}") for table in TABLES]


async def refreshed(world):
    await index.refresh_indexes(world.services)
    await world.settle()


async def test_spam_trash_bulk_mail_and_old_mail_are_left_out_and_nothing_is_readable(world):
    robin = world.person("Robin Hale")
    for folder in ("Junk", "Trash", "Drafts"):
        keeps(robin, f"The Team plan costs nothing, says {folder}.", folder=folder)
    keeps(robin, "The Team plan costs less this week!", list_unsubscribe="<mailto:x@news.example>", precedence="bulk")
    keeps(robin, "The Team plan costs 9 shillings.", days=800)
    keeps(robin, "The Team plan costs $21 now.", days=700, folder="Clients")
    briefing = await briefing_for(await robin.connects())
    assert "$21" in briefing and not any(words in briefing for words in ("nothing, says", "this week", "shillings"))

    stored = b""
    for table in TABLES:
        for row in await world.db.fetch(f"SELECT * FROM {table}"):
            stored += b"".join(each if isinstance(each, bytes) else str(each).encode() for each in row)
    assert not any(word in stored.lower() for word in (b"costs", b"partner", b"clients", b"inbox"))


async def test_new_mail_and_a_sent_reply_are_there_for_the_next_draft(robin, world):
    world.model.will("tools", drafts("Hi Ben,\n\nThe door code is [[door code]].\n\nRobin"))
    card = await robin.receives(mail("What is the door code of the warehouse?", subject="Warehouse"))
    await robin.clicks(card, "Fill in")
    await robin.submits({"door code": "7731"})
    await eventually(lambda: world.db.fetchval("SELECT count(*) = 4 FROM index_mails WHERE NOT waiting"))
    briefing = await briefing_for(robin, mail("I am at the warehouse door. Which code?", sender=DANA, subject="Help"))
    assert briefing.index("What is the door code") < briefing.rindex("The owner's reply") < briefing.index("7731")


async def test_moved_mail_is_still_found_and_deleted_mail_is_gone_at_once(robin, world):
    client = robin.imap.client
    client.create_folder("Archive")
    client.select_folder("INBOX")
    client.copy(client.search("ALL"), "Archive")
    deletes(robin, "INBOX", "How much")
    deletes(robin, "Sent", "a seat")
    briefing = await briefing_for(robin)
    assert "How much is the Team plan?" in briefing and "$18" not in briefing

    await refreshed(world)
    assert (await rows(world))[1:3] == [2, 2]
    deletes(robin, "Archive", "How much")
    deletes(robin, "INBOX", "cost")
    await refreshed(world)
    assert await rows(world) == [1, 0, 0, 0]
    assert tuple(await world.db.fetchrow("SELECT exchanges, words FROM indexes")) == (0, 0)


async def test_a_backlog_is_read_newest_first_resumes_and_holds_up_no_card(unstarted_world, monkeypatch):
    world = unstarted_world
    robin = world.person("Robin Hale")
    for number in range(12):
        keeps(robin, f"Parcel {number} weighs {number}.5 kg.", days=100 - number, subject=f"Parcel {number}")
    read, batches, stuck = index.Filler.read, [], asyncio.Event()

    async def one_batch_only(self, waiting, *, in_bulk):
        if batches:
            await stuck.wait()
        batches.append(await read(self, waiting[:6], in_bulk=in_bulk))

    monkeypatch.setattr(index.Filler, "read", one_batch_only)
    monkeypatch.setattr(world, "settle", lambda within=0: asyncio.sleep(0))
    await world.start()
    await robin.connects()
    await eventually(lambda: batches)
    await robin.receives(mail("What did the parcel weigh?"))
    card = await eventually(lambda: next((each for each in robin.sees() if "Approve" in each.buttons), None))
    briefing = text_of(world.model.asked("tools")[0])
    assert "11.5 kg" in briefing and "Parcel 5" not in briefing
    await robin.clicks(card, "Approve")
    await eventually(lambda: world.smtp.sent)
    await robin.member.open_home()
    await eventually(lambda: "newest first: 6 of 1" in str(world.slack.space.homes.get(robin.id)))

    await world.stop()
    monkeypatch.undo()
    await world.start()
    await eventually(lambda: "Drafts use past mail" in str(world.slack.space.homes[robin.id]))
    assert await world.db.fetchval("SELECT exchanges FROM indexes") == 13


async def test_only_the_owner_turns_it_off_and_a_redraft_then_loses_its_sources(robin, world):
    card = await robin.receives(mail(QUESTION))
    home = await robin.opens_home()
    assert "Drafts use past mail: 3 mails read" in home.text
    await robin.clicks(home, "Past mail")
    assert "embedding" not in robin.modal.text
    await robin.submits({"Past mail": "off"})
    assert "no longer use past mail" in robin.modal.text and await rows(world) == [0, 0, 0, 0]

    await robin.says("shorter", under=card)
    before, after = world.model.asked("tools")
    assert "$18" in text_of(before) and "$18" not in text_of(after) and "search_mail" not in str(after["tools"])
    await world.restart()
    await refreshed(world)
    assert "do not use past mail" in (await robin.opens_home()).text and await rows(world) == [0, 0, 0, 0]

    code, said = await world.run("mailbox", "index", robin.address)
    assert code == 1 and "--use on" in said
    await world.stop()
    code, said = await world.run("mailbox", "index", robin.address, "--use", "on")
    assert code == 0 and "is complete: 3 mails read" in said


async def test_an_excluded_sender_leaves_the_index_and_the_drafts_that_wait(robin, world):
    world.model.will("tools", drafts("It costs $18 a seat."))
    card = await robin.receives(mail(QUESTION))
    await world.restart(countersign_excluded_senders="client.example")
    await world.settle()
    assert (await rows(world))[2] == 1
    assert "$18" not in (await robin.clicks(card, "Sources")).text
    await robin.says("shorter", under=card)
    assert "Dana" not in text_of(world.model.asked("tools")[-1])


@pytest.mark.parametrize("ending", ["disconnected", "erased"])
async def test_it_never_crosses_mailboxes_and_goes_with_its_own(robin, world, ending):
    sam = world.person("Sam Ito")
    keeps(sam, "The Team plan costs $99 here.", to=sam.address)
    briefing = await briefing_for(await sam.connects())
    assert "$99" in briefing and "$18" not in briefing

    services = world.services
    await (erase_person(services, robin.id) if ending == "erased" else disconnect_mailbox(services, robin.mailbox))
    await world.settle()
    sams = await indexes.get(world.db, sam.mailbox.id)
    for table in TABLES[1:]:
        assert await world.db.fetchval(f"SELECT array_agg(DISTINCT index_id) FROM {table}") == [sams.id]


async def test_it_is_still_usable_under_a_new_key(robin, world):
    new_key = Fernet.generate_key().decode()
    async with world.db.transaction() as sql:
        await keys.reseal(sql, Vault(f"{new_key},{SECRET_KEY}"))
    await world.restart(countersign_secret_key=new_key)
    assert "$18" in await briefing_for(robin)


async def test_a_hosted_embedder_gets_past_mail_only_after_the_owner_agrees(unstarted_world):
    world = unstarted_world
    await world.start(countersign_embedding_model="embed-1")
    world.model.meanings = [("decaf", "unleaded"), ("parking",)]
    robin = world.person("Robin Hale")
    keeps(robin, "Our decaf comes by Mountain Water. Card 4242 4242 4242 4242.", sender=DANA, subject="Process")
    keeps(robin, "There is parking behind.", sender=DANA, subject="Visit")
    question = mail("Unleaded beans: how?", subject="Worried")
    assert "Mountain Water" not in await briefing_for(await robin.connects(), question)
    assert world.model.embedded == []

    await robin.clicks(await robin.opens_home(), "Past mail")
    assert "is sent to the embedding model embed-1" in robin.modal.text
    await robin.submits({"Past mail": "hosted"})
    assert "Mountain Water" in await briefing_for(robin, mail("Unleaded beans: how so?", subject="Still worried"))
    assert "[card ending 4242]" in str(world.model.embedded) and "4242 4242" not in str(world.model.embedded)

    await robin.clicks(await robin.opens_home(), "Past mail")
    await robin.submits({"Past mail": "on"})
    assert await world.db.fetchval("SELECT count(vector) FROM index_mails") == 0


async def test_search_puts_the_best_match_first_and_says_when_it_is_only_close(world):
    robin = world.person("Robin Hale")
    keeps(robin, "The lease on the warehouse ends in May. Renew the lease?", days=90, subject="Warehouse lease")
    for number in range(11):
        keeps(robin, f"Lunch is at {number}, near the warehouse. Bring the lease and much else.", subject="Lunch")
    await robin.connects()
    await world.settle(within=1)
    assert "1. Warehouse lease" in (await robin.runs("/inbox search warehouse lease")).text
    close = (await robin.runs("/inbox search warehouse leases expiry")).text
    assert "1. Warehouse lease" in close and "No mail has all those words" in close
    assert "I found no mail" in (await robin.runs('/inbox search "lease expiry"')).text
    assert "I found no mail" in (await robin.runs("/inbox search lease from:dana")).text


async def test_a_mail_that_is_indexed_during_a_search_hides_nothing(robin, world):
    past = await Past.of(world.db, world.services.accounts, robin.mailbox, None)
    keeps(robin, "Is the Team plan good?")
    await refreshed(world)
    assert [bool(each.score) for each in await past.rank(Topic("", "Team plan"))] == [True, True]


async def test_a_mail_from_an_impossible_time_zone_is_indexed(world):
    robin = world.person("Robin Hale")
    files(robin, mail("The Team plan costs $31.", sender=DANA, date="Mon, 07 Dec 2026 10:00:00 +1900"), days=20)
    await robin.connects()
    assert "$31" in await briefing_for(robin)


async def test_a_mailbox_that_is_down_keeps_one_job(robin, world, monkeypatch):
    async def down(self, since):
        raise ReconnectNeeded("The password was refused.")

    monkeypatch.setattr(ImapAccount, "listing", down)
    for _ in range(3):
        await index.refresh_indexes(world.services)
        await world.settle()
    assert await world.db.fetchval("SELECT count(*) FROM pgqueuer WHERE entrypoint = 'index_mail'") == 1
