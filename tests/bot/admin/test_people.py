"""A person's data is exported and erased, and a deactivated person's mailbox stops."""

import asyncio
import json

from bot.admin.erase import erase_person
from bot.mailboxes.connect import update_mailbox
from bot.mailboxes.deactivation import check_owners
from store import erasure, mailboxes
from tests.support.data import card_about, holding, in_slack
from tests.support.mails import mail
from tests.support.model import after, learns
from tests.support.talking import use_the_offline_model
from tests.support.team import ADDRESS, CHANNEL, support_team
from tests.support.world import eventually


async def test_a_person_is_exported_and_then_erased_and_the_team_keeps_its_own(world):
    team = await support_team(world)
    robin, ana = team.robin, await team.ana.connects()
    shared, anas = await card_about(world, robin, "heron"), await card_about(world, ana, "otter")
    robin.imap = None
    await robin.connects("robin.quokka@acme.example", aliases=["quokka@acme.example"], name="Robin Quokka")
    await robin.edits(
        await card_about(world, robin, "zebra"), Body="Hi,\n\nNo to zebra: the figures are late.\n\nRobin"
    )
    waiting = await card_about(world, robin, "zebra2")
    await robin.runs("/memory add I keep a zebra")
    use_the_offline_model(world)
    await robin.says("summarise the Plan zebra thread")
    await robin.says("remind me if zebra@partner.example hasn't answered by Friday")
    assert "zebra" in (await robin.opens_home()).text
    assert {"memories.text", "checkpoint_blobs.blob", "follow_ups.awaited"} <= await holding(world.db, "zebra")

    code, said = await world.run("data", "export", robin.id, "--output", "robin.json")
    assert (code, said) == (0, "") and (world.folder / "robin.json").stat().st_mode & 0o077 == 0
    exported = json.loads(text := (world.folder / "robin.json").read_text())
    for section in ("mails", "versions", "memories", "corrections", "requests", "messages", "follow_ups"):
        assert "zebra" in json.dumps(exported[section]), section
    assert "otter" not in text and "heron" not in text and "gAAAA" not in text and '"pw"' not in text

    code, said = await world.run("data", "erase", robin.id, stdin="n\n")
    assert code == 1 and f"{ADDRESS} is shared, and stays" in said and "Approve" in waiting.buttons
    trail = await world.db.fetch("SELECT * FROM audit ORDER BY id")
    stale = waiting.frozen()
    await world.stop()
    code, said = await world.run("data", "erase", robin.id, "--yes")
    assert code == 0 and "Erased." in said
    world.slack.fail("chat.delete", "cant_delete_message", "429", "500", "lost")
    await world.start()
    await world.settle(within=5)

    for marker in ("zebra", "quokka"):
        assert await holding(world.db, marker) == set()
    # Slack does not keep what only one person was shown.
    world.slack.space.messages = {key: m for key, m in world.slack.space.messages.items() if not m.only_for}
    assert not in_slack(world, "zebra") and not in_slack(world, "quokka")
    left = [each.text for each in world.slack.space.seen_by(robin.id, robin.dm) if each.user != robin.id]
    assert left == ["This message was erased."]
    assert (await world.db.fetch("SELECT * FROM audit ORDER BY id"))[: len(trail)] == trail
    assert await world.db.fetchval("SELECT secret FROM mailboxes WHERE id = $1", robin.mailbox.id) is None
    assert await erase_person(world.services, robin.id) == 0

    await robin.clicks(stale, "Approve")
    await ana.clicks(shared, "Approve")
    await ana.clicks(anas, "Approve")
    assert [each.to[0].partition("@")[0] for each in world.smtp.sent] == ["zebra", "heron", "otter"]


async def test_a_lesson_that_is_being_learned_does_not_outlive_the_erasure(robin, world, monkeypatch):
    card, answer, looked = await card_about(world, robin, "zebra"), asyncio.Event(), asyncio.Event()
    world.model.will("Lessons", after(answer, learns({"text": "Turn zebra down"})))
    await robin.clicks(card, "Edit")
    await robin.submits(Body="Hi,\n\nNo to zebra: the figures are late.\n\nRobin", settle=False)
    await eventually(lambda: world.model.asked("Lessons"))

    async def running_jobs(sql, real=erasure.running_jobs):
        jobs = await real(sql)
        looked.set()
        return jobs

    monkeypatch.setattr(erasure, "running_jobs", running_jobs)
    erasing = asyncio.create_task(erase_person(world.services, robin.id))
    await looked.wait()
    await asyncio.wait([erasing], timeout=0.5)
    answer.set()
    await erasing
    await world.settle()
    assert await holding(world.db, "zebra") == set() and not in_slack(world, "zebra")


async def test_what_was_settled_before_a_mailbox_was_handed_over_is_still_its_first_owners(robin, world):
    ana = world.person("Ana Reyes")
    await robin.clicks(await card_about(world, robin, "zebra"), "Approve")
    await card_about(world, robin, "otter")
    await update_mailbox(world.services, robin.mailbox, desk_settings={"owner": ana.id})
    await world.settle()
    # As when Slack's answer to the post was lost.
    await world.db.execute("UPDATE posts SET ts = NULL WHERE key = 'card:1'")
    await erase_person(world.services, robin.id)
    await world.settle()
    assert await holding(world.db, "zebra") <= {"answers.recipient"} and robin.sees() == []
    await ana.clicks(ana.sees()[-1], "Approve")
    assert "> Is otter ready?" in world.smtp.sent[-1].text


async def test_a_deactivated_persons_mailbox_stops_and_a_shared_one_goes_on(world):
    team, admin = await support_team(world), world.person("Ada Quinn", is_admin=True)
    robin, ana, users = team.robin, await team.ana.connects(), world.slack.space.users
    card = await ana.receives()

    async def connected():
        return [each.address for each in await mailboxes.connected(world.db, world.services.team_id)]

    await admin.member.emit({"type": "user_change", "user": users[ana.id] | {"deleted": True}})
    await world.settle()
    assert await connected() == [ADDRESS, ana.address], "an event that is out of date changes nothing"

    users[ana.id]["deleted"] = True
    await admin.member.emit({"type": "user_change", "user": users[ana.id]})
    await world.settle()
    assert await connected() == [ADDRESS] and "disconnected" in card.text and admin.sees() == []

    users[robin.id]["deleted"] = True
    for _ in range(2):
        await check_owners(world.services)
        await world.settle()
    (note,) = admin.sees()
    assert ADDRESS in note.text and "new owner" in note.text
    await team.bo.clicks(await robin.receives(mail(to=ADDRESS)), "Approve")
    assert len(world.smtp.sent) == 1 and "Sent" in team.bo.sees(CHANNEL)[-1].text
