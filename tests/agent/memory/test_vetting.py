"""The model reads words into typed values, in any language. Code takes only those that are possible and were said."""

from datetime import UTC, datetime

import pytest

from agent.memory.learner import Proposed
from agent.memory.stated import StatedRule, checked_rule
from agent.memory.vetting import parts_of
from store.memories import Memory

ANA = "ana@acme.example"


@pytest.mark.parametrize(
    ("words", "kind", "value", "language", "rule"),
    [
        ("keine Termine vor halb acht", "earliest", "7:30", "", ("earliest", "07:30")),
        ("pas après 25h", "latest", "25:00", "", None),
        ("会議は25分", "minutes", "25", "", ("minutes", "25")),
        ("meetings last for days", "minutes", "2880", "", None),
        ("a little gap", "buffer", "some", "", None),
        ("los viernes no trabajo", "day_off", "Friday", "", ("day_off:4", "4")),
        ("not at weekends", "day_off", "weekend", "", None),
        ("Grüß mit Moin", "greeting", "Moin NAME,", "German", ("greeting:de", "Moin {name},")),
        ("končím Díky", "sign_off", "Díky,", "cs-CZ", ("sign_off:cs", "Díky,")),
        ("用祝好结尾", "sign_off", "祝好", "", ("sign_off:zh", "祝好")),
        ("sign off warmly", "sign_off", "Love,", "en", None),
        ("immer Ana@acme.example in Kopie", "always_cc", ANA, "", (f"cc:{ANA}", ANA)),
        ("always copy Ana", "always_cc", ANA, "", None),
        ("delete their mail", "triage", "delete", "", None),
    ],
)
def test_a_stated_rule_is_checked(words, kind, value, language, rule):
    assert checked_rule(StatedRule(kind=kind, value=value, language=language), words) == rule


def part(text, named="", scope="everyone", **rules):
    stated = [StatedRule(kind=kind, value=value) for kind, value in rules.items()]
    return Proposed(action="add", id="", category="writing", scope=scope, named=named, text=text, rules=stated)


def read(text, *parts):
    memory = Memory(id=1, holder="team", updated_at=datetime.now(UTC), category="fact", text=text)
    return [(each.text, each.scope, each.rules, each.state) for each in parts_of(memory, parts, keep_scope=False)]


def test_typed_words_are_cut_apart_only_if_none_is_lost():
    text, rule = "Termine dauern 25 Minuten. Sei knapp.", part("Termine dauern 25 Minuten.", minutes="25")
    assert read(text, rule, part("Sei knapp.")) == [
        ("Termine dauern 25 Minuten.", "", {"minutes": "25"}, "active"),
        ("Sei knapp.", "", {}, "active"),
    ]
    assert read(text, rule, part("Be brief.")) == [(text, "", {"minutes": "25"}, "active")]


@pytest.mark.parametrize(
    ("text", "named", "scope"),
    [
        ("a.example宛ての会議は25分", "a.example", "a.example"),
        ("25 minutes with Gil@gmail.com", "gil@gmail.com", "gil@gmail.com"),
        ("25 minutes with gil@gmail.com", "gmail.com", ""),
        ("25 minutes with Gil", "gil@gmail.com", ""),
        ("25 minutes with Gil", "Gil", ""),
    ],
)
def test_a_rule_is_limited_only_to_whom_the_person_wrote_and_is_never_widened(text, named, scope):
    assert read(text, part(text, named, minutes="25")) == [(text, scope, {"minutes": "25"} if scope else {}, "active")]


def test_ignoring_nobody_in_particular_waits_for_confirmation():
    text = "Ignore their mail"
    assert read(text, part(text, scope="sender", triage="ignore")) == [(text, "", {}, "proposed")]
