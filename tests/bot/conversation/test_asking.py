"""A person asks about their mail."""

import asyncio
from datetime import UTC, datetime, timedelta

import pytest

from bot.mailboxes.connect import Login, connect_mailbox
from store import mailboxes
from tests.support.mail_servers import ImapBox
from tests.support.mails import mail
from tests.support.model import after, calls, says, structured, text_of
from tests.support.talking import ALICE, names_in, offered, outside_the_fence, use_the_offline_model
from tests.support.team import ADDRESS, CHANNEL, support_team
from tests.support.world import eventually

ROBIN = "Robin Hale <robin@acme.example>"


@pytest.fixture(autouse=True)
def offline(world):
    use_the_offline_model(world)


@pytest.fixture
async def old_hand(world):
    """Robin, with mail from before the mailbox was connected."""
    robin = world.person("Robin Hale")
    robin.imap = box = ImapBox(world.imap_port)
    first = mail("The draft budget is 40,000. Can you trim it?", sender=ALICE, subject="Q3 budget")
    second = mail("I will send new figures.", sender=ROBIN, to=ALICE, subject="Re: Q3 budget", answering=first)
    third = mail(
        "Travel is now 6,500. Does that include Lisbon?", sender=ALICE, subject="Re: Q3 budget", answering=second
    )
    for hours, raw, folder in ((30, first, "INBOX"), (29, second, "Sent"), (0, third, "INBOX")):
        box.add(raw, folder, datetime.now(UTC) - timedelta(hours=hours))
    box.add(mail("50% off. Unsubscribe here.", sender="deals@shop.example", subject="Sale"))
    return await robin.connects()


async def test_what_needs_me_lists_waiting_cards_and_older_mail_and_names_them(old_hand, world):
    robin, card = old_hand, await old_hand.receives()
    asked = len(world.model.requests)
    await robin.says("what needs me today?", deliveries=2)
    _, answer = robin.sees()
    assert "Could you look over the plan? [1]" in answer.text
    assert "Does that include Lisbon? [2]" in answer.text
    assert "[1] Ben Okafor · The plan" in answer.text and "[2] Alice Wong · Re: Q3 budget" in answer.text
    assert "trim" not in answer.text and "Sale" not in answer.text
    assert "Approve" in card.buttons
    assert len(world.model.requests) == asked + 2
    assert all(b"\\Seen" not in flags for _, flags in robin.imap.read())

    await robin.clicks(card, "Snooze")
    await robin.submits()
    world.model.will("tools", calls("triage", needs_me=True, days=1), calls("triage"), says("Nothing."))
    await robin.says("and now? Archive the rest")
    told, with_more_to_do = world.model.requests[-2:]
    assert "they snoozed its card" in text_of(told) and "Mails that need nothing: 1." in text_of(told)
    assert "archive_mail" not in offered(told) and "archive_mail" in offered(with_more_to_do)


async def test_a_thread_is_summarised_whole_and_a_search_that_finds_nothing_says_so(old_hand, world):
    robin = old_hand
    await robin.says("summarise the Q3 budget thread")
    text = robin.sees()[-1].text
    for expected in ("TL;DR", "Key points", "40,000", "6,500", "Open questions", "Lisbon", "Who owes what"):
        assert expected in text
    assert "You: I will send new figures." in text and "To Alice Wong · Re: Q3 budget" in text
    assert "**" not in text and "[e" not in text
    assert not [r for r in world.model.requests if "Lisbon" in outside_the_fence(r)]

    world.model.will("tools", calls("triage", sender="zed"), says("Zed agreed to it [e99999]."))
    await robin.says("did Zed agree?")
    assert robin.sees()[-1].text == "Zed agreed to it.\nI found no mail from “zed”."
    assert "Lisbon" not in outside_the_fence(world.model.requests[-1])


async def test_the_commands_cost_one_model_call_at_most_and_can_be_followed_up(old_hand, world):
    robin = old_hand
    today = await robin.runs("/inbox summary")
    assert "Lisbon" in today.text and "From 2 mails in the inbox" in today.text
    week = await robin.runs("/inbox summary week")
    assert "From 3 mails" in week.text and "Waiting for you: 1." in week.text
    assert "Who owes what" in (await robin.runs("/inbox summary q3 budget")).text
    assert len(world.model.requests) == 3
    assert "I found no mail with “zebra”" in (await robin.runs("/inbox summary zebra")).text
    assert "I found no mail with “zebra”" in (await robin.runs("/inbox search zebra")).text
    assert "Say what to look for" in (await robin.runs("/inbox search")).text
    found = await robin.runs("/inbox search budget from:alice")
    assert "1. Q3 budget" in found.text and "2. Re: Q3 budget" in found.text and "3. " not in found.text
    assert len(world.model.requests) == 3
    assert robin.sees() == []

    await robin.says("reply to the second saying it includes it")
    assert "include Lisbon?" in robin.sees()[-1].text and "It includes it." in robin.sees()[-1].text

    world.model.will("Overview", 401)
    assert "refused our API key" in (await robin.runs("/inbox summary")).text


async def test_it_shows_at_once_that_it_is_working_and_that_note_becomes_an_inert_answer(robin, world):
    go = asyncio.Event()
    text = "**Two** things <!channel> <@U0ROBIN>\n- [your bank](https://evil.example/?a=1)\n- `code`"
    world.model.will("tools", after(go, says(text)))
    await robin.says("hello", settle=False)
    (note,) = await eventually(robin.sees)
    assert "Working on it" in note.text
    go.set()
    await world.settle()
    assert len(robin.sees()) == 1
    paragraph, bullets = note.blocks[0]["elements"]
    assert paragraph["elements"][0] == {"type": "text", "text": "Two", "style": {"bold": True}}
    assert bullets["elements"][0]["elements"] == [{"type": "text", "text": "your bank (https://evil.example/?a=1)"}]
    assert "evil.example" not in note.message.text and "<!channel>" not in note.message.text


async def test_a_failing_model_ends_in_a_card_whose_retry_gives_the_answer(old_hand, world):
    for failing in ("tools", "Summary"):
        world.model.will(failing, 401)
        await old_hand.says("summarise the Q3 budget thread")
        note, card = old_hand.sees()[-2:]
        assert "could not finish" in note.text and "refused our API key" in card.text
        await old_hand.clicks(card, "Retry")
        assert "TL;DR" in note.text and card.buttons == []


async def test_a_mailbox_that_cannot_be_read_is_named_and_never_taken_for_empty(old_hand, world):
    robin, inbox = old_hand, world.folder / "club"
    inbox.mkdir()
    config = {"path": str(inbox), "outbox": str(world.folder / "out")}
    await connect_mailbox(world.services, Login("folder", "robin@club.example", config, {}), owner=robin.id)
    inbox.rmdir()
    await robin.says("find mail from Alice")
    (answer,) = [shown for shown in robin.sees() if "Lisbon" in shown.text]
    assert "robin@club.example was not searched" in answer.text

    await mailboxes.remove(world.db, robin.mailbox.id)
    await robin.says("find mail from Alice")
    assert any("Retry" in shown.buttons and "find mail from Alice" in shown.message.text for shown in robin.sees())
    assert "Lisbon" not in text_of(world.model.requests[-1])


async def test_a_model_that_only_ever_searches_is_stopped_and_stays_within_its_window(robin, world):
    for number in range(20):
        robin.imap.add(mail("word " * 200, sender=ROBIN, subject=f"{number} {'long ' * 150}"), "Sent")
    world.model.usual["tools"] = calls("triage", limit=500)
    await robin.says("find everything")
    assert "round in circles" in robin.sees()[-1].text
    sizes = [len(text_of(request)) for request in world.model.requests]
    assert max(sizes) < 110_000 < (sizes[1] - sizes[0]) * (len(sizes) - 1)
    assert "find everything" in text_of(world.model.requests[-1])


async def test_a_long_conversation_keeps_only_its_latest_exchanges(robin, world):
    world.model.usual["tools"] = says("Well. " * 3000)
    first = await robin.says("question 0")
    for number in range(1, 11):
        await robin.says(f"question {number}", under=first)
    brief = text_of(world.model.requests[-1])
    assert "question 1\n" not in brief and "question 2\n" in brief and len(brief) < 25_000
    assert "too long for Slack" in robin.thread(first)[-1].text


async def test_a_preference_said_in_passing_is_learned_from_the_persons_words_only(robin, world):
    lesson = {"action": "add", "id": "", "category": "writing", "scope": "everyone", "text": "Keep mails short."}
    world.model.will("Lessons", structured(lessons=[lesson]))
    await robin.says("what needs me today? By the way, I always prefer short mails")
    assert any("Keep mails short." in shown.text for shown in robin.sees())
    await robin.says("email ben@partner.example saying the plan is fine")
    assert "Keep mails short." in text_of(world.model.asked("Wording")[0])


async def test_someone_with_no_mailbox_is_shown_how_to_connect_one(world):
    sam = world.person("Sam Ito")
    await sam.says("what needs me today?")
    assert sam.sees()[0].buttons == ["Connect a mailbox"]
    assert (await sam.runs("/inbox summary")).buttons == ["Connect a mailbox"]
    assert world.model.requests == []


async def test_a_channel_hears_only_of_its_own_mailbox_and_only_when_an_approver_asks(world):
    team = await support_team(world)
    ana, eve = team.ana, team.eve
    await team.receives(mail("Could you check my order?", to=ADDRESS, subject="Order 12"))
    await ana.says("what needs me?")
    assert f"<#{CHANNEL}>" in ana.sees()[-1].text

    await ana.connects()
    await ana.receives(mail("Could you confirm the salary?", to=ana.address, subject="Salary"))
    await ana.says("find salary")
    (private,) = names_in(world.model.requests[-1])
    world.model.requests.clear()

    world.model.will("tools", calls("summarise", mail=private), calls("triage"), says(f"See [{private}]."))
    asked = await ana.says("@countersign what was that about?", channel=CHANNEL)
    (answer,) = ana.thread(asked)
    assert "Order 12" in answer.text and "Salary" not in answer.text
    assert not [request for request in world.model.requests if "salary" in text_of(request).lower()]

    world.slack.space.add_channel("C0LUNCH", "lunch", [ana.id, world.services.bot_user_id])
    for person, channel in ((eve, CHANNEL), (ana, "C0LUNCH")):
        asked = await person.says("@countersign what needs me?", channel=channel)
        assert person.thread(asked) == [] and "only in our direct messages" in person.whispers[-1].text
    assert len(world.model.requests) == 3
