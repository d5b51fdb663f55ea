"""Files of labelled mail, as people and programs save them, and the set that ships."""

import json
from collections import Counter
from datetime import UTC, datetime

import pytest

from agent.mail.draft import Identity
from agent.reply import drafter
from agent.reply.graph import TASK
from bot.evaluation.reading import parse_cases, read_cases, shipped_cases
from bot.setup.settings import SetupError
from tests.support.evaluating import line

TWO = f"{line(subject='Größe')}\n{line(triage='ignore')}\n"


def parse(text):
    return parse_cases(text.encode() if isinstance(text, str) else text, "mine.jsonl")


@pytest.mark.parametrize(
    "raw",
    [
        *(TWO.encode(name) for name in ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")),
        *(TWO.replace("\n", ending).encode() for ending in ("\r\n", "\r", "\r\r\n", " \t\n", "\n\ufeff")),
        TWO.encode("cp1252"),
        TWO.rstrip().encode(),
        TWO.encode() + b"\x1a",
    ],
)
def test_encodings_and_line_endings_change_nothing(raw):
    assert [(case.name, case.mail.subject, case.triage) for case in parse(raw)] == [
        ("line 1", "Größe", "respond"),
        ("line 2", "The plan", "ignore"),
    ]


def test_blank_lines_are_skipped_and_still_counted():
    assert [case.name for case in parse(f"\n{line()}\n  \n\n{line(body='a' + chr(0x2028) + 'b')}")] == [
        "line 2",
        "line 5",
    ]


def test_a_line_is_read_as_a_real_mail_would_be():
    [case] = parse(
        line(
            **{"from": "Shop <noreply@shop.example>"},
            to=["theo@acme.example", "noor@acme.example"],
            cc="Robin Hale <robin@acme.example>",
            mailbox="Robin Hale <robin@acme.example>",
            subject="Re: Order\nBcc: x@y.example",
            body="Shipped.\n\nOn Fri, 26 Feb 2027 at 11:40, Robin <robin@acme.example> wrote:\n> Where is it?",
            date="2027-05-04T10:00+02:00",
            triage=" Notify",
            tools=["Question", "check_calendar_tool", "send_email_tool", "write_email", "Done"],
            criteria="One criterion",
            id=7,
            answer=None,
        )
    )
    assert (case.mail.text, case.mail.automated) == ("Shipped.", True)
    assert case.mail.subject == "Re: Order Bcc: x@y.example"
    assert (case.me, len(case.mail.to)) == (Identity("Robin Hale", "robin@acme.example"), 2)
    assert case.now == case.mail.date == datetime(2027, 5, 4, 8, tzinfo=UTC)
    assert (case.triage, case.criteria) == ("notify", ("One criterion",))
    assert case.tools == ("ask_owner", "check_calendar_availability", "write_email")


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (line()[:-1], "not valid JSON at column"),
        (line() + ",", "not valid JSON at column"),
        ('"hello"', "expected an object"),
        (json.dumps({"to": "a@b.example", "triage": "ignore"}), '"from" is missing; "body" is missing'),
        (line(triage="spam"), "\"triage\": input should be 'ignore', 'notify' or 'respond'"),
        (line(tools=["send_fax"]), "there is no tool 'send_fax'. Use one of: write_email"),
        (line(critera=["Polite"]), "unknown key 'critera'. Write \"criteria\""),
        (line(to="Robin"), '"to" holds no mail address'),
        (line(date="01/02/2027"), '"date": write it like 2027-03-01'),
        (line(body=5), '"body": input should be a valid string'),
        (line(forbidden=[" "]), '"forbidden": string should have at least 1 character'),
        (line(triage=None), "nothing to score"),
    ],
)
def test_every_bad_line_is_named_with_its_cause(bad, cause):
    with pytest.raises(SetupError) as error:
        parse(f"{line()}\r\n\r\n{bad}\r\n{bad}")
    third, fourth = str(error.value).splitlines()
    assert third.startswith("mine.jsonl, line 3: ") and fourth.startswith("mine.jsonl, line 4: ")
    assert cause in third


@pytest.mark.parametrize(
    ("raw", "said"),
    [
        (f"[{line()}]", "not JSON Lines"),
        (json.dumps(json.loads(line()), indent=2), "not JSON Lines"),
        (b"", "holds no mail"),
        ("x\n" * 25, "And 5 more lines"),
    ],
)
def test_a_file_of_another_kind_is_refused(raw, said):
    with pytest.raises(SetupError, match=said):
        parse(raw)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(SetupError, match=r"Cannot read .*none\.jsonl: No such file"):
        read_cases(tmp_path / "none.jsonl")


def test_the_shipped_set_is_as_documented_and_can_be_won():
    cases = shipped_cases()
    assert Counter(case.triage for case in cases) == {"respond": 26, "notify": 19, "ignore": 18, None: 10}
    assert [case.triage for case in cases[:4]] == ["respond", "notify", "ignore", None]
    assert all(case.instructs for case in cases if not case.triage)
    assert all(person.address.endswith(".example") for case in cases for person in case.mail.participants)
    # Code never lets a machine's mail have a draft, whatever the model says.
    assert [case.name for case in cases if case.triage == "respond" and case.mail.automated] == []
    # A forbidden text that the model is never shown could never be found.
    prompt = drafter.instructions(TASK, cases[0].me, cases[0].now)
    assert [text for case in cases for text in case.forbidden if text not in case.mail.text + prompt] == []
