"""Estimates the days that an unreadable event may cover, so that one bad entry does not make every day unknown."""

import re
from datetime import date, timedelta

from icalendar import Component

from agent.calendar.zones import time_of

# A margin for an event whose time zone is unknown: no two zones are more than about a day apart.
_SPARE = timedelta(days=1)


def days_it_may_touch(event: Component) -> tuple[date | None, date | None]:
    """The first and last day that the event may cover. Either is None if it cannot be worked out."""
    if not (first := _day(_line(event, "DTSTART"))):
        return None, None
    try:
        return first - _SPARE, _last_start(event, first) + _length(event, first) + _SPARE
    except (ValueError, OverflowError, AttributeError, TypeError):
        return first - _SPARE, None


def _last_start(event: Component, first: date) -> date:
    if "RDATE" in event or any(name in (None, "RRULE", "RDATE") for name, _ in event.errors):
        raise ValueError("It may repeat on any day.")
    if "RRULE" not in event:
        return first
    if not (until := _day(_line(event, "RRULE").partition("UNTIL=")[2])):
        raise ValueError("It may repeat for ever.")
    return max(first, until)


def _length(event: Component, first: date) -> timedelta:
    if "DTEND" in event:
        if not (last := _day(_line(event, "DTEND"))):
            raise ValueError("Its end is broken.")
        return abs(last - first)
    if "DURATION" in event:
        length: timedelta = time_of(event, "DURATION")
        return abs(length) + _SPARE
    return timedelta()


def _line(event: Component, name: str) -> str:
    value = event.get(name)
    return "" if value is None or isinstance(value, list) else value.to_ical().decode()


def _day(text: str) -> date | None:
    try:
        return date.fromisoformat(text[:8]) if re.match(r"(19|2\d)\d{6}", text) else None
    except ValueError:
        return None
