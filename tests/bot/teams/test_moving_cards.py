"""A card that was asked for in Slack follows its mailbox to another desk."""

from dataclasses import replace

from agent.mail.reader import read_mail
from bot.teams.desk_settings import save_desk
from store import desks
from tests.bot.inbox.test_following_up import NUDGE, writes_to_ben
from tests.support.follow_ups import asks_for, time_passes
from tests.support.mails import mail
from tests.support.model import drafts, text_of
from tests.support.talking import use_the_offline_model
from tests.support.team import ADDRESS, support_team


async def moves(world, mailbox, **settings):
    async with world.db.transaction() as sql:
        await save_desk(
            world.services, sql, replace(await desks.get(sql, mailbox.team_id, mailbox.desk_id), **settings)
        )
    await world.settle()


def shown_in(world, channel):
    return str([(each.text, each.blocks) for each in world.slack.space.messages.values() if each.channel == channel])


async def test_a_card_leaves_the_channel_when_the_mailbox_is_made_personal(world):
    team = await support_team(world)
    robin, channel = team.robin, team.robin.mailbox.channel
    use_the_offline_model(world)
    await team.receives(mail(to=ADDRESS))
    asked = await team.ana.says("@countersign tell Ben that it ships today", channel=channel)
    left = team.ana.thread(asked)[-1]
    assert "ships today" in left.text

    await moves(world, robin.mailbox, channel=None, approvers=[], quorum=1)
    assert left.text == f"This card moved to <@{robin.id}>."
    card = next(each for each in robin.sees() if "ships today" in each.text)
    await robin.says("say that the discount is secret", under=card)
    await robin.says("do a little dance", under=card)
    await robin.clicks(card, "Approve")
    assert "discount is secret" in world.smtp.sent[0].body
    assert "secret" not in shown_in(world, channel) and "offline model" not in shown_in(world, channel)


async def test_a_card_that_moves_to_a_channel_leaves_the_private_talk_behind(robin, world):
    ana = world.person("Ana Reyes")
    world.slack.space.add_channel("C0TEAM", "team", [robin.id, ana.id, "U0BOT"])
    use_the_offline_model(world)
    await robin.says("find mail about my divorce")
    await robin.says("email dana@other.example that I can come")
    assert "divorce" in text_of(world.model.asked("tools")[-1])

    await moves(world, robin.mailbox, channel="C0TEAM", approvers=[robin.id, ana.id])
    [card] = ana.sees("C0TEAM")
    await ana.says("@countersign say that I bring cake", under=card)
    assert "I bring cake" in card.text and "divorce" not in text_of(world.model.asked("tools")[-1])


async def test_a_nudge_that_was_asked_for_goes_to_the_new_owner(robin, world):
    sam = world.person("Sam Reed")
    await asks_for(robin, "remind", mail=read_mail(await writes_to_ben(robin)))
    await time_passes(world, days=2, seconds=5)
    world.model.will("tools", drafts(NUDGE))
    await robin.clicks(robin.sees()[-1], "Draft a nudge")
    card = robin.sees()[-1]
    await moves(world, robin.mailbox, owner=sam.id)
    assert "This card moved" in card.text and NUDGE in sam.sees()[-1].text


async def test_a_private_request_that_failed_closes_and_does_not_move(robin, world):
    ana = world.person("Ana Reyes")
    world.slack.space.add_channel("C0TEAM", "team", [robin.id, ana.id, "U0BOT"])
    world.model.will("tools", 400)
    await robin.says("find the mail from my lawyer")
    card = robin.sees()[-1]
    await moves(world, robin.mailbox, channel="C0TEAM", approvers=[robin.id, ana.id])
    assert "the mailbox moved" in card.text
    assert "lawyer" not in shown_in(world, "C0TEAM") + (await ana.opens_home()).text
