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


async def test_a_new_expiry_gives_the_waiting_cards_its_whole_length(world):
    team = await support_team(world)
    card = await team.receives()
    await time_passes(world, 9000)
    form = await team.robin.clicks(await team.robin.runs("/inbox settings"), "Change")
    assert "cards that already wait count from now" in form.text
    await team.robin.submits({"Expire after": "1h"})
    await time_passes(world, 3000)
    assert "Approve" in card.buttons
    await time_passes(world, 601)
    assert "Expired" in card.text


async def test_a_claim_ends_with_the_approver_and_the_reminder_goes_to_those_who_are_awaited(world):
    team = await support_team(world, approvers=["U0ANA", "U0BO", "U0FAY"], quorum=2, timers={"remind_after": 60})
    removed, voted, held = [await team.receives() for _ in range(3)]
    for person, card in ((team.ana, removed), (team.bo, voted), (team.bo, held)):
        await person.clicks(card, "Claim")
    await team.bo.clicks(voted, "Approve")
    await team.robin.clicks(await team.robin.runs("/inbox settings"), "Change")
    await team.robin.submits(Approvers=["U0BO", "U0FAY"])

    assert "is on it" not in removed.text and "Claim" in removed.menu
    assert "Body" in (await team.bo.clicks(removed, "Edit")).inputs
    await time_passes(world, 61)
    reminded = [team.bo.thread(card)[0].text.partition(":")[0] for card in (removed, voted, held)]
    assert reminded == ["<@U0BO> or <@U0FAY>", "<@U0FAY>", "<@U0BO>"]
