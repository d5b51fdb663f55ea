"""Reminders and nudges: they fire when nobody has answered, and only then."""

import pytest

from agent.follow_ups.timers import CannotFollowUp
from agent.mail.reader import read_mail
from bot.mail.inbox_check import retire_gone
from bot.playground.offline import server as offline
from store import follow_ups, threads
from tests.support.follow_ups import asks_for, home_shows, last_approval, time_passes
from tests.support.mail_servers import parse
from tests.support.mails import mail
from tests.support.model import drafts, text_of, triages

NUDGE = "Hi Ben,\n\nAny news on the plan?\n\nRobin"


async def writes_to_ben(robin, **headers):
    raw = mail(
        "Can you send the figures?",
        sender=f"Robin Hale <{robin.address}>",
        to="Ben Okafor <ben@partner.example>",
        **headers,
    )
    await robin.receives(raw, "Sent")
    return raw


async def waiting(person):
    return await follow_ups.waiting(person.world.db, person.mailbox.team_id, person.id)


async def test_a_reminder_outlives_a_restart_and_only_a_real_answer_cancels_it(robin, world):
    world.model.usual["Triage"] = triages("ignore")
    asked = await writes_to_ben(robin, cc="cleo@partner.example")
    other = await writes_to_ben(robin, subject="The lease")
    await asks_for(robin, "remind", mail=read_mail(asked), note="chase the <!channel> figures")
    await asks_for(robin, "remind", mail=read_mail(other))
    await robin.receives(mail("I am away.", subject="Re: The plan", answering=asked, auto_submitted="auto-replied"))
    await robin.receives(mail("Over to Ben.", sender="cleo@partner.example", answering=asked))
    await robin.receives(mail("Lunch?", subject="Lunch"))
    await robin.receives(mail("Signed.", subject="RE: The lease"))
    assert len(await waiting(robin)) == 1
    await world.restart()
    await world.start()

    await time_passes(world, days=1)
    assert robin.sees() == []
    await time_passes(world, days=1)

    [reminder] = robin.sees()
    assert "No answer from Ben Okafor to “The plan”\nchase the <!channel> figures" in reminder.text
    assert reminder.buttons == ["Draft a nudge", "Remind me again"]

    await robin.clicks(reminder, "Remind me again")
    assert await robin.submits({"When": "+3"}) == {}
    assert reminder.buttons == []
    await time_passes(world, hours=3, seconds=1)
    again = robin.sees()[1]
    await robin.clicks(again, "Draft a nudge", times=2)
    [_, _, card] = robin.sees()
    assert "Approve" in card.buttons


async def test_a_nudge_is_an_ordinary_draft_that_follows_the_mail_sent_from_a_card(robin, world):
    original = mail(cc="cleo@partner.example")
    card = await robin.receives(original)
    await asks_for(robin, "nudge", approval_id=await last_approval(world), note="mention the audit")
    await robin.clicks(card, "Approve")
    await robin.runs("/memory add I am away in August")
    with_a_stranger = drafts(NUDGE, to=["someone@else.example", "ben@partner.example"])
    world.model.will("tools", with_a_stranger, drafts(NUDGE, cc=["cleo@partner.example"]))
    await time_passes(world, days=2)

    nudge = robin.sees()[-1]
    for shown in (NUDGE, "no answer has come from Ben Okafor", "someone@else.example (new to this conversation)"):
        assert shown in nudge.text
    assert "asks for replies to go to" not in nudge.text
    for told in ("mention the audit", "I am away in August"):
        assert told in text_of(world.model.asked("tools")[-1])
    assert len(world.smtp.sent) == 1

    await robin.says("Not that stranger", under=nudge)
    await robin.clicks(nudge, "Approve")
    first, second = world.smtp.sent
    assert (second.body, second.to) == (NUDGE, ["ben@partner.example", "cleo@partner.example"])
    assert second.message["References"].split() == [parse(original)["Message-ID"], first.message["Message-ID"]]


async def test_a_waiting_nudge_is_retired_by_the_answer_and_the_offline_model_can_write_one(robin, world):
    world.model.usual |= {"tools": offline.answer, "Triage": triages("ignore")}
    asked = await writes_to_ben(robin)
    await asks_for(robin, "nudge", mail=read_mail(asked))
    await time_passes(world, days=2)
    [nudge] = robin.sees()
    assert "Hi Ben,\n\nI wanted to follow up on “The plan”." in nudge.text
    await robin.says("add that it is urgent", under=nudge)
    assert "It is urgent." in nudge.text

    await robin.receives(mail("Here they are.", answering=asked))
    assert "They answered, so this nudge was not sent" in nudge.text
    assert (nudge.buttons, world.smtp.sent) == ([], [])

    other = await writes_to_ben(robin, subject="The lease")
    await asks_for(robin, "nudge", mail=read_mail(other))
    await time_passes(world, days=2)
    await retire_gone(world.services, robin.mailbox.id)
    await world.settle()
    assert "Approve" in robin.sees()[1].buttons
    await writes_to_ben(robin, subject="Re: The lease", answering=other)
    await retire_gone(world.services, robin.mailbox.id)
    await world.settle()
    assert "Answered outside this card" in robin.sees()[1].text


async def test_an_answer_that_was_filed_away_unseen_still_counts(robin, world):
    asked = await writes_to_ben(robin)
    await asks_for(robin, "nudge", mail=read_mail(asked))
    robin.imap.client.create_folder("Archive")
    robin.imap.add(mail("Here they are.", answering=asked), "Archive")
    await time_passes(world, days=2)
    assert (robin.sees(), await waiting(robin), world.model.requests) == ([], [], [])


async def test_a_reminder_about_a_draft_follows_what_becomes_of_it(robin, world):
    sent = await robin.receives()
    await robin.clicks(sent, "Approve")
    await asks_for(robin, "remind", approval_id=await last_approval(world))

    rejected = await robin.receives(mail(subject="The lease"))
    await asks_for(robin, "remind", approval_id=await last_approval(world))
    await robin.clicks(rejected, "Reject")
    await robin.submits()
    with pytest.raises(CannotFollowUp, match="never sent"):
        await asks_for(robin, "remind", approval_id=await last_approval(world))

    await robin.receives(mail(subject="The party"))
    await asks_for(robin, "nudge", approval_id=await last_approval(world), days=3)

    await time_passes(world, days=2)
    [reminder] = robin.sees()[3:]
    assert "No answer from Ben Okafor to “Re: The plan”" in reminder.text
    await time_passes(world, days=1)
    [unsent] = robin.sees()[4:]
    assert "Your draft was not sent" in unsent.text


async def test_a_reminder_set_before_its_draft_exists_waits_for_that_mail(robin, world):
    world.model.will("Triage", triages("notify"))
    card = await robin.receives()
    thread = await threads.get(world.db, robin.mailbox.team_id, await world.db.fetchval("SELECT max(id) FROM threads"))
    await asks_for(robin, "remind", thread=thread, next_draft=True)
    await robin.says("Ask for the figures", under=card)
    await robin.clicks(card, "Approve")
    assert [each.awaited for each in await waiting(robin)] == [["ben@partner.example"]]
    await robin.receives(mail("Here.", answering=world.smtp.sent[0].raw))
    assert await waiting(robin) == []


async def test_timers_can_be_moved_and_cancelled_and_bad_ones_are_refused(robin, world):
    world.model.usual["Triage"] = triages("ignore")
    asked = await writes_to_ben(robin)
    await asks_for(robin, "remind", mail=read_mail(asked), days=1)
    await asks_for(robin, "remind", mail=read_mail(asked), days=3)
    await asks_for(robin, "remind", note="Water the plants", days=4)
    await time_passes(world, days=2)
    assert robin.sees() == []

    home = await robin.opens_home()
    assert "Remind you if ben@partner.example has not answered “The plan”" in home.text
    await world.person("Sam Ito").clicks(home, "Cancel")
    assert len(await waiting(robin)) == 2
    await robin.clicks(home, "Cancel")
    assert "The plan" not in (await home_shows(robin, "Water the plants")).text
    await time_passes(world, days=2)
    [plain] = robin.sees()
    assert ("Water the plants" in plain.text, plain.buttons) == (True, ["Remind me again"])

    await robin.receives(mail("Here.", answering=asked))
    for words, kind, about in [
        ("already answered", "remind", {"mail": read_mail(asked)}),
        ("has passed", "remind", {"note": "x", "days": -1}),
        ("two years", "remind", {"note": "x", "days": 9000}),
        ("follows a mail", "nudge", {"who": ["ben@partner.example"]}),
        ("not a mail address", "remind", {"who": ["Ben"]}),
        ("no such draft", "remind", {"approval_id": 99}),
    ]:
        with pytest.raises(CannotFollowUp, match=words):
            await asks_for(robin, kind, **about)
    assert await waiting(robin) == []


async def test_a_mailbox_that_cannot_be_read_delays_a_reminder_but_does_not_lose_it(robin, world):
    await asks_for(robin, "remind", who=["ben@partner.example"])
    wrong = world.services.vault.seal({"password": "wrong"})
    await world.db.execute("UPDATE mailboxes SET secret = $1, revision = revision + 1", wrong)
    await time_passes(world, days=2)
    assert len(await waiting(robin)) == 1
    await time_passes(world, minutes=16)
    [reminder] = [each for each in robin.sees() if "No mail from ben@partner.example" in each.text]
    assert "an answer may have come" in reminder.text


async def test_a_reminder_that_is_cancelled_no_longer_promises_a_next_one(robin, world):
    await asks_for(robin, "remind", note="Water the plants")
    await time_passes(world, days=2)
    [reminder] = robin.sees()
    stale = reminder.frozen()
    await robin.clicks(reminder, "Remind me again")
    await robin.submits()
    assert "Next reminder" in reminder.text

    await robin.clicks(await robin.opens_home(), "Cancel")
    assert reminder.text == "⏰ Water the plants\nCancelled, so it will not come again."
    await robin.clicks(stale, "Remind me again")
    assert "has ended" in (await robin.submits())["When"]
