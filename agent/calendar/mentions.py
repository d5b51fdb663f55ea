"""Finds the times and days that a text names, in English and the common forms of a few other languages."""

import re
from datetime import date, datetime, time, timedelta

WEEKDAYS = (
    r"monday|mon(?=[ ,.]*(?:\d|at\b))|montag|lundi|lunes|lunedì|segunda-feira|maandag",
    "tuesday|tues?|dienstag|mardi|martes|martedì|terça|dinsdag",
    "wednesday|wed|mittwoch|mercredi|miércoles|mercoledì|quarta-feira|woensdag",
    "thursday|thu(?:rs?)?|donnerstag|jeudi|jueves|giovedì|quinta-feira|donderdag",
    "friday|fri|freitag|vendredi|viernes|venerdì|sexta-feira|vrijdag",
    "saturday|samstag|samedi|sábado|sabato|zaterdag",
    "sunday|sonntag|dimanche|domingo|domenica|zondag",
)
_FROM_TODAY = ("today|tonight|heute|aujourd.hui|hoy|oggi|hoje", "tomorrow|demain|domani|amanhã")
MONTHS = (
    "jan(?:uary?|vier)?",
    "feb(?:ruary?)?|février",
    "mar(?:ch|s)?|märz",
    "apr(?:il)?|avril",
    "ma[yi]",
    "jun[ei]?|juin",
    "jul[yi]?|juillet",
    "aug(?:ust)?|août",
    "sept?(?:ember|embre)?",
    "o[ck]t(?:ober|obre)?",
    "nov(?:ember|embre)?",
    "de[cz](?:ember)?|décembre",
)
_MONTH = rf"(?:{'|'.join(MONTHS)})\b"
_DAY_OF_MONTH = re.compile(
    rf"\b\d{{4}}-\d\d-(\d\d)|(?<![:.\d])(\d\d?)(?:\.|st|nd|rd|th|er)? (?:of )?{_MONTH}"
    rf"|\b{_MONTH}\.? (\d\d?)(?![:.]?\d| ?[ap]m)|\bthe (\d\d?)(?:st|nd|rd|th)\b",
    re.I,
)
_CLOCK = re.compile(
    r"(?P<at>\b(?:at|um|à|a las|alle|às|om) )?(?<![\d:.,+$€£])(?P<hour>[01]?\d|2[0-3])"
    r"(?:(?P<mark>[:.h])(?P<minute>[0-5]\d))?(?![.,]?\d)"
    r"(?: ?(?:(?P<half>[ap])\.?m\b|(?P<unit>o.clock|uhr|uur|h\b|[時点시])))?",
    re.I,
)
_LENGTH = re.compile(
    r"\d ?(?:m|h|hrs?|mins?|std)\b|minut|hour|stunde|heure|\bh?oras?\b|\buur\b|минут|час|分|時間|小时|시간"
    r"|\d ?(?:[ap]m)? ?(?:[-–]|to|until|bis) ?\d\d?(?::\d\d| ?[ap]m| uhr)|all day|half.day",
    re.I,
)


def clock_times(text: str) -> list[time]:
    """The clock times that the text names, in the order written. "At 3" gives both 15:00 and 03:00."""
    found = []
    for match in _CLOCK.finditer(re.sub(r"\b(?:noon|midday)\b", "12:00", text, flags=re.I)):
        hour, minute = int(match["hour"]), int(match["minute"] or 0)
        if match["half"]:
            found.append(time(hour % 12 + 12 * (match["half"].lower() == "p"), minute))
        elif match["at"] or match["unit"] or match["mark"] in (":", "h"):
            either = [hour + 12, hour] if hour < 8 else [hour, hour + 12]
            found += [time(h, minute) for h in (either if hour < 12 and match["hour"][0] != "0" else [hour])]
    return found


def names_day(text: str, day: date, today: date) -> bool | None:
    """Whether `day` is among the days that the text names. None when it names none."""
    if numbers := {int("".join(groups)) for groups in _DAY_OF_MONTH.findall(text)}:
        return day.day in numbers
    weekdays = [number for number, words in enumerate(WEEKDAYS) if _has(words, text)]
    near = [today + timedelta(days=ahead) for ahead, words in enumerate(_FROM_TODAY) if _has(words, text)]
    return day.weekday() in weekdays or day in near if weekdays or near else None


def names_time(text: str, at: datetime, now: datetime) -> bool:
    """Whether the text names the clock time of `at`, in the zone of `now`, and does not name a different day."""
    local = at.astimezone(now.tzinfo)
    return local.time() in clock_times(text) and names_day(text, local.date(), now.date()) is not False


def names_length(text: str) -> bool:
    return bool(_LENGTH.search(text))


def _has(words: str, text: str) -> bool:
    return bool(re.search(rf"\b(?:{words})\b", text, re.I))
