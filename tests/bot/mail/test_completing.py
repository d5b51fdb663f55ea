"""A draft leaves a blank or a choice to its owner."""

import pytest

from tests.support.mails import mail
from tests.support.model import calls, drafts, text_of

BLANKS = "Hi Ben,\n\nIt costs [[price]], and comes on [[ delivery\nday ]]. Yes, [[price]].\n\nRobin"
YES, NO = "Hi Ben,\n\nYes, count us in.\n\nRobin", "Hi Ben,\n\nNot this quarter, sorry.\n\nRobin"
LATER = "Hi Ben,\n\nAsk me again in [[month]].\n\nRobin"


def offers(*others, label="Yes"):
    alternatives = [{"label": name, "body": body} for name, body in others or [("Not now", NO), ("Later", LATER)]]
    return calls(
        "write_email", to=["ben@partner.example"], subject="", body=YES, label=label, alternatives=alternatives
    )


def sent(world):
    return [each.body for each in world.smtp.sent]


async def test_filling_in_sends_the_draft_with_those_words_and_asks_no_model(robin, world):
    world.model.will("tools", drafts(BLANKS))
    card = await robin.receives()
    assert card.buttons[:3] == ["Fill in", "Edit", "Reject"] and "placeholder" not in card.text
    asked, form = len(world.model.requests), await robin.clicks(card, "Fill in")
    assert [*form.inputs] == ["price", "delivery day"] and "It costs [[price]]" in form.text
    assert "ben@partner.example" in form.text

    assert [*await robin.submits({"price": " ", "delivery day": "Friday"})] == ["price"]
    assert [*await robin.submits({"price": "$5", "delivery day": "[[soon]]"})] == ["delivery day"]
    assert await robin.submits({"price": r"$5 \1 <b>", "delivery day": "Friday"}) == {}
    assert sent(world) == ["Hi Ben,\n\nIt costs $5 \\1 <b>, and comes on Friday. Yes, $5 \\1 <b>.\n\nRobin"]
    assert "filled in and approved" in card.text and len(world.model.requests) == asked
    assert "Sent with only blanks filled in: 1" in (await robin.runs("/inbox stats")).text


@pytest.mark.parametrize("answer", [drafts(BLANKS), offers()], ids=["blank", "choice"])
async def test_nothing_unfinished_can_be_sent(robin, world, answer):
    world.model.will("tools", answer)
    card = await robin.receives()
    await robin.says("send it", under=card)
    assert "Nothing was sent" in robin.whispers[-1].text
    forged = card.frozen()
    row = next(block for block in reversed(forged.blocks) if block["type"] == "actions")
    reject = next(each for each in row["elements"] if each["action_id"] == "card.reject")
    reject["action_id"] = "card.approve"
    await robin.clicks(forged, "Reject")
    assert len(robin.whispers) == 2 and "Nothing was sent" in robin.whispers[-1].text

    await robin.clicks(card, "Edit")
    errors = await robin.submits(Subject="About [[topic]]", Body=BLANKS)
    assert "[[topic]] is a blank" in errors["Subject"] and "[[price]] is a blank" in errors["Body"]
    assert sent(world) == []


async def test_each_alternative_is_shown_whole_and_its_button_sends_it_once(robin, world):
    await robin.runs("/memory add always sign off with Cheers")
    world.model.will("tools", offers(("Yes", YES), ("Not now", NO), ("Later", LATER), label=""))
    card = await robin.receives()
    assert [each for each in card.buttons if "“" in each] == ["Send “Yes”", "Send “Not now”", "Fill in “Later”"]
    assert "Approve" not in card.buttons and card.text.count("Cheers,") == 3
    asked, stale = len(world.model.requests), card.frozen()
    await robin.clicks(card, "Send “Not now”", times=2)
    await robin.clicks(stale, "Send “Yes”")
    assert sent(world) == ["Hi Ben,\n\nNot this quarter, sorry.\n\nCheers,\nRobin"]
    assert "chosen and approved" in card.text and len(world.model.requests) == asked

    assert "*100%*  (1 of 1 sent)" in (await robin.opens_home()).text

    await robin.clicks(await robin.receives(), "Reject")
    await robin.submits()
    assert "Sent unedited: 50% of all drafts (1 of 2)" in (await robin.runs("/inbox stats")).text


async def test_an_alternative_can_be_filled_in_edited_or_asked_for_in_words(robin, world):
    world.model.will("tools", offers(), offers(), offers(), drafts(YES))
    await robin.clicks(await robin.receives(), "Fill in “Later”")
    await robin.submits(month="May")

    card = (await robin.receives()).frozen()
    del card.blocks[next(at for at, block in enumerate(card.blocks) if block["type"] == "actions")]
    assert (await robin.clicks(card, "Edit")).fields["Body"] == NO
    await robin.submits(Body=NO.replace("sorry", "I am afraid"))
    assert "count us in" not in text_of(world.model.asked("Lessons")[0])

    card = await robin.receives()
    await robin.says("ok", under=card)
    assert "Press the button under the one to send" in robin.thread(card)[-1].text
    await robin.says("tell him that we are in", under=card)
    assert "Not this quarter" in str(world.model.asked("tools")[-1]["messages"]) and "Approve" in card.buttons
    assert sent(world) == [LATER.replace("[[month]]", "May"), NO.replace("sorry", "I am afraid")]


async def test_choosing_is_one_vote_of_two(world):
    robin, ana = world.person("Robin Hale"), world.person("Ana Reyes")
    world.slack.space.add_channel("C0TEAM", "team", [robin.id, ana.id, "U0BOT"])
    await robin.connects(desk_settings={"channel": "C0TEAM", "approvers": [robin.id, ana.id], "quorum": 2})
    world.model.will("tools", offers())
    card = await robin.receives()
    stale = card.frozen()
    await robin.clicks(card, "Approve “Not now”")
    assert sent(world) == [] and "count us in" not in card.text and "Not this quarter" in card.text
    await robin.clicks(stale, "Approve “Not now”")
    assert "already approved" in robin.whispers[-1].text
    await ana.clicks(stale, "Approve “Yes”")
    assert "older version" in ana.whispers[-1].text
    await ana.clicks(card, "Approve")
    assert sent(world) == [NO]


async def test_a_form_left_open_over_a_redraft_sends_the_text_that_it_shows(robin, world):
    world.model.will("tools", drafts(LATER), drafts("Something else, in [[year]]."))
    card = await robin.receives()
    await robin.clicks(card, "Fill in")
    await robin.says("try again", under=card)
    await robin.submits(month="May")
    assert sent(world) == [] and "The card changed" in robin.modal.text
    await robin.submits(month="May")
    assert sent(world) == [LATER.replace("[[month]]", "May")]


async def test_a_model_is_told_when_its_offer_does_not_fit_a_card(robin, world):
    too_many = offers(("B", "b"), ("C", "c"), ("D", "d"))
    world.model.will("tools", too_many, offers(("yes", NO)), offers(("No", NO + " And so on." * 900)))
    card = await robin.receives()
    _, second, third = map(text_of, world.model.asked("tools"))
    assert "at most 2 alternatives" in second and "a label of its own" in third
    assert [each for each in card.buttons if "“" in each] == ["Review “Yes”", "Review “No”"]


async def test_brackets_in_the_senders_subject_are_no_blank(robin, world):
    card = await robin.receives(mail(subject="[[Ticket 4411]] Printer"))
    await robin.edits(card, Body="Hi Ben, it is mended.")
    assert [sent.message["Subject"] for sent in world.smtp.sent] == ["Re: [[Ticket 4411]] Printer"]
