"""App Home and `/inbox`."""

from dataclasses import replace

from bot.inbox.digest import MOST_NOTICES, MOST_WAITING, so_far
from bot.inbox.digest_view import digest_message
from bot.inbox.home import load_home
from bot.inbox.home_view import PAGE, SHORT_LIST, WEEKS, home_view
from bot.playground.slack.limits import view_faults
from bot.playground.slack.workspace import BOT_USER_ID
from store import homes, listings
from tests.support.follow_ups import asks_for, changes_settings, home_of, home_shows
from tests.support.mails import mail
from tests.support.model import DRAFT, triages
from tests.support.team import ADDRESS, support_team, time_passes


async def test_the_first_step_is_to_connect_and_home_follows_the_mailbox(unstarted_world, monkeypatch):
    monkeypatch.setattr("bot.inbox.home._HEALTH_EVERY", 0.1)
    await (world := unstarted_world).start()
    robin = world.person("Robin Hale")
    assert (await robin.opens_home()).buttons == ["Connect a mailbox"]
    assert (await robin.runs("/inbox")).buttons == ["Connect a mailbox"]
    await robin.connects()
    assert "Nothing waits" in (await home_shows(robin, "🟢 robin@acme.example")).text

    wrong = world.services.vault.seal({"password": "wrong"})
    await world.db.execute("UPDATE mailboxes SET secret = $1, revision = revision + 1", wrong)
    assert "Reconnect" in (await home_shows(robin, "🔴 robin@acme.example")).buttons


async def test_approving_from_home_means_seeing_the_whole_draft(robin, world):
    card = await robin.receives(mail(subject="<!channel> *The plan*"))
    assert world.slack.space.homes == {}
    listed = await robin.runs("/inbox")
    assert ("1 card waits" in listed.text, listed.buttons) == (True, ["Review"])
    home = await robin.opens_home()
    assert "<!channel> *The plan*" in home.text
    assert "Approve" not in home.buttons
    assert await world.person("Sam Ito").clicks(home, "Review") is None

    whole = await robin.clicks(home, "Review")
    assert DRAFT in whole.text
    await robin.clicks(whole, "Approve")
    robin.member.cancel()
    assert (len(world.smtp.sent), card.buttons) == (1, [])

    await robin.edits(await robin.receives(mail(subject="The lease")), Body="No.")
    home = await home_shows(robin, "*50%*  (1 of 2 sent)")
    assert "Nothing waits" in home.text
    await robin.runs("/memory add I am away in August")
    assert "Learned lately\n• I am away in August" in (await robin.opens_home()).text
    assert home.text.index("Recently sent") < home.text.index("The lease") < home.text.index("The plan")


async def test_home_is_paged_with_the_urgent_first(robin, world):
    world.model.usual["Triage"] = triages("notify")
    for number in range(PAGE - 1):
        robin.imap.add(mail(subject=f"Build {number}"))
    await robin.receives(mail(subject="Another build"))
    world.model.will("Triage", triages("notify", priority="urgent"))
    await robin.receives(mail(subject="The outage"))

    home = await robin.opens_home()
    assert home.text.startswith("9 cards wait for you\nBen Okafor · The outage")
    assert home.buttons.count("Open") == PAGE
    await robin.clicks(home, "Next →")
    assert "Showing 9 to 9 of 9" in home_of(robin).text
    await robin.clicks(home_of(robin), "Dismiss")
    home = await home_shows(robin, "8 cards wait")
    assert home.buttons.count("Open") == PAGE
    await robin.clicks(home, "Clear all notices")
    await home_shows(robin, "Nothing waits")


async def test_a_shared_desk_is_on_its_approvers_homes_and_nobody_elses(robin, world):
    sam, eve = world.person("Sam Ito"), world.person("Eve Marsh")
    channel = world.slack.space.add_channel("C0SUPPORT", "support", [robin.id, sam.id, eve.id, BOT_USER_ID])
    await robin.receives(mail(subject="Private"))
    await eve.opens_home()
    robin.imap = None
    await robin.connects("support@acme.example", desk_settings={"channel": channel.id, "approvers": [sam.id]})
    await sam.opens_home()
    await robin.receives(mail(subject="A refund", to="support@acme.example"))

    home = await home_shows(sam, "A refund")
    assert ("Private" in home.text, "Disconnect" in home.buttons, f"<#{channel.id}>" in home.text) == (
        False,
        False,
        True,
    )
    assert (await eve.opens_home()).buttons == ["Connect a mailbox"]
    await sam.clicks(await sam.clicks(home, "Review"), "Approve")
    assert len(world.smtp.sent) == 1

    assert "Recently sent\nBen Okafor · A refund" in (await sam.opens_home()).text
    await world.db.execute("UPDATE desks SET private_until = now(), private_to = owner")
    assert "A refund" not in (await sam.opens_home()).text


async def test_a_card_is_on_the_home_of_someone_whom_only_a_rule_or_an_escalation_calls_in(world):
    rules = [{"intent": "refund", "approvers": ["S0FINANCE"]}]
    team = await support_team(world, rules=rules, timers={"escalate_after": 3600, "escalate_to": "U0EVE"})
    await team.receives(mail(subject="A question", to=ADDRESS))
    assert "Nothing waits" in (await team.eve.opens_home()).text
    world.model.will("Triage", triages(intent="refund"))
    await team.receives(mail(subject="A refund", to=ADDRESS))

    for shown in (await team.fay.runs("/inbox"), home := await team.fay.opens_home()):
        assert "1 card waits" in shown.text and "A refund" in shown.text and "A question" not in shown.text
    await team.fay.clicks(await team.fay.clicks(home, "Review"), "Approve")
    assert len(world.smtp.sent) == 1

    await time_passes(world, 3601)
    home = await home_shows(team.eve, "A question")
    assert "A refund" not in home.text and ADDRESS not in home.text


async def test_settings_that_cannot_work_are_refused_beside_their_field(robin):
    await robin.clicks(await robin.opens_home(), "Change settings")
    wrong = {"Quiet hours": ["on"], "Quiet from": "08:00", "Quiet until": "08:00", "Work until": "07:00"}
    assert (await robin.submits(wrong)).keys() == {"Quiet until", "Work until"}
    assert await robin.submits({"Quiet from": "00:00", "Work until": "16:00", "Working days": ["4", "1"]}) == {}
    for shown in ("*Quiet hours:* 00:00 to 08:00", "09:00 to 16:00, Tuesday and Friday"):
        assert shown in home_of(robin).text


async def test_settings_that_were_open_on_two_devices_keep_both_changes(robin, world):
    await robin.clicks(await robin.opens_home(), "Change settings")
    on_the_phone = world.slack.space.modals.pop(robin.id)
    await changes_settings(robin, {"Work until": "16:00"})
    world.slack.space.modals[robin.id] = on_the_phone
    assert await robin.submits({"Working days": ["4", "1"]}) == {}
    assert "09:00 to 16:00, Tuesday and Friday" in home_of(robin).text


async def test_refreshes_take_turns_within_slacks_rate_limit(unstarted_world):
    world = unstarted_world
    await world.start(work=False)
    await world.db.execute(
        "INSERT INTO homes (team_id, person, desks) SELECT 'T', 'U' || n, '{7}' FROM generate_series(1, 150) n"
    )
    await world.db.execute("UPDATE homes SET used_at = now() - interval '30 days' WHERE person = 'U1'")
    async with world.db.transaction() as sql:
        for _ in range(3):
            await homes.changed(sql, "T", desk_id=7)
    waits = await world.db.fetch("DELETE FROM pgqueuer RETURNING extract(epoch FROM execute_after - created) AS wait")
    assert len(waits) == 149
    assert sum(row["wait"] < 59.5 for row in waits) == 60


async def test_the_fullest_home_and_digest_fit_and_read_little_of_100000_approvals(robin, world):
    await robin.clicks(await robin.receives(), "Approve")
    await robin.receives(mail(subject="The lease " * 100))
    await asks_for(robin, "remind", note="Water the plants")
    await robin.opens_home()
    home = await load_home(world.services, robin.id)
    [entry] = home.waiting
    snoozed = replace(entry, listing=replace(entry.listing, snoozed_until=entry.card.approval.created_at))
    fullest = replace(
        home,
        waiting=[entry] * PAGE,
        waiting_count=5000,
        page=3,
        notice_ids=[1, 2],
        snoozed=[snoozed] * SHORT_LIST,
        snoozed_count=99,
        follow_ups=home.follow_ups * SHORT_LIST,
        follow_ups_count=99,
        sent=home.sent * SHORT_LIST,
        learned=["Sign off with Best. " * 99] * SHORT_LIST,
        weeks=home.weeks * WEEKS,
        mailboxes=home.mailboxes * 99,
        paused_until=entry.card.approval.created_at,
    )
    assert list(view_faults(home_view(fullest))) == []
    digest = replace(await so_far(world.services, robin.id), waiting_count=99, notice_ids=range(99), ignored=99)
    digest = replace(digest, waiting=[entry] * MOST_WAITING, notices=[entry] * MOST_NOTICES)
    assert len(digest_message(digest, cleared=1).blocks) <= 50

    async with world.db.transaction() as sql:
        await sql.execute(
            """SET LOCAL session_replication_role = replica;
               WITH added AS (
                   INSERT INTO approvals (team_id, desk_id, thread_id, state, outcome, settled_at)
                   SELECT team_id, desk_id, thread_id, 'settled', 'done', now() - n * interval '1 minute'
                   FROM (SELECT * FROM approvals LIMIT 1) a, generate_series(1, 100000) n RETURNING id)
               INSERT INTO listings (approval_id) SELECT id FROM added;
               ANALYZE approvals, listings"""
        )
    desks = [robin.mailbox.desk_id]
    for query, arguments in ((listings.OPEN_AT, [desks]), (listings.DONE_LATELY, [desks, SHORT_LIST])):
        [plan] = await world.db.fetchval(f"EXPLAIN (ANALYZE, BUFFERS, FORMAT JSON) {query}", *arguments)
        assert plan["Plan"]["Shared Hit Blocks"] + plan["Plan"]["Shared Read Blocks"] < 50, plan
