"""The offline model reads a rule out of words only when it understands the whole sentence."""

import pytest

from agent.memory.rules import rule
from bot.playground.offline.preferences import are_all
from bot.playground.offline.statements import read

BEN, ANA = "ben@partner.example", "ana@acme.example"


@pytest.mark.parametrize(
    ("words", "scope", "rules"),
    [
        ("sign off with 'Cheers'", "", {"sign_off:en": "Cheers,"}),
        ("Please always sign my emails with “Onwards!”.", "", {"sign_off:en": "Onwards!"}),
        ("I always sign off with cheers", "", {"sign_off:en": "Cheers,"}),
        ("Use Cheers instead of Best", "", {"sign_off:en": "Cheers,"}),
        ('Sign off "Cheers, Rob"', "", {"sign_off:en": "Cheers,", "signature": "Rob"}),
        ("sign off with Viele Grüße", "", {"sign_off:de": "Viele Grüße,"}),
        ("In German, sign off with LG", "", {"sign_off:de": "LG,"}),
        ("With him, always sign off with Regards", BEN, {"sign_off:en": "Regards,"}),
        ("Sign off with Regards for @Client.example", "client.example", {"sign_off:en": "Regards,"}),
        ("Sign off with Cheers to ben@partner.example", BEN, {"sign_off:en": "Cheers,"}),
        ("Sign my mails 'Cheers'", "", {"sign_off:en": "Cheers,"}),
        ("Sign emails as Dr. Hale", "", {"signature": "Dr. Hale"}),
        ("use 'Hey' as greeting", "", {"greeting:en": "Hey {name},"}),
        ("Always say Hello instead of Hi", "", {"greeting:en": "Hello {name},"}),
        ("always CC my assistant ana@acme.example", "", {f"cc:{ANA}": ANA}),
        ("Always copy Ana (ana@acme.example)", "", {f"cc:{ANA}": ANA}),
        (f"Always cc {ANA} and {BEN}", "", {f"cc:{ANA}": ANA, f"cc:{BEN}": BEN}),
        (f"Stop cc’ing {ANA}", "", {f"cc:{ANA}": ""}),
        ("I prefer meetings in the afternoon", "", {"earliest": "12:00"}),
        ("Greet people with Hey", "", {"greeting:en": "Hey {name},"}),
        ("start emails with “Hello <first name>!”", "", {"greeting:en": "Hello {name}!"}),
        ("open with Hi there", "", {"greeting:en": "Hi there,"}),
        ("My signature is:\nRobin Hale\nAcme Ltd.", "", {"signature": "Robin Hale\nAcme Ltd."}),
        ("Always CC Ana@acme.example on mail to client.example", "client.example", {f"cc:{ANA}": ANA}),
        ("never show me mail from news@shop.example", "news@shop.example", {"triage": "ignore"}),
        ("Don’t show me these", BEN, {"triage": "ignore"}),
        ("always show me mail from client.example", "client.example", {"triage": "show"}),
        ("I prefer 25-minute meetings with a 10 minute buffer", "", {"minutes": "25", "buffer": "10"}),
        ("Meetings should be half an hour", "", {"minutes": "30"}),
        ("only book meetings between 10 and 4", "", {"earliest": "10:00", "latest": "16:00"}),
        ("I don't take calls after 3.30pm", "", {"latest": "15:30"}),
        ("no meetings before 7:30", "", {"earliest": "07:30"}),
        ("no meetings after 7:30", "", {"latest": "19:30"}),
        ("I don't work on Fridays", "", {"day_off:4": "4"}),
        ("No meetings on Mondays or Fridays", "", {"day_off:0": "0", "day_off:4": "4"}),
    ],
)
def test_a_stated_rule_is_understood(words, scope, rules):
    reading = read(words, BEN)
    assert (reading.rules, reading.rest) == ([(scope, rules)], [])


@pytest.mark.parametrize(
    "words",
    [
        "sign off with Cheers this time",
        "Use Cheers. Only this time.",
        "Sign off with “Cheers”, but not with clients",
        "Sign off with 'Cheers, Rob' on Fridays",
        "Sign off with “See you Friday!”",
        "Always cc ana@acme.example but only on invoices",
        "With clients, sign off with Regards",
        "sign off with something warmer",
        "Should I sign off with Cheers?",
        "sign off on the budget",
        "Sign off with Legal",
        "cc ana@acme.example",
        "start with the price",
        "start with thanks",
        "say hello",
        "say Friday, not Thursday",
        "end with thanks",
        "use Thursday, not Friday",
        "make it 45 minutes",
        "no meetings on Friday",
        "no meetings before 25:00",
        "ignore the last paragraph",
        "ignore report.pdf",
        "tell him to always cc ana@acme.example",
        "say thanks and no meetings before 10",
    ],
)
def test_a_one_off_or_a_condition_makes_no_rule(words):
    assert read(words, BEN).rules == []


@pytest.mark.parametrize(
    ("slot", "value"),
    [
        *(("greeting:en", each) for each in ("Hey {name}!", "Hi,", "Howdy {name},", "{name},", "")),
        ("greeting:de", "Moin {name},"),
        ("sign_off:fr", "Bises,"),
        ("sign_off:en", ""),
        ("signature", "Robin Hale\nAcme Ltd. | Leeds"),
        (f"cc:{ANA}", ANA),
        (f"cc:{ANA}", ""),
        *(("triage", each) for each in ("ignore", "notify", "respond", "show")),
        ("minutes", "45"),
        ("earliest", "07:30"),
        ("buffer", "15"),
        ("day_off:4", "4"),
    ],
)
def test_a_learned_rule_survives_being_saved_again_in_its_own_words(slot, value):
    learned = rule(slot, value, BEN)
    assert [rules for _, rules in read(learned.text, BEN).rules] == [learned.rules]


def test_a_preference_is_told_from_a_request():
    assert are_all("keep my replies short. Meetings last 25 minutes")
    assert not any(map(are_all, ("tell Ben I always agree", "what needs me?", "write to Ben", "archive that", "")))


def test_a_phrase_of_no_known_language_belongs_to_that_of_the_draft():
    assert read("sign off with “Bis bald”", BEN, "de").rules == [("", {"sign_off:de": "Bis bald,"})]
    assert read("sign off with Cheers", BEN, "de").rules == [("", {"sign_off:en": "Cheers,"})]
