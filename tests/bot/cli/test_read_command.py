"""`countersign read`, with no settings."""

import json
import os
import subprocess
import sys

import pytest
from typer.testing import CliRunner

from bot.cli.main import app
from tests.support.mime import file, html, letter, multi, part
from tests.support.world import ROOT

MAIL = letter(
    multi("mixed", html("<p>Grüße \x1b[2J\u202ethere<p hidden>SECRET"), file("plan.pdf")),
    reply_to="clara@home.example",
    subject="Re: \x1b]0;x\x07plan",
)
PROSE = "Hello\n\nFrom now on we open at nine.\nBen: please note."
CALENDAR = (
    b"BEGIN:VCALENDAR\r\nVERSION:2.0\r\nBEGIN:VEVENT\r\nUID:1\r\nSUMMARY:Review\r\nDTSTART:20260610T110000Z\r\n"
    b"DTEND:20260610T120000Z\r\nEND:VEVENT\r\nEND:VCALENDAR\r\n"
)


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    mbox = b"".join(
        b"From ben Tue Jun  9 10:21:00 2026\n" + letter(part(PROSE), subject=subject) + b"\n\n" for subject in "AB"
    )
    for name, content in {"a.eml": MAIL, "empty.eml": b"", "week": CALENDAR, "box": mbox}.items():
        (tmp_path / name).write_bytes(content)


def run(*arguments):
    return CliRunner().invoke(app, ["read", *arguments])


def test_json_is_one_line_a_file_and_a_bad_file_does_not_stop_the_rest():
    result = run(
        "empty.eml", "gone.eml", ".", "a.eml", "week", "box", "--json", "--day", "2026-06-10", "--zone", "Europe/Berlin"
    )
    empty, gone, folder, mail, calendar, *box = map(json.loads, result.stdout.splitlines())
    assert result.exit_code == 1
    assert empty == {"file": "empty.eml", "error": "This cannot be read as a mail: it is empty."}
    assert "No such file" in gone["error"] and "folder" in folder["error"]
    assert "gone.eml: No such file" in result.stderr
    assert (mail["from_address"], mail["from_name"]) == ("ben@partner.example", "Ben Okafor")
    assert (mail["reply_to"], mail["attachments"], mail["automated"]) == (["clara@home.example"], ["plan.pdf"], False)
    assert mail["text"] == "Grüße \u202ethere"
    assert calendar["busy"] == [["2026-06-10T13:00:00+02:00", "2026-06-10T14:00:00+02:00"]]
    assert [(each["number"], each["subject"], each["text"]) for each in box] == [(1, "A", PROSE), (2, "B", PROSE)]


def test_a_person_sees_the_mail_and_the_terminal_obeys_none_of_it():
    result = run("a.eml")
    assert result.exit_code == 0
    for shown in ("Reply to:    clara@home.example", "Attachments: plan.pdf", "HTML hides", r"Grüße \u202ethere"):
        assert shown in result.stdout
    assert result.stdout.replace("\n", "").isprintable() and "SECRET" not in result.stdout


@pytest.mark.parametrize(
    ("option", "value", "advice"), [("--day", "1/2/26", "2026-03-16"), ("--zone", "Mars", "Europe/Berlin")]
)
def test_a_bad_option_says_how_to_write_it(option, value, advice):
    result = run("week", option, value)
    assert result.exit_code == 2 and advice in result.stderr


def test_it_runs_in_an_ascii_terminal_without_loading_the_rest_of_the_app():
    env = {"PYTHONPATH": str(ROOT), "PYTHONIOENCODING": "ascii", "PATH": os.environ["PATH"]}
    command = [sys.executable, "-X", "importtime", "-m", "bot", "read", "--json", "a.eml"]
    done = subprocess.run(command, env=env, capture_output=True, text=True, check=True)
    assert json.loads(done.stdout)["text"].startswith("Grüße")
    assert not [heavy for heavy in ("langchain", "slack_bolt", "asyncpg") if heavy in done.stderr]
