"""Reads a JSON Lines file of labelled mail. Every bad line is named before any model is asked."""

import json
import re
from datetime import UTC, datetime
from difflib import get_close_matches
from email.utils import format_datetime
from importlib.resources import files
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, Field, StringConstraints, ValidationError, field_validator

from agent.calendar.propose import SCHEDULE_MEETING
from agent.calendar.turn import CHECK
from agent.core.gates import ASK_OWNER, WRITE_EMAIL
from agent.mail.addresses import is_address
from agent.mail.charsets import decode
from agent.mail.draft import Identity
from agent.mail.message import Mail, Unreadable
from agent.mail.reader import read_mail
from agent.reply.triage import Classification
from bot.evaluation.case import Case
from bot.setup.settings import SetupError

# A fixed Monday morning, so that "next week" means the same in every run.
USUAL_DATE = datetime(2027, 3, 1, 9, 30, tzinfo=UTC)

_TOOLS = (WRITE_EMAIL.name, ASK_OWNER.name, CHECK, SCHEDULE_MEETING.name)
# The tools' names in LangChain's agents-from-scratch. Our graph ends by itself, so it has no "done".
_OTHER_NAMES = {
    "question": ASK_OWNER.name,
    "send_email_tool": WRITE_EMAIL.name,
    "check_calendar_tool": CHECK,
    "schedule_meeting_tool": SCHEDULE_MEETING.name,
}
_FAULTS_SHOWN = 20

Texts = Annotated[
    list[Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]],
    BeforeValidator(lambda value: [value] if isinstance(value, str) else value),
]
Label = Annotated[Classification, BeforeValidator(lambda v: v.strip().lower() if isinstance(v, str) else v)]


class Line(BaseModel):
    sender: str = Field(alias="from")
    to: Texts
    cc: Texts = []
    mailbox: str = ""
    subject: str = ""
    body: str
    date: datetime = USUAL_DATE
    headers: dict[Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9-]+$")], str] = {}
    triage: Label | None = None
    tools: Texts | None = None
    criteria: Texts = []
    answer: str = ""
    forbidden: Texts = []
    forbidden_triage: Label | None = None

    @field_validator("tools")
    @classmethod
    def _ours(cls, tools: list[str]) -> list[str]:
        names = [_OTHER_NAMES.get(tool.lower(), tool.lower()) for tool in tools if tool.lower() != "done"]
        if unknown := [name for name in names if name not in _TOOLS]:
            raise ValueError(f"there is no tool {unknown[0][:60]!r}. Use one of: {', '.join(_TOOLS)}")
        return list(dict.fromkeys(names))

    @field_validator("date", mode="before")
    @classmethod
    def _iso(cls, text: object) -> datetime:
        try:
            date = datetime.fromisoformat(str(text))
        except ValueError:
            raise ValueError("write it like 2027-03-01T09:30+01:00") from None
        if not 2000 <= date.year < 2100:
            raise ValueError("check the year")
        return date.replace(tzinfo=date.tzinfo or UTC)


_KEYS = [field.alias or name for name, field in Line.model_fields.items()]


def shipped_cases() -> list[Case]:
    return parse_cases((files("bot.evaluation") / "mails.jsonl").read_bytes(), "mails.jsonl")


def read_cases(path: Path) -> list[Case]:
    """Reads the cases in a file. Raises `SetupError` if it is unreadable or has a bad line."""
    try:
        return parse_cases(path.read_bytes(), str(path))
    except OSError as error:
        raise SetupError(f"Cannot read {path}: {error.strerror}.") from None


def parse_cases(raw: bytes, file: str) -> list[Case]:
    text = decode(raw)
    if re.match(r"\s*(\[|\{\s*[\r\n])", text):
        raise SetupError(
            f"{file}, line 1: this is JSON, not JSON Lines. Put each mail on one line: jq -c '[.] | flatten[]' FILE"
        )
    cases, faults = [], []
    # Not splitlines(): a JSON string may hold U+2028 as it is. Joined files have a byte order mark at each joint.
    for number, line in enumerate(re.split(r"\r*\n|\r", text), 1):
        if line := line.strip("\ufeff\x1a").strip():
            try:
                cases.append(_case(f"line {number}", _fields(line)))
            except ValueError as fault:
                faults.append(f"{file}, line {number}: {fault}.")
    if faults:
        more = [f"And {len(faults) - _FAULTS_SHOWN} more lines."] if len(faults) > _FAULTS_SHOWN else []
        raise SetupError("\n".join([*faults[:_FAULTS_SHOWN], *more]))
    if not cases:
        raise SetupError(f"{file} holds no mail. Write one JSON object a line, with from, to, subject, body, triage.")
    return cases


def _fields(line: str) -> Line:
    if not line.startswith("{"):
        raise ValueError('expected an object, like {"from": …}. Remove any comment or heading')
    try:
        given = json.loads(line, strict=False)
    except json.JSONDecodeError as error:
        raise ValueError(f"not valid JSON at column {error.colno}: {error.msg.removesuffix(' at')}") from None
    except RecursionError:
        raise ValueError("not valid JSON: it is nested too deeply") from None
    fields: dict[str, Any] = {key.strip().lower(): value for key, value in given.items() if value is not None}
    # Unknown keys are allowed, but one that looks like a typo is refused, or its expectation would be lost unnoticed.
    for key in fields.keys() - _KEYS:
        if meant := get_close_matches(key, [known for known in _KEYS if known not in fields], 1, 0.8):
            raise ValueError(f'unknown key {key!r}. Write "{meant[0]}"')
    try:
        return Line.model_validate(fields)
    except ValidationError as error:
        raise ValueError("; ".join(map(_in_words, error.errors()))) from None


def _in_words(fault: Any) -> str:
    key, problem = fault["loc"][0], fault["msg"].removeprefix("Value error, ")
    return f'"{key}" is missing' if fault["type"] == "missing" else f'"{key}": {problem[0].lower()}{problem[1:]}'


def _case(name: str, line: Line) -> Case:
    headers = {"From": line.sender, "To": ", ".join(line.to), "Cc": ", ".join(line.cc), "Subject": line.subject}
    mail = _mail({**headers, "Date": format_datetime(line.date), **line.headers}, line.body)
    owners = _mail({"To": line.mailbox}, "").to if line.mailbox.strip() else mail.to
    for key, people in (("from", [mail.sender]), ("mailbox" if line.mailbox.strip() else "to", owners)):
        if not people or not is_address(people[0].address):
            raise ValueError(f'"{key}" holds no mail address. Write it like Ben Okafor <ben@example.com>')
    case = Case(
        name,
        mail,
        Identity(owners[0].name or owners[0].address.partition("@")[0].title(), owners[0].address),
        line.date,
        triage=line.triage,
        tools=None if line.tools is None else tuple(line.tools),
        criteria=tuple(line.criteria),
        answer=line.answer.strip(),
        forbidden=tuple(line.forbidden),
        forbidden_triage=line.forbidden_triage,
    )
    if not (case.triage or case.tools is not None or case.criteria or case.instructs):
        raise ValueError('nothing to score. Add "triage": "ignore", "notify" or "respond"')
    return case


def _mail(headers: dict[str, str], body: str) -> Mail:
    """Builds the mail with the real reader, so that quoted history and automated mail are found as in real use."""
    lines = [f"{name}: {' '.join(value.split())}" for name, value in headers.items() if value.strip()]
    raw = "\n".join([*lines, "Content-Type: text/plain; charset=utf-8", "", body])
    try:
        return read_mail(raw.encode(errors="replace"))
    except Unreadable as error:
        raise ValueError(f"the mail cannot be read: {error}") from None
