"""Reads a meeting's length, hours, buffer and days off out of one clause."""

import re

from agent.memory.rules import Kind
from agent.memory.stated import DAYS

_MEETINGS = r"(?:all |any )?(?:of )?(?:my |our )?(?:meetings|calls|appointments)"
_LENGTH = r"(\d{1,3}[ -]?(?:minutes?|mins?|hours?)|half an hour|an hour|one hour)"
_TIME = r"(noon|\d{1,2}(?:[:.]\d\d)? ?(?:[ap]m)?)"
_NO = (
    rf"(?:no {_MEETINGS}|(?:I )?(?:never|don['’]?t|do not) (?:book|schedule|take|do|want) (?:{_MEETINGS}|anything|me))"
)
_DAY = rf"(?:{'|'.join(DAYS)})s"


def meeting_rules(clause: str, lasting: bool) -> dict[str, str]:
    """`lasting` says that the sentence had a word like "always", without which "30 minutes" is about one meeting."""

    def said(*patterns: str) -> tuple[str, ...]:
        found = (re.fullmatch(pattern, clause.lower().replace("i ", "I ", 1)) for pattern in patterns)
        return next((match.groups() for match in found if match), ())

    if found := said(
        rf"(?:keep |make )?{_MEETINGS}(?: always| usually| should| should be)?(?: last| are| be| to| default to| at)? "
        rf"{_LENGTH}(?: long| by default)?",
        rf"(?:I (?:prefer|like|want) |book |schedule |use )?{_LENGTH} {_MEETINGS}",
        rf"(?:my |the )?(?:default |usual )?meeting (?:length|duration)(?: is|:)? {_LENGTH}",
        *([rf"(?:book|schedule|make (?:it|them)) {_LENGTH}"] if lasting else []),
    ):
        return {Kind.MINUTES: str(minutes)} if 5 <= (minutes := _minutes(found[0])) <= 480 else {}
    if found := said(
        rf"(?:keep|leave|add|give me|I (?:need|want|like|prefer))? ?(?:a |at least )?{_LENGTH}"
        rf"(?: (?:buffer|gap|break|free))? (?:between|around|before and after) {_MEETINGS}",
        rf"(?:keep|leave|add|I (?:need|want|like|prefer))? ?(?:a )?{_LENGTH} buffers?",
    ):
        return {Kind.BUFFER: str(minutes)} if (minutes := _minutes(found[0])) <= 120 else {}
    if found := said(
        rf"(?:I )?(?:only )?(?:book |schedule |take |keep )?{_MEETINGS}(?: only)? "
        rf"(?:between|from) {_TIME} (?:and|to) {_TIME}",
        rf"{_NO} before {_TIME} or after {_TIME}",
    ):
        start, end = _clock(found[0], 6), _clock(found[1], 9)
        return {Kind.EARLIEST: start, Kind.LATEST: end} if start and end and start < end else {}
    if found := said(rf"{_NO} (before|after) {_TIME}"):
        kind, morning_from = (Kind.EARLIEST, 6) if found[0] == "before" else (Kind.LATEST, 9)
        return {kind: at} if (at := _clock(found[1], morning_from)) else {}
    if found := said(
        rf"(?:I (?:prefer|like) |only )?(morning|afternoon) {_MEETINGS}(?: only)?",
        rf"(?:I (?:prefer|like) |only (?:book )?){_MEETINGS} in the (morning|afternoon)s?",
    ):
        return {Kind.LATEST if found[0] == "morning" else Kind.EARLIEST: "12:00"}
    day = f"{_DAY}?" if lasting else _DAY
    if found := said(rf"(?:{_NO} on|I (?:don['’]?t|do not|never) work(?: on)?) ({day}(?:(?:,| or| and) {day})*)"):
        return {Kind.DAY_OFF.slot(str(at)): str(at) for at, name in enumerate(DAYS) if name in found[0]}
    return {}


def _minutes(length: str) -> int:
    number = re.match(r"\d+", length)
    return 30 if "half" in length else (int(number[0]) if number else 1) * (60 if "hour" in length else 1)


def _clock(said: str, morning_from: int) -> str:
    """A spoken time as HH:MM, or empty if invalid. A bare hour below `morning_from` is in the afternoon."""
    hour, minute = map(int, [*re.findall(r"\d+", said.replace("noon", "12")), "0"][:2])
    if hour < 12 and ("pm" in said or (hour < morning_from and "am" not in said and not said.startswith("0"))):
        hour += 12
    return f"{hour:02}:{minute:02}" if hour < 24 and minute < 60 else ""
