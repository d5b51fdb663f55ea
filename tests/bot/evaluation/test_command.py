"""`countersign eval` as a person runs it: on a file, on the shipped set and on their own past decisions."""

import json

import pytest

from bot.evaluation.replay import read_replay
from bot.setup.settings import SetupError
from tests.support.evaluating import judges, line
from tests.support.mails import mail
from tests.support.model import calls, drafts, text_of, triages


async def test_a_file_is_scored_with_model_settings_alone(unstarted_world):
    world = unstarted_world
    # Opening this database would fail.
    world.environment = {"DATABASE_URL": "not a database", "HOME": str(world.folder)}
    (world.folder / "mine.jsonl").write_text(f"{line()}\n", encoding="utf-16")
    code, said = await world.run("eval", "mine.jsonl")
    assert (code, said.splitlines()[0][:26]) == (1, "OPENAI_API_KEY is not set.")

    world.model.will("Triage", 401)
    code, said = await world.run("eval", "mine.jsonl", OPENAI_BASE_URL=world.model.url)
    assert code == 1
    assert "Every mail failed. The model refused our API key." in said

    code, said = await world.run("eval", "--offline", "--limit", "8", OPENAI_BASE_URL=world.model.url)
    assert code == 0
    assert "(model-labelled): 8 scored" in said and "8/8" in said
    assert "no claim about quality" in " ".join(said.split())
    assert "failed:" not in said and "not judged" not in said
    assert len(world.model.requests) == 1
    assert [path.name for path in world.folder.iterdir()] == ["mine.jsonl"]


async def test_past_decisions_are_replayed_and_no_mail_is_shown(world, robin):
    async def arrives(subject, verdict="respond", sender="ben@partner.example"):
        world.model.will("Triage", triages(verdict))
        return await robin.receives(mail(subject=subject, sender=sender))

    settings = world.services.settings
    with pytest.raises(SetupError, match="nothing to replay"):
        await read_replay(settings, robin.address, 10)
    with pytest.raises(SetupError, match="is not connected"):
        await read_replay(settings, "nobody@acme.example", 10)

    await robin.clicks(await arrives("Erased", "notify"), "Dismiss")
    await world.db.execute("UPDATE mails SET content = '{}'")
    world.model.will("tools", calls("ask_owner", question="How many?"), drafts("Fourteen pallets."))
    card = await arrives("Pallets")
    await robin.says("14 of them", under=card)
    await robin.clicks(card, "Approve")
    await robin.clicks(await arrives("Dismissed", "notify"), "Dismiss")
    await robin.clicks(await arrives("Unclear"), "Reject")
    await arrives("Undecided")
    await arrives("Missed", "ignore", "gwen@partner.example")
    await robin.clicks(await robin.runs("/inbox ignored"), "Should have told me")
    await robin.clicks(await arrives("Silenced", sender="chad@pitch.example"), "Don't show me these")
    await robin.clicks(robin.whispers[-1], "Silence this sender")
    asked = mail(subject="Answered by phone")
    await robin.receives(asked)
    await robin.receives(mail(sender=robin.address, to="ben@partner.example", answering=asked), folder="Sent")

    replay = await read_replay(settings, robin.address, 10)
    assert [(case.mail.subject, case.triage, case.tools) for case in replay.cases] == [
        ("Answered by phone", "respond", None),
        ("Silenced", "ignore", ()),
        ("Missed", "notify", ()),
        ("Dismissed", "notify", ()),
        ("Pallets", "respond", ("write_email",)),
    ]
    assert len((await read_replay(settings, robin.address, 2)).cases) == 2
    excluding = settings.model_copy(update={"countersign_excluded_senders": "partner.example"})
    assert [case.mail.subject for case in (await read_replay(excluding, robin.address, 10)).cases] == ["Silenced"]

    async def rows():
        return [await world.db.fetchval(f"SELECT count(*) FROM {name}") for name in ("threads", "versions", "audit")]

    before = await rows()
    world.model.usual["Judgement"] = judges(True)
    out, _ = await (await world.spawn("eval", "--replay", robin.address, "--json")).communicate()
    report = json.loads(out)
    assert (report["triage"]["right"], report["mails"], report["erased"]) == (2, 5, 1)
    assert report["criteria"]["right"] == 1
    [judged] = map(text_of, world.model.asked("Judgement"))
    assert "Fourteen pallets." in judged and "14 of them" in judged
    assert not any(text in out.decode().lower() for text in ("pallets", "ben@", "so it reads", "14 of"))
    assert (await rows(), len(world.smtp.sent)) == (before, 1)
