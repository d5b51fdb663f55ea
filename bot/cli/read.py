"""`countersign read`."""

import io
import json
import os
import re
import sys
from collections.abc import Iterator
from datetime import UTC, date, datetime, tzinfo
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple
from zoneinfo import ZoneInfo

import typer

if TYPE_CHECKING:
    from agent.mail.message import Mail

_CALENDAR = re.compile(rb"(?:\xef\xbb\xbf|\xff\xfe|\xfe\xff)?\s*BEGIN:VCALENDAR", re.I)
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


class _Reading(NamedTuple):
    fields: dict[str, Any]
    text: str = ""
    problem: str = ""


def read(
    files: Annotated[
        list[Path], typer.Argument(metavar="FILE...", readable=False, help="Mail (.eml or mbox) or calendars (.ics).")
    ],
    as_json: Annotated[bool, typer.Option("--json", help="Print one line of JSON for each file.")] = False,
    day: Annotated[
        str | None, typer.Option(metavar="DATE", help="A calendar's day, like 2026-03-16. Default: today.")
    ] = None,
    zone: Annotated[
        str | None, typer.Option(help="That day's time zone, like Europe/Berlin. Default: this machine's.")
    ] = None,
) -> None:
    """Show a mail or calendar file as the assistant reads it."""
    place = _zone(zone)
    when = _day(day) if day else datetime.now(place).date()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    failed = False
    for path, reading in ((file, each) for file in files for each in _read(file, when, place)):
        title = f"{path}, mail {reading.fields['number']}" if "number" in reading.fields else str(path)
        if as_json:
            fields = {"file": str(path), **reading.fields, **({"error": reading.problem} if reading.problem else {})}
            print(_harmless(json.dumps(fields, ensure_ascii="utf" not in sys.stdout.encoding.lower())), flush=True)
        elif reading.text:
            several = len(files) > 1 or "number" in reading.fields
            print(_harmless(f"==> {title} <==\n{reading.text}\n" if several else reading.text), flush=True)
        if reading.problem:
            failed = True
            print(_harmless(f"{title}: {reading.problem}"), file=sys.stderr)
    if failed:
        raise typer.Exit(1)


def _read(path: Path, day: date, zone: tzinfo) -> Iterator[_Reading]:
    from agent.connectors.local.folder_files import split_mbox
    from agent.mail.limits import MAX_BYTES

    try:
        with path.open("rb") as file:
            raw = file.read(MAX_BYTES + 1)
        entries = split_mbox(path) if raw.startswith(b"From ") and path.is_file() else []
    except IsADirectoryError:
        yield _Reading({}, problem=f"This is a folder. Name the files in it, like {path / '*.eml'}.")
    except OSError as error:
        yield _Reading({}, problem=f"{error.strerror}.")
    else:
        if _CALENDAR.match(raw[:1000].replace(b"\0", b"")) or path.suffix.lower() == ".ics":
            yield _calendar(raw, day, zone)
        elif len(entries) < 2:
            yield _mail(raw)
        else:
            for number, reading in enumerate((_mail(entry.read()) for entry in entries), start=1):
                yield reading._replace(fields={"number": number, **reading.fields})


def _calendar(raw: bytes, day: date, zone: tzinfo) -> _Reading:
    from agent.calendar.busy import UnreadableCalendar
    from agent.calendar.day import read_day

    try:
        found = read_day(raw, day, zone)
    except UnreadableCalendar as error:
        return _Reading({}, problem=str(error))
    problem = "" if found.is_known else "An event could not be read, so part of the day is unknown."
    return _Reading(found.as_json(), found.as_text(), problem)


def _mail(raw: bytes) -> _Reading:
    from agent.mail.message import Unreadable
    from agent.mail.reader import read_mail

    try:
        mail = read_mail(raw)
    except Unreadable as error:
        return _Reading({}, problem=f"This cannot be read as a mail: {error}.")
    fields = {
        "from_address": mail.sender.address,
        "from_name": mail.sender.name,
        "subject": mail.subject,
        "reply_to": [person.address for person in mail.reply_to],
        "to": [person.address for person in mail.to],
        "cc": [person.address for person in mail.cc],
        "date": mail.date.isoformat() if mail.date else None,
        **mail.model_dump(
            include={"message_id", "text", "attachments", "links", "automated", "bounce_of", "hides_text"}
        ),
    }
    return _Reading(fields, _shown(mail))


def _shown(mail: "Mail") -> str:
    left_out = {"quoted history": mail.text != mail.full_text, "text that the HTML hides": mail.hides_text}
    rows = {
        "From": str(mail.sender) or "(nobody)",
        "Reply to": ", ".join(map(str, mail.reply_to)) if mail.reply_to != [mail.sender] else "",
        "To": ", ".join(map(str, mail.to)),
        "Cc": ", ".join(map(str, mail.cc)),
        "Date": f"{mail.date:%a %d %b %Y %H:%M %z}" if mail.date else "",
        "Subject": mail.subject or "(none)",
        "Attachments": ", ".join(mail.attachments),
        "Links": ", ".join(mail.links),
        "Automated": "yes, so it gets no draft unless you ask" if mail.automated else "",
        "Bounce of": mail.bounce_of,
        "Left out": ", ".join(what for what, is_so in left_out.items() if is_so),
    }
    lines = [f"{label + ':':<13}{value}" for label, value in rows.items() if value]
    return "\n".join([*lines, "", mail.text or "(no text)"])


def _harmless(text: str) -> str:
    """Escapes control characters, so that a mail cannot control the terminal. JSON reads the escapes back."""
    return _CONTROLS.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def _day(typed: str) -> date:
    try:
        day = date.fromisoformat(typed.strip())
    except ValueError:
        day = date.min
    if not 1900 <= day.year < 9000:
        raise typer.BadParameter(f"“{typed}” is not a date. Write it like 2026-03-16.", param_hint="--day")
    return day


def _zone(typed: str | None) -> tzinfo:
    if typed is None:
        return _local_zone()
    from agent.calendar.zones import named_zone

    if zone := named_zone(typed.strip()):
        return zone
    raise typer.BadParameter(f"“{typed}” is not a time zone. Write it like Europe/Berlin.", param_hint="--zone")


def _local_zone() -> tzinfo:
    """This machine's zone, by name if possible: a fixed offset would be wrong for days beyond a clock change."""
    name = os.environ.get("TZ", "").lstrip(":") or str(Path("/etc/localtime").resolve()).partition("zoneinfo/")[2]
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        return datetime.now().astimezone().tzinfo or UTC
