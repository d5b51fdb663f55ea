"""People and admins read and change memory in Slack."""

import json

from agent.memory import book
from bot.playground.offline.server import answer as offline
from tests.support.memory import CHEERS, card_from, held, system_prompt, texts
from tests.support.model import DRAFT, learns


async def test_every_command_answers_privately_while_the_model_is_down(world):
    world.model.usual["Lessons"] = 401
    robin = world.person("Robin Hale")
    assert "Nothing is in your memory yet" in (await robin.runs("/memory list")).text
    typed = "R&D <lab> invoices go to billing@acme.example, *not* <!channel>"
    assert "m1 is stored and drafts get it" in (await robin.runs(f"/memory ADD {typed}")).text
    assert f"Added m1: {typed}" in robin.whispers[-2].text
    await robin.runs("/memory add “Keep replies short”")
    assert "Nothing changed" in (await robin.runs("/memory add keep replies short.")).text
    assert [(each.text, each.scope) for each in await held(robin)] == [(typed, ""), ("Keep replies short", "")]
    found = await robin.runs("/memory List INVOICES")
    assert typed in found.text and "short" not in found.text
    assert found.message.text == "1 memory"

    await robin.runs("/memory edit M2 Sign off with ‘Regards’")
    await robin.runs("/memory pin 2")
    assert (await held(robin))[1].pinned
    await robin.runs("/memory forget m1")
    exported = json.loads((await robin.runs("/memory export")).text.partition("\n")[2])
    assert [[change["change"] for change in each["history"]] for each in exported] == [
        ["added", "forgot"],
        ["added", "changed", "pinned"],
    ]
    for _ in range(3):
        await robin.runs("/memory undo")
    assert await texts(robin) == [typed, "Keep replies short"]

    question = await robin.runs("/memory reset")
    stale = question.frozen()
    assert len(await held(robin)) == 2
    await robin.clicks(question, "Forget all")
    assert await held(robin) == [] and question.buttons == ["Undo"]
    await robin.runs("/memory undo")
    await robin.clicks(stale, "Forget all")
    assert "used already" in robin.whispers[-1].text and len(await held(robin)) == 2

    for command, answer in {
        "frget m1": "Did you mean `/memory forget`?",
        "add": "Say what to remember",
        "edit m1": "Say what to remember",
        "forget": "Name a memory by its id",
        "pin m" + "9" * 30: "Name a memory by its id",
        "forget m1 m77": "There is no m77",
        "add " + "x" * 1501: "holds 1,500 characters",
        "restore m1": "Nothing changed",
        "restore": "Nothing was forgotten",
        "@nobody list": "no person or shared mailbox",
        "HELP": "/memory history ID",
    }.items():
        assert answer in (await robin.runs(f"/memory {command}")).text
    assert len(await held(robin)) == 2
    assert robin.sees() == []


async def test_a_contradiction_replaces_what_it_contradicts_and_no_more(world):
    robin = world.person("Robin Hale")
    world.model.usual["Lessons"] = offline
    for text in ("Always use emoji", "Sign off with Best. Keep it short.", "Never use emoji", "Sign off with Cheers"):
        await robin.runs(f"/memory add {text}")
    assert await texts(robin) == ["Keep it short.", "Never use emoji", "Sign off with Cheers"]
    assert any("Added m4" in each.text and "Forgot m1: Always use emoji" in each.text for each in robin.whispers)
    assert "Always use emoji" in (await robin.runs("/memory restore")).text
    assert "Restored m1" in (await robin.runs("/memory restore m1")).text
    assert await texts(robin) == ["Always use emoji", "Keep it short.", "Never use emoji", "Sign off with Cheers"]

    await robin.runs("/memory pin m1")
    world.model.will("Lessons", learns({"action": "retire", "id": "m1"}, {"text": "Use many emoji"}))
    assert "m1 is pinned" in (await robin.runs("/memory add No emoji")).text
    assert (await texts(robin))[4:] == ["No emoji"]

    forgot = await robin.runs("/memory forget m5")
    await robin.runs("/memory add Sign off with Regards")
    await robin.clicks(forgot, "Undo")
    assert [each.text for each in await held(robin) if each.rules] == ["Sign off with Cheers"]


async def test_similar_ids_share_nothing_and_only_admins_reach_others(world):
    ids = {"U1": "Una One", "U12": "Ugo Twelve", "john_doe": "John Doe", "john-doe": "Jon Doe"}
    people = [await world.person(name, id=id).connects() for id, name in ids.items()]
    for person in people:
        await person.runs(f"/memory add My code word is {person.name}!")
    for person in people:
        await card_from(person)
        for shown in (system_prompt(world), (await person.runs("/memory list")).text):
            assert [name for name in ids.values() if f"{name}!" in shown] == [person.name]

    una = people[0]
    for command in ("@ugo list", "@ugo export", "@ugo add x y", "@ugo", "team add x y", "team list"):
        assert "Only admins" in (await una.runs(f"/memory {command}")).text
    for command in ("forget m2", "history m2", "edit m2 x y", "pin m2"):
        assert "There is no m2" in (await una.runs(f"/memory {command}")).text
    assert await texts(people[1]) == ["My code word is Ugo Twelve!"]


async def test_an_admins_change_is_recorded_and_told_and_the_workspace_outranks_the_person(unstarted_world):
    world = unstarted_world
    await world.start(countersign_admins="U0ADA")
    robin, admin = await world.person("Robin Hale").connects(), world.person("Ada Admin")
    await admin.runs("/memory @robin add For ben@partner.example, sign off with Cheers")
    [told] = robin.sees()
    assert f"<@{admin.id}> changed your memory" in told.text and "sign off with Cheers" in told.text
    assert await world.db.fetchval("SELECT actor FROM audit WHERE event = 'memory'") == admin.id
    await robin.runs("/memory add Sign off with Warmly")
    assert CHEERS in (await card_from(robin)).text

    await admin.runs("/memory Team add Sign off with “Kind regards”")
    assert DRAFT.replace("Best", "Kind regards") in (await card_from(robin)).text
    assert "Cheers" not in system_prompt(world)
    assert "workspace rule" in (await robin.runs("/memory list regards")).text
    assert "An admin can" in (await robin.runs("/memory forget m3")).text
    assert "A workspace rule comes first" in (await robin.runs("/memory add Sign off with Yours")).text
    await robin.clicks(told, "Undo")
    assert await texts(robin) == ["Sign off with Yours"]


async def test_the_manager_browses_adds_edits_pins_and_forgets(world):
    robin = world.person("Robin Hale")
    await robin.runs("/memory")
    await robin.clicks(robin.modal, "Add")
    assert "address" in (await robin.submits({"Memory": "Ben hates calls", "Only for": "not a domain"}))["Only for"]
    assert await robin.submits({"Only for": "@Partner.example", "Category": "contact"}) == {}
    assert "Ben hates calls (for partner.example)" in robin.modal.text

    assert "Nothing here yet" in (await robin.clicks(robin.modal, "Writing (0)")).text
    await robin.clicks(robin.modal, "Contact (1)")
    await robin.clicks(robin.modal, "Edit")
    await robin.member.command(robin.dm, "/memory edit m1 Ben hates video calls")
    assert "changed meanwhile" in (await robin.submits(Memory="Ben prefers mail"))["Memory"]
    robin.member.cancel()
    await robin.clicks(robin.modal, "Edit")
    await robin.submits(Memory="Ben prefers mail")
    assert "pinned" in (await robin.clicks(robin.modal, "Pin")).text
    assert "Ben hates calls" in (await robin.clicks(robin.modal, "History")).text
    robin.member.cancel()
    [memory] = await held(robin)
    assert (memory.text, memory.scope, memory.pinned) == ("Ben prefers mail", "partner.example", True)
    assert "Forgot m1" in (await robin.clicks(robin.modal, "Forget")).text
    assert await held(robin) == []
    await robin.clicks(robin.modal, "Forgotten (1)")
    assert "Restored m1" in (await robin.clicks(robin.modal, "Restore")).text
    assert await texts(robin) == ["Ben prefers mail"]


async def test_a_changed_only_for_outranks_the_words(world):
    robin = world.person("Robin Hale")
    await robin.runs("/memory add For partner.example, sign off with Regards")
    await robin.runs("/memory")
    for fields, scope, text in (
        ({"Only for": "client.example"}, "client.example", "Sign off with “Regards”"),
        ({"Only for": "", "Memory": "For client.example, no greeting"}, "", "For client.example, no greeting"),
    ):
        await robin.clicks(robin.modal, "Edit")
        assert await robin.submits(fields) == {}
        [memory] = await held(robin)
        assert (memory.scope, memory.text, len(memory.rules)) == (scope, text, 1)
    assert "Understood as a rule for everyone: No greeting" in robin.sees()[-1].text


async def test_a_name_after_the_command_never_changes_the_admins_own_memory(world):
    admin, sam = world.person("Ada Admin", is_admin=True), world.person("Sam Stone")
    assert "put the name before `add`" in (await admin.runs("/memory add @sam Keep it short")).text
    assert await held(admin) == await held(sam) == []
    await admin.runs('/memory add "@sam is my deputy"')
    await sam.runs("/memory add Keep it short")
    assert "Keep it short" in (await admin.runs("/memory list @sam")).text
    await admin.clicks(await admin.runs("/memory reset @sam"), "Forget all")
    assert (await texts(admin), await held(sam)) == (["@sam is my deputy"], [])


async def test_a_full_memory_drops_what_was_inferred_longest_ago_and_still_fits_slack(world, monkeypatch):
    monkeypatch.setattr(book, "CAP", 45)
    robin = world.person("Robin Hale")
    holder = book.Holder.person(world.services.team_id, robin.id)
    async with world.db.transaction() as sql:
        for source, count in (("edit", 1), ("typed", book.CAP - 1)):
            lesson = await book.Book.by_hand(sql, holder, robin.id, source)
            for number in range(count):
                await lesson.add(book.Content(category="fact", text=f"{source} {number} {'long ' * 280}"))

    assert "Forgot m1: edit 0" in (await robin.runs("/memory add One more")).text
    assert "Forget some first" in (await robin.runs("/memory add And another")).text
    assert len(await held(robin)) == book.CAP
    assert "more. Narrow it" in (await robin.runs("/memory list")).text
    await robin.runs("/memory")
    assert "typed 24" in (await robin.clicks(robin.modal, "Older")).text
    await robin.runs("/memory export")
    [sent] = robin.sees()
    assert [each["name"] for each in sent.message.files] == ["memory.json"]
