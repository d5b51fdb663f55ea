"""Reads "by Friday", "in 2 hours" and "next week"."""

import re
from datetime import date, datetime, timedelta

from bot.playground.offline.sorting import has

_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")


def days_meant(words: str, today: date) -> tuple[date, date] | None:
    """The first and last day that the words name, or None if they name none."""
    monday = today + timedelta(days=7 - today.weekday())
    if named := [place for place, name in enumerate(_WEEKDAYS) if has(rf"\b{name}\b", words)]:
        ahead = timedelta(days=(named[0] - today.weekday()) % 7 or 7)
        day = monday + timedelta(days=named[0]) if has("next week", words) else today + ahead
        return day, day
    if has("next week", words):
        return monday, monday + timedelta(days=4)
    if has("this week", words):
        return today, monday - timedelta(days=1)
    if has("tomorrow|today", words):
        day = today + timedelta(days=has("tomorrow", words))
        return day, day
    return None


def moment_meant(words: str, now: datetime) -> datetime | None:
    if later := re.search(r"\bin (\d{1,3}|an?) (minute|hour|day|week)", words, re.I):
        # The prompt's clock has no seconds, so it may be up to a minute behind.
        wait = timedelta(**{f"{later[2].lower()}s": int(later[1]) if later[1].isdigit() else 1})
        return now + wait + timedelta(minutes=wait < timedelta(minutes=2))
    days = days_meant(words, now.date())
    clock = re.search(r"\bat ([01]?\d|2[0-3])(?::([0-5]\d))? ?(am|pm)?\b", words, re.I)
    if not days and not clock:
        return None
    hour, minute, half = (int(clock[1]), int(clock[2] or 0), (clock[3] or "").lower()) if clock else (9, 0, "")
    hour = hour % 12 + 12 * (half == "pm") if half else hour
    day = days[0] if days else now.date()
    return now.replace(year=day.year, month=day.month, day=day.day, hour=hour, minute=minute)


def minutes_meant(words: str) -> int | None:
    if found := re.search(r"\b(\d{1,3})[ -]?(min|h)", words, re.I):
        return int(found[1]) * (60 if found[2].lower() == "h" else 1)
    return 30 if has("half an hour", words) else 60 if has("an hour", words) else None
