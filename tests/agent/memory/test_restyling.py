"""A rule swaps stock wording. It cuts nothing else, doubles nothing, and yields to what was asked for."""

from types import SimpleNamespace

import pytest

from agent.memory.apply import styled

RULES = {"greeting:en": "Hey {name},", "sign_off:en": "Cheers,", "signature": "Rob\nAcme Ltd"}
DONE, END = "It is done.", "Cheers,\nRob\nAcme Ltd"


def restyled(body, spared=(), name="Ben Okafor", rules=RULES, language="", **config):
    return styled(body, rules, SimpleNamespace(name="Robin Hale", config=config), spared, name, language)


@pytest.mark.parametrize(
    "message",
    [
        "These are coming:\nRobin Hale\nAna Silva\nCleo Marsh",
        "These are coming:\nAna\nRobin",
        "It will be led by:\n\nRobin Hale",
        "Options:\n--\nA: 10\nB: 20",
        "The address is below.\nThanks\n12 High St\nLeeds",
        "We have the PS5.\nPS 4 is sold out.\nBy the way, it is cheap.",
    ],
)
@pytest.mark.parametrize("ending", ["", "\n\nRobin", "\n\nBest,\nRobin"])
def test_a_message_that_looks_like_an_ending_is_kept(message, ending):
    assert restyled(f"Hi Ben,\n\n{message}{ending}") == f"Hey Ben,\n\n{message}\n\n{END}"


@pytest.mark.parametrize(
    "below",
    [
        "\n\np.s. bring the key, please.",
        "\n\nNB: the code is 4411",
        "\n\nZoom: https://zoom.example/123",
        "\n\nThis message is meant for you only.",
        "\nThe office is shut on that day.",
        "\n555 0100",
    ],
)
def test_what_is_below_the_name_is_kept(below):
    assert restyled(f"Hi Ben,\n\n{DONE}\n\nThanks,\nRobin{below}") == f"Hey Ben,\n\n{DONE}\n\n{END}{below}"


@pytest.mark.parametrize(
    ("written", "ending"),
    [
        *((f"\n\n{each}", END) for each in ("Best – Robin", "Thanks Robin", "Cheers 🙂\nRobin", END)),
        (" Best, Robin", END),
        ("\n\nBest regards\n\nThe Acme Team", END),
        ("\n\nRegards,\nRobin Hale\nManager\n\nAcme Ltd", END),
        ("\n\nLooking forward to hearing from you,\nRobin", END),
        ("\n\nSee you Friday!\nRobin", f"See you Friday!\n\n{END}"),
        ("\n\nWith deepest sympathy,\nRobin", "With deepest sympathy,\nRob\nAcme Ltd"),
    ],
)
def test_a_mail_ends_once(written, ending):
    assert restyled(f"Hi Ben,\n\n{DONE}{written}") == f"Hey Ben,\n\n{DONE}\n\n{ending}"


@pytest.mark.parametrize(
    ("written", "name", "opening"),
    [
        *((each, "Ben Okafor", "Hey Ben,") for each in ("Hi again Ben,", "Hi Ben 👋", "Mr. Okafor,", "Dear customer,")),
        *((each, "Ben Okafor", each) for each in ("Happy birthday Ben!", "Thanks, Ben!", "Hi Ben, OK.")),
        *((each, "Ben Okafor", each) for each in ("To whom it may concern,", "Morning Meeting Notes:")),
        *(("Hello,", each, "Hey Ben,") for each in ("Dr Ben Okafor", "Ben Okafor, PhD", "Okafor, Ben")),
        *(("Hello,", each, "Hey,") for each in ("Acme Billing", "Dr. Okafor", "")),
        ("Hi guys,", "Ben Okafor", "Hey guys,"),
    ],
)
def test_a_mail_greets_once_and_by_a_real_name(written, name, opening):
    assert restyled(f"{written}\n\n{DONE}", name=name) == f"{opening}\n\n{DONE}\n\n{END}"


@pytest.mark.parametrize(
    "body",
    [
        "Hallo Ben,\n\nMeeting at 10 in Berlin.\n\nViele Grüße\nRob\nAcme Ltd",
        "Sehr geehrter Herr Weber,\n\nHerr Maier will den Termin am See.\n\nMit besten Empfehlungen\nRob\nAcme Ltd",
        "Guten Tag Ben,\n\nthe Terms of Service are ok.\n\nMit freundlichen Grüßen\nRob\nAcme Ltd",
        "Ahoj Bene,\n\nto je v pořádku, i my to tak máme.\n\nS pozdravem\nRob\nAcme Ltd",
    ],
)
def test_a_few_english_words_do_not_make_a_mail_english(body):
    assert restyled(body) == body


def test_the_language_that_the_drafter_names_chooses_the_rules():
    body = "Dobrý den,\n\nto by to my.\n\nS pozdravem\nRobin"
    rules = {"sign_off:en": "Cheers,", "sign_off:": "Warmly,", "greeting:cs": "Ahoj,"}
    assert restyled(body, rules=rules, language="sk") == body
    assert restyled("Hi,\n\nOK.", rules=rules, language="cs") == "Ahoj,\n\nOK."


@pytest.mark.parametrize(("spared", "kept"), [("greeting", "Dear"), ("sign_off", "Yours truly"), ("signature", "Ana")])
def test_what_was_asked_for_stays(spared, kept):
    body = restyled(f"Dear Ben,\n\n{DONE}\n\nYours truly,\nRobin and Ana", [spared])
    assert [part for part in ("Dear", "Yours truly", "Ana") if part in body] == [kept]


@pytest.mark.parametrize("sign_off", ["Thanks and have a great day,", "Have a lovely rest of the week."])
def test_an_unusual_phrase_that_the_model_already_wrote_is_not_added_again(sign_off):
    rules = {"greeting:en": "Top of the morning to you {name}!", "sign_off:en": sign_off}
    body = f"Top of the morning to you Ben!\n\n{DONE}\n\n{sign_off}\nRobin"
    assert restyled(body, rules=rules) == body == restyled(f"Hi Ben,\n\n{DONE}\n\nBest,\nRobin", rules=rules)


def test_neither_a_name_nor_a_sign_off_is_given_twice_by_two_rules():
    body = f"{DONE}\n\nBest,\nRobin"
    assert restyled(body, rules={"sign_off:en": "Robin,"}) == f"{DONE}\n\nRobin"
    assert restyled(body, rules={"signature": "Regards,\nRobin Hale"}) == f"{DONE}\n\nBest,\nRobin Hale"
    assert restyled(body, rules={}, signature="Regards,\nRobin Hale") == f"{DONE}\n\nBest,\nRobin Hale"
