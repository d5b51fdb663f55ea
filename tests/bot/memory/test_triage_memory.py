"""People teach what is shown to them. Nobody is silenced without a confirmation."""

from tests.support.memory import BEN, CLEO, card_from, held, system_prompt, texts
from tests.support.model import learns, triages


async def test_dont_show_me_these_asks_first_then_skips_the_model_and_can_be_taken_back(robin, world):
    world.model.usual["Triage"] = triages("notify")
    await robin.clicks(await card_from(robin, "Gil <gil@gmail.com>"), "Don't show me these")
    assert robin.whispers[-1].buttons == ["Silence this sender"]

    card = await card_from(robin)
    await robin.clicks(card, "Don't show me these")
    assert await held(robin) == []
    await robin.clicks(robin.whispers[-1], "Silence all of partner.example")
    assert "Dismissed" in card.text
    assert robin.thread(card)[-1].text == "Learned: Ignore their mail (for partner.example)"

    calls = len(world.model.requests)
    assert await card_from(robin, "Pat <pat@eu.partner.example>", "The invoice is late.", subject="Invoice") is None
    assert len(world.model.requests) == calls

    stranger = world.person("Ada Admin", is_admin=True)
    assert "ignored no mail" in (await stranger.runs("/inbox ignored")).text
    ignored = await robin.runs("/inbox ignored")
    assert "Invoice" in ignored.text and "your rule m1 for partner.example" in ignored.text
    await stranger.clicks(ignored, "Should have told me")
    assert "not a mailbox of yours" in stranger.whispers[-1].text

    cards = len(robin.sees())
    await robin.clicks(ignored, "Should have told me", times=2)
    [back] = robin.sees()[cards:]
    assert "The invoice is late." in back.text and "Reply" in back.buttons
    assert "ignored no mail" in (await robin.runs("/inbox ignored")).text
    world.model.usual["Triage"] = triages("ignore")
    assert await card_from(robin, "Pat <pat@eu.partner.example>")
    assert await card_from(robin, BEN) is None


async def test_no_other_way_silences_a_sender_without_the_persons_confirmation(robin, world):
    admin = world.person("Ada Admin", is_admin=True)
    receipt = await admin.runs("/memory @robin add Ignore mail from cleo@client.example")
    await admin.clicks(receipt, "Confirm")
    assert f"Only <@{robin.id}> can confirm" in admin.whispers[-1].text
    [asked] = robin.sees()

    junk = {"text": "Their mail is junk", "category": "triage", "scope": "sender"}
    world.model.will("Lessons", learns(junk, junk | {"rules": [{"kind": "triage", "value": "ignore"}]}))
    card = await card_from(robin, BEN)
    await robin.says("Don't show me these. It is all junk really", under=card)
    assert await held(robin) == [] and len(await held(robin, "proposed")) == 3
    assert await card_from(robin, BEN) and await card_from(robin, CLEO)
    assert "junk" not in system_prompt(world, "Triage")

    await robin.clicks(asked, "Confirm")
    assert await card_from(robin, CLEO) is None


async def test_two_rejections_raise_the_question_and_dismissing_teaches_nothing(robin, world):
    for _ in range(2):
        card = await card_from(robin)
        await robin.clicks(card, "Reject")
        await robin.submits()
    [question] = robin.thread(card)
    assert await held(robin) == []
    await robin.clicks(question, "Tell me, but do not draft")
    assert question.text.startswith("Learned: Tell me about their mail")

    calls = len(world.model.requests)
    for _ in range(2):
        notice = await card_from(robin)
        assert "look over the plan" in notice.text
        await robin.clicks(notice, "Dismiss")
        assert robin.thread(notice) == []
    assert len(world.model.requests) == calls


async def test_replying_to_notices_first_hints_and_then_rules(robin, world):
    world.model.usual["Triage"] = triages("notify")
    for _ in range(2):
        await robin.clicks(await card_from(robin), "Reply")
        await robin.submits({"What should the reply say?": "Thank him"})
    assert "may need a reply" in system_prompt(world, "Triage")
    assert (await texts(robin))[-1] == "Draft a reply to their mail"

    assert "Approve" in (await card_from(robin)).buttons
    assert len(world.model.asked("Triage")) == 2
