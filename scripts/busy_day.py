"""Plays a day that ends with every kind of card waiting and a job of every kind queued, for a release's fixture."""

import json
import os
import shutil
from dataclasses import replace
from pathlib import Path

from bot.admin.erase import erase_person
from bot.mailboxes.connect import Login, connect_mailbox
from store import preferences, queue
from tests.support.agents import Team, pays
from tests.support.follow_ups import asks_for, last_approval
from tests.support.model import calls, drafts, structured, triages
from tests.support.releases import MEETING_AT, TO_DANA, busy_cast, deliver
from tests.support.screen import Shown
from tests.support.world import Person, World, eventually

# The app enqueues its jobs as usual, and this trigger keeps them from running.
_HOLD_JOBS = """
    CREATE TABLE free_jobs AS SELECT unnest(ARRAY['advance', 'publish', 'take_request', 'follow_up']) AS name;
    CREATE FUNCTION hold_job() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
        IF NEW.entrypoint NOT IN (SELECT name FROM free_jobs) THEN
            NEW.execute_after = NEW.execute_after + interval '1000 days';
        END IF;
        RETURN NEW;
    END $$;
    CREATE TRIGGER hold_job BEFORE INSERT ON pgqueuer FOR EACH ROW EXECUTE FUNCTION hold_job()"""
_FREE_JOBS = """
    DROP FUNCTION hold_job CASCADE;
    DROP TABLE free_jobs;
    UPDATE pgqueuer SET execute_after = execute_after - interval '1000 days'
    WHERE execute_after > now() + interval '900 days'"""


async def fill(world: World) -> None:
    robin, ana, gus, team = busy_cast(world)
    os.environ["OPENAI_BASE_URL"] = world.model.url
    await world.start()
    await world.db.execute(_HOLD_JOBS)
    shared = {"channel": "C0SUPPORT", "approvers": [robin.id, ana.id]}
    await _connect(robin, "lost")
    await _connect(robin, "support", **shared, timers={"undo_for": 3600, "remind_after": 4 * 3600})
    await _connect(robin, "robin")
    await _connect(gus, "gus")
    wishes = replace(preferences.Preferences(), label_mail=True)
    await preferences.save(world.db, world.services.team_id, robin.id, wishes)

    await _waiting_cards(robin, ana, team)
    await _last_moments(robin, ana, gus)

    await world.stop()
    await world.start(work=False)
    await world.db.execute(_FREE_JOBS)
    for job in await world.db.fetch("SELECT id, payload FROM pgqueuer"):
        if "response_url" in (arguments := json.loads(job["payload"])):
            payload = json.dumps(arguments | {"response_url": ""}).encode()
            await world.db.execute("UPDATE pgqueuer SET payload = $2 WHERE id = $1", job["id"], payload)


async def _waiting_cards(robin: Person, ana: Person, team: Team) -> None:
    world = robin.world
    await robin.edits(await _card(robin, "robin/answered.eml"), Body="Hi Ben,\n\nCan you send yours?\n\nRobin")
    await asks_for(robin, "nudge", approval_id=await last_approval(world))
    world.model.will("tools", drafts("Hi Ben,\n\nAny news?\n\nRobin", subject="Re: The figures"))
    await world.db.execute("UPDATE follow_ups SET due_at = now()")
    await world.db.execute("UPDATE pgqueuer SET execute_after = now() WHERE entrypoint = 'follow_up'")
    await world.settle()
    await asks_for(robin, "remind", note="Water the plants")

    check = calls("check_calendar_availability", first_day=MEETING_AT[:10], last_day=MEETING_AT[:10])
    meeting = calls("schedule_meeting", title="Kick-off", start=MEETING_AT, attendees=["ben@partner.example"])
    await _card(robin, "robin/meeting.eml", check, meeting)

    await robin.clicks(await _card(robin, "robin/snoozed.eml"), "Snooze")
    await robin.submits({"When": "+3"})
    await _card(robin, "robin/long.eml", drafts("A long report. " * 540))
    world.model.will("Triage", triages("notify", summary="The car park closes on Friday."))
    await _card(robin, "robin/notice.eml")
    await _card(robin, "robin/outage.eml", 500, 500, 500)
    await _card(robin, "robin/approved.eml")
    await _card(robin, "robin/reworded.eml")
    await ana.clicks(await _card(ana, "support/undo.eml"), "Approve")
    await ana.clicks(await _card(ana, "support/claimed.eml", drafts("On its way. " * 680)), "Claim")

    unchecked = await _card(robin, "lost/unchecked.eml")
    shutil.rmtree("lost")
    await robin.clicks(unchecked, "Approve")

    world.model.will("tools", pays(("A1", 30)))
    await team.asks("refund A1")

    world.model.will("Wording", structured(subject="The trip", body=TO_DANA))
    world.model.will("tools", calls("draft", instruction="Say that I am in", to=["dana@other.example"]))
    await robin.says("From now on, keep it short. Email dana@other.example from robin@acme.example to say I am in")


async def _last_moments(robin: Person, ana: Person, gus: Person) -> None:
    """What people did just before the process stopped. No job runs for any of it."""
    world = robin.world
    eve = world.person("Eve Stone")
    await _connect(eve, "eve")
    await _card(eve, "eve/erased.eml")
    await erase_person(world.services, eve.id)
    await world.db.execute("DELETE FROM free_jobs")

    await robin.clicks(_showing(robin, "The invoice"), "Approve", times=2)
    # Words under a card are heard later when Slack has not yet confirmed its post.
    venue = _showing(robin, "The venue")
    key = await world.db.fetchval("UPDATE posts SET ts = NULL WHERE ts = $1 RETURNING key", venue.message.ts)
    await robin.says("Shorter please", under=venue)
    await world.db.execute("UPDATE posts SET ts = $2 WHERE key = $1", key, venue.message.ts)

    for number in range(5):
        await robin.runs(f"/memory add Office {number} is {'very ' * 160}far away")
    for command in ("/memory export", "/inbox audit", "/inbox search lease"):
        await robin.runs(command)
    await robin.clicks(await robin.runs("/inbox digest"), "Clear all notices")
    await robin.member.open_home()
    await gus.says("What needs me today?")
    await gus.runs("/inbox disconnect")
    await gus.submits()
    await ana.runs("/inbox connect")
    await ana.submits({"Mail address": ana.address})
    await ana.submits({"IMAP server": "localhost:993", "SMTP server": "localhost:465"}, Password="an example")

    # Loops and rare events queue these.
    async with world.db.transaction() as sql:
        await queue.enqueue(sql, "retire_gone", mailbox_id=robin.mailbox.id)
        await queue.enqueue(sql, "sum_up_burst", person=robin.id, more=True)
        await queue.enqueue(sql, "check_person", person=ana.id)
        await queue.enqueue(sql, "check_owners")
        await queue.enqueue(sql, "prune")


async def _connect(owner: Person, name: str, **desk: object) -> None:
    Path(name).mkdir()
    config = {"path": name, "outbox": f"{name}-sent"} | ({"ics": "robin.ics"} if name == "robin" else {})
    login = Login("folder", f"{name}@acme.example", config, {})
    owner.mailbox = await connect_mailbox(owner.world.services, login, owner=owner.id, desk_settings=desk)


async def _card(person: Person, name: str, *answers: object) -> Shown:
    channel = "C0SUPPORT" if name.startswith("support") else None
    before = len(person.sees(channel))
    person.world.model.will("tools", *answers)
    deliver(name)
    await eventually(lambda: person.sees(channel)[before:])
    await person.world.settle()
    return person.sees(channel)[before]


def _showing(person: Person, subject: str) -> Shown:
    return next(each for each in person.sees() if subject in each.text)
