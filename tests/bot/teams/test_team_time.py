"""Reminders, escalation, expiry and the undo window."""

import asyncio

from tests.support.team import support_team, time_passes
from tests.support.world import eventually

TIMERS = {"remind_after": 3600, "escalate_after": 7200, "escalate_to": "U0EVE", "expire_after": 10_800}


async def test_a_card_is_chased_then_escalated_then_expires_unsent(world):
    team = await support_team(world, quorum=2, timers=TIMERS)
    card = await team.receives()
    await team.ana.clicks(card, "Approve")
    stale = card.frozen()

    await time_passes(world, 3601)
    assert [note.text for note in team.ana.thread(card)] == [
        "<!subteam^S0SUPPORT>: this is still waiting for a decision."
    ]
    assert team.eve.sees() == []

    await time_passes(world, 3600)
    assert "it comes to you" in team.eve.sees()[0].text
    assert "Escalated to <@U0EVE>" in card.text

    await time_passes(world, 3600)
    assert "Expired, and nothing was sent" in card.text
    assert card.buttons == []
    await team.bo.clicks(stale, "Approve")
    assert world.smtp.sent == []
    assert len(team.ana.thread(card)) == 1


async def test_the_person_it_was_escalated_to_may_decide_only_from_then_on(world):
    team = await support_team(world, timers=TIMERS)
    card = await team.receives()
    await team.eve.clicks(card, "Approve")
    assert world.smtp.sent == []
    await time_passes(world, 7201)
    await team.eve.clicks(card, "Approve")
    await time_passes(world, 7200)
    assert len(world.smtp.sent) == 1
    assert "*Sent*" in card.text


async def test_an_undo_window_holds_the_send_and_undoing_keeps_the_edit(world):
    robin = await world.person("Robin Hale").connects(desk_settings={"timers": {"undo_for": 600}})
    card = await robin.receives()
    await robin.edits(card, Body="Mine")
    assert card.buttons == ["Undo"]
    await world.person("Eve").clicks(card, "Undo")
    assert card.buttons == ["Undo"]

    await robin.clicks(card, "Undo")
    await time_passes(world, 601)
    assert world.smtp.sent == []
    assert "Mine" in card.text

    await robin.clicks(card, "Approve")
    waiting = card.frozen()
    await world.restart()
    assert world.smtp.sent == []
    await time_passes(world, 601)
    assert [sent.body for sent in world.smtp.sent] == ["Mine"]
    await robin.clicks(waiting, "Undo")
    assert "too late" in robin.whispers[-1].text


async def test_an_undo_that_races_the_end_of_the_window_either_stops_the_mail_or_says_it_could_not(world):
    robin = await world.person("Robin Hale").connects(desk_settings={"timers": {"undo_for": 600}})
    card = await robin.receives()
    await robin.clicks(card, "Approve")
    await asyncio.gather(time_passes(world, 601), robin.clicks(card, "Undo"))
    await eventually(lambda: "Undo" not in card.buttons)
    outcome = (len(world.smtp.sent), "Approve" in card.buttons, len(robin.whispers))
    assert outcome in [(0, True, 0), (1, False, 1)]
