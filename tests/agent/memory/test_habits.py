"""When edits make a rule, and for whom."""

from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest

from agent.memory.edits import Owner, rules_from, slots_edited
from agent.memory.habits import Use, habit
from store.actions import Action
from store.choices import Choice
from store.memories import Memory

NOW = datetime.now(UTC)
PEOPLE = {"ben": "ben@a.example", "bea": "bea@a.example", "cy": "cy@b.example", "di": "di@c.example"}
PEOPLE |= {"gil": "gil@gmail.com"}


def rules_after(story):
    """In a story, `ben=X` is an edit to X in a mail to Ben, and `ben:X` an approval of a draft that had X."""
    uses, held = [], {}
    for step in story.split():
        name, value = step.replace("=", ":").split(":")
        uses.append(Use(PEOPLE[name], value, "=" in step))
        for made in habit("signature", uses, [*held.values()]):
            held[made.scope] = Memory(id=0, holder="", updated_at=NOW, **made.as_json() | {"source": "edit"})
    return {scope: memory.rules["signature"] for scope, memory in held.items()}


@pytest.mark.parametrize(
    ("story", "rules"),
    [
        ("ben=X cy=Y ben:X", {}),
        ("ben=X ben=Y ben=Z", {}),
        ("cy:Z ben=X ben=X", {"": "X"}),
        ("ben=X ben=X ben=Y ben=Y", {"": "Y"}),
        ("ben=X cy=X ben=Y cy=Y", {"": "Y"}),
        ("cy=X di=X ben=Y bea=Y", {"": "X", "a.example": "Y"}),
        ("ben=Y bea=Y cy=X di=X", {"": "X", "a.example": "Y"}),
        ("di:X ben=Y bea=Y cy=X cy=X", {"": "X", "a.example": "Y"}),
        ("cy=X di=X gil=Y gil=Y", {"": "X", "gil@gmail.com": "Y"}),
        ("bea=X cy=X ben=Y ben=Y", {"": "X", "ben@a.example": "Y"}),
        ("cy=X di=X ben=Y bea=Y ben=Z bea=Z", {"": "X", "a.example": "Z"}),
    ],
)
def test_a_rule_is_as_wide_as_the_evidence_allows(story, rules):
    assert rules_after(story) == rules


HI, DONE, BEST = "Hi Ben,\n\n", "Thanks, I have it.", "\n\nBest,\nRobin"


def edit(body, drafted=HI + DONE + BEST):
    def action(body):
        return Action(kind="draft", name="write_email", args={"to": [PEOPLE["ben"]], "body": body}, allowed=[])

    return Choice(1, 2, "edit", "U1", "", NOW, action(body), action(drafted), 1, None)


def rules_taught(history, held=()):
    owner = Owner("Robin Hale", UTC)
    made = [each for slot in slots_edited(history[-1], owner) for each in rules_from(slot, history, held, owner)]
    return {slot: value for each in made for slot, value in each.rules.items()}


@pytest.mark.parametrize(
    "phrase",
    [
        "Thanks and have a great day,",
        "Thanks and have a great day!",
        "Have a lovely rest of the week.",
        "Ciao,",
        "Stay safe out there, my friend",
        "今後ともよろしくお願いいたします。",
    ],
)
def test_whatever_replaces_the_sign_off_is_the_sign_off(phrase):
    assert rules_taught([edit(f"{HI}{DONE}\n\n{phrase}\nRobin")] * 2) == {"sign_off:en": phrase}


@pytest.mark.parametrize(
    ("body", "rules"),
    [
        (f"{HI}{DONE}\n\nRobin", {"sign_off:en": ""}),
        (f"{HI}Got it.\n\nI will read it today.\n\nRobin", {"sign_off:en": ""}),
        (f"{HI}Got it.\nThanks and have a great day,\nRobin", {"sign_off:en": "Thanks and have a great day,"}),
        (f"{HI}{DONE}\n\nUntil we meet again, Robin", {"sign_off:en": "Until we meet again,"}),
        (f"{HI}{DONE}\n\nUntil we meet again,\nBobby", {"sign_off:en": "Until we meet again,", "signature": "Bobby"}),
        (f"Top of the morning to you Ben!\n\n{DONE}{BEST}", {"greeting:en": "Top of the morning to you {name}!"}),
        (f"Ben様\n\n{DONE}{BEST}", {"greeting:en": "{name}様"}),
        (f"{DONE}{BEST}", {"greeting:en": ""}),
    ],
)
def test_an_edit_is_read_by_position(body, rules):
    assert rules_taught([edit(body)] * 2) == rules


def test_a_comma_does_not_make_another_habit_until_it_is_insisted_on():
    bare, comma = (f"{HI}{DONE}\n\n{each}\nRobin" for each in ("Cheers", "Cheers,"))
    history = [edit(bare), edit(comma)]
    assert rules_taught(history) == {"sign_off:en": "Cheers,"}
    held = [Memory(id=1, holder="", updated_at=NOW, category="writing", text="", rules=rules_taught(history))]
    assert rules_taught([*history, edit(bare, comma)], held) == {"sign_off:en": "Cheers,"}
    assert rules_taught([*history, *[edit(bare, comma)] * 2], held) == {"sign_off:en": "Cheers"}


def meeting(proposed, approved, minutes=30, day=11):
    def action(day, time, minutes):
        args = {"start": f"2027-01-{day}T{time}:00-05:00", "minutes": minutes, "attendees": [PEOPLE["ben"]]}
        return Action(kind="meeting", name="schedule_meeting", args=args, allowed=[])

    return Choice(1, 2, "edit", "U1", "", NOW, action(day, approved, minutes), action(11, proposed, 30), 1, None)


@pytest.mark.parametrize(
    ("history", "learned"),
    [
        ([meeting("09:00", "09:00", 45)] * 2, ["Meetings last 45 minutes"]),
        ([meeting("09:00", "10:30"), meeting("09:30", "10:00")], ["No meetings before 10:00"]),
        ([meeting("09:00", "10:30"), meeting("09:00", "09:00"), meeting("09:30", "10:00")], []),
        ([meeting("16:30", "15:00"), meeting("16:00", "15:30")], ["No meetings after 16:00"]),
        ([meeting("11:00", "11:15"), meeting("14:00", "14:15")], ["Keep 15 minutes between meetings"]),
        ([meeting("09:00", "11:00", day=12)] * 2, []),
        ([meeting("09:00", "11:00", 45)], []),
    ],
)
def test_edits_of_invitations_teach_length_hours_and_buffer(history, learned):
    owner = Owner("Robin Hale", ZoneInfo("America/New_York"))
    slots = slots_edited(history[-1], owner)
    assert [made.text for slot in slots for made in rules_from(slot, history, [], owner)] == learned
