"""Words typed under a card, and the cards that are not drafts."""

import asyncio

import pytest

from bot.approvals.typed_words import meaning
from tests.support.model import DRAFT, after, calls, drafts, text_of, triages
from tests.support.world import eventually


async def test_three_rounds_of_feedback_stay_on_one_card_and_send_one_mail(robin, world):
    card = await robin.receives()
    for round in range(3):
        world.model.will("tools", drafts(f"Version {round}"))
        await robin.says(f"change <{round}> & more", under=card)
        assert f"Version {round}" in card.text
        assert f"change <{round}> & more" in text_of(world.model.asked("tools")[-1])
        assert world.smtp.sent == []
    await robin.says("Send it.", under=card)
    assert [sent.body for sent in world.smtp.sent] == ["Version 2"]
    assert len(robin.sees()) == 1
    assert len(robin.thread(card)) == 3


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        *[
            (typed, "send")
            for typed in ("send it", "Send", "OK, send it!", "yes please send it", "*Approve*", "“send it”")
        ],
        *[(typed, "yes") for typed in ("yes", "Yes, approved", "Ok.", "LGTM", ":+1:", "looks good", "👍")],
        *[(typed, "feedback") for typed in ("don't send it", "send it?", "send it tomorrow", "send it to Cleo", "no")],
        *[
            (typed, "feedback")
            for typed in ("approve the budget", "tell him to send it", "~send it~", "yes but shorter")
        ],
    ],
)
def test_only_explicit_words_approve(typed, meant):
    assert meaning(typed) == meant


async def test_a_bare_yes_is_asked_about_and_can_go_either_way(robin, world):
    card = await robin.receives()
    await robin.says("yes", under=card)
    [question] = robin.thread(card)
    assert world.smtp.sent == []
    world.model.will("tools", drafts("Yes, gladly."))
    await robin.clicks(question, "Tell them yes")
    assert "Yes, gladly." in card.text

    await robin.clicks(question, "Send the draft")
    assert world.smtp.sent == []
    await robin.says("ok", under=card)
    await robin.clicks(robin.thread(card)[-1], "Send the draft")
    assert [sent.body for sent in world.smtp.sent] == ["Yes, gladly."]


async def test_words_that_a_model_reads_as_approval_send_nothing(robin, world):
    card = await robin.receives()
    await robin.says("that is splendid, fire away", under=card)
    assert "Approve" in card.buttons
    assert world.smtp.sent == []


async def test_words_typed_during_a_redraft_wait_for_it_but_send_it_does_not(robin, world):
    card = await robin.receives()
    ready = asyncio.Event()
    world.model.will("tools", after(ready, drafts("Shorter.")), drafts("Shorter, in French."))
    await robin.says("shorter", under=card, settle=False)
    await eventually(lambda: len(world.model.asked("tools")) == 2)
    await robin.says("and in French", under=card, settle=False)
    await robin.says("send it", under=card, settle=False)
    ready.set()
    await world.settle()
    assert "Shorter, in French." in card.text
    assert "and in French" in text_of(world.model.asked("tools")[-1])
    assert "Wait for the new version" in robin.whispers[-1].text
    assert world.smtp.sent == []


async def test_send_it_does_not_send_a_version_that_slack_has_not_shown(robin, world):
    card = await robin.receives()
    world.slack.fail("chat.update", *["429"] * 3)
    world.model.will("tools", drafts("Unseen."))
    await robin.says("shorter", under=card)
    assert "Unseen." not in card.text
    await robin.says("send it", under=card)
    assert "had not seen" in robin.thread(card)[-1].text
    await eventually(lambda: "Unseen." in card.text)
    assert world.smtp.sent == []


async def test_send_it_does_not_send_a_draft_too_long_for_its_card(robin, world):
    world.model.will("tools", drafts("word " * 2000))
    card = await robin.receives()
    await robin.says("send it", under=card)
    assert world.smtp.sent == []
    await robin.clicks(card, "Review")
    await robin.submits()
    assert [sent.body for sent in world.smtp.sent] == [("word " * 2000).rstrip()]


async def test_a_redelivered_message_runs_once(robin, world):
    card = await robin.receives()
    await robin.says("shorter", under=card, deliveries=2)
    assert len(world.model.asked("tools")) == 2


async def test_a_notice_becomes_a_draft_when_its_owner_replies(robin, world):
    world.model.will("Triage", triages("notify", summary="The invoice is due on Friday."))
    card = await robin.receives()
    assert "The invoice is due on Friday." in card.text
    assert card.buttons[:3] == ["Reply", "Write it myself", "Dismiss"]
    assert world.model.asked("tools") == []

    await robin.clicks(card, "Reply")
    await robin.submits({"What should the reply say?": "say I paid"})
    assert "say I paid" in text_of(world.model.asked("tools")[0])
    assert DRAFT in card.text
    await robin.clicks(card, "Approve")
    assert len(world.smtp.sent) == 1


async def test_a_question_is_answered_and_a_draft_follows(robin, world):
    world.model.will("tools", calls("ask_owner", question="Can you come?"), calls("ask_owner", question="With whom?"))
    card = await robin.receives()
    assert "Can you come?" in card.text
    await robin.says("yes", under=card)
    assert "With whom?" in card.text

    await world.restart()
    await robin.clicks(card, "Answer")
    await robin.submits({"Your answer": "Cleo"})
    assert "Approve" in card.buttons
    assert "Cleo" in text_of(world.model.asked("tools")[-1])


@pytest.mark.parametrize(
    ("kind", "answers"),
    [("Triage", [triages("notify")]), ("tools", [calls("ask_owner", question="Well?")]), ("Triage", [401])],
)
async def test_any_other_card_can_be_answered_by_hand_or_dismissed(robin, world, kind, answers):
    world.model.will(kind, *answers * 2)
    first, second = await robin.receives(), await robin.receives()
    asked = len(world.model.asked("tools"))

    form = await robin.clicks(first, "Write it myself")
    assert (form.fields["To"], form.fields["Subject"]) == ("ben@partner.example", "Re: The plan")
    await robin.submits(Body="By hand.")
    await robin.clicks(second, "Dismiss")

    assert [sent.body for sent in world.smtp.sent] == ["By hand."]
    assert "*Sent*" in first.text
    assert "*Dismissed*" in second.text
    assert len(world.model.asked("tools")) == asked
