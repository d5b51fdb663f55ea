"""Old text goes, what waits stays, and everything still opens."""

from datetime import timedelta

from bot.admin.chores import prune
from bot.teams.audit_export import export
from store import chores, retention
from tests.support.data import age, card_about, holding
from tests.support.mails import mail
from tests.support.model import triages
from tests.support.talking import use_the_offline_model
from tests.support.world import eventually


async def test_old_text_is_pruned_and_what_waits_is_spared(robin, world, monkeypatch):
    monkeypatch.setattr(retention, "BATCH", 2)
    sent = await card_about(world, robin, "zebra")
    stale = sent.frozen()
    await robin.edits(sent, Body="Hi,\n\nNo to zebra, for now: the figures are not in.\n\nRobin")
    rejected = await card_about(world, robin, "zebra2")
    await robin.clicks(rejected, "Reject")
    await robin.submits({next(iter(robin.modal.inputs)): "Not zebra"})
    world.model.will("Triage", triages("ignore", reason="Only zebra."))
    await robin.receives(mail("Zebra sale \0", subject="Zebra sale"))
    waiting = await card_about(world, robin, "otter")
    scripted = dict(world.model.usual)
    use_the_offline_model(world)
    await robin.says("summarise the Zebra sale thread")
    await robin.runs("/inbox digest")
    await world.settle(within=3)
    world.model.usual = scripted
    figures = (await robin.runs("/inbox stats 365")).text

    before = await holding(world.db, "zebra")
    assert {"mails.content", "mails.triage", "versions.action", "decisions.message", "requests.text"} <= before
    assert {"posts.content", "found_mails.headers", "corrections.about"} <= before
    await age(world.db, 89)
    await prune(world.services)
    assert await holding(world.db, "zebra") == before
    assert await world.db.fetchval("SELECT count(*) FROM slack_events") == 0
    assert await world.db.fetchval("SELECT count(*) FROM pgqueuer_log WHERE created < now() - interval '1 day'") == 0

    await age(world.db, 2)
    assert await holding(world.db, "otter") >= {"mails.content", "versions.action", "checkpoint_blobs.blob"}
    await world.db.execute("UPDATE chores SET due_at = now()")
    await world.restart()
    await eventually(lambda: world.db.fetchval("SELECT bool_and(due_at > now()) FROM chores"))
    await world.settle()
    # Whom a lesson was about is part of memory, which people keep until they delete it.
    assert await holding(world.db, "zebra") == {"lessons.correspondent"}

    await robin.clicks(stale, "Approve")
    assert "already approved" in robin.whispers[-1].text and "no longer kept" in sent.text
    assert "Version 2 went out" in (await robin.clicks(sent, "History")).text
    await robin.clicks(stale, "Read mail")
    await robin.clicks(stale, "Edit")
    assert "otter" in (await robin.opens_home()).text
    assert (await robin.runs("/inbox stats 365")).text == figures
    assert "ignored no mail" in (await robin.runs("/inbox ignored")).text
    trail = "".join([piece async for piece in export(world.services, "csv", shows_text=lambda _: True)])
    assert "write_email" in trail and "zebra" not in trail
    assert await robin.receives(sent.raw) is None

    await robin.edits(waiting, Body="Hello,\n\nYes to otter.\n\nCheers,\nRobin")
    assert [each.to for each in world.smtp.sent] == [["zebra@partner.example"], ["otter@partner.example"]]
    assert "> Is otter ready?" in world.smtp.sent[1].text

    use_the_offline_model(world)
    await robin.says("tell zebra2@partner.example that the plan is fine")
    assert "Is zebra2 ready?" in robin.sees()[-1].text


async def test_a_reminder_still_to_come_keeps_its_mail_and_the_command_prunes_the_rest(robin, world):
    await robin.clicks(await card_about(world, robin, "otter"), "Approve")
    use_the_offline_model(world)
    await robin.says("remind me if she hasn't answered by Friday")
    await age(world.db, 31)
    code, said = await world.run("data", "prune", COUNTERSIGN_RETENTION_DAYS="30")
    assert (code, said) == (0, "Removed text older than 30 days. Mails: 1. Threads: 2.\n")
    assert await holding(world.db, "otter") == {"follow_ups.mail", "follow_ups.awaited"}


async def test_zero_days_keeps_everything_and_a_chore_is_queued_once(unstarted_world):
    world = unstarted_world
    services = await world.start(countersign_retention_days=0)
    robin = await world.person("Robin Hale").connects()
    await robin.clicks(await card_about(world, robin, "zebra"), "Approve")
    await age(world.db, 4000)
    await prune(services)
    assert {"mails.content", "versions.action"} <= await holding(world.db, "zebra")

    await world.restart(work=False)
    await world.db.execute("UPDATE chores SET due_at = now()")
    for _ in range(2):
        async with world.db.transaction() as sql:
            await chores.queue_if_due(sql, services.team_id, "prune", timedelta(days=1))
    assert await world.db.fetchval("SELECT count(*) FROM pgqueuer WHERE entrypoint = 'prune'") == 1
