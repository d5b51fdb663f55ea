"""Mends the lines of an iCalendar file where programs bend the standard and their meaning is still plain.

A line that may hold a time is never guessed at. If it is broken it stays broken, and its event reads as unknown.
"""

import re

TIMING = {"DTSTART", "DTEND", "DURATION", "RRULE", "RDATE", "EXDATE", "RECURRENCE-ID"}
_TEXTS = ("DESCRIPTION", "SUMMARY", "LOCATION", "COMMENT", "CONTACT", "CATEGORIES", "RESOURCES", "ATTENDEE", "X-")
_PROPERTY = re.compile(r'([A-Za-z][\w-]*+)[ \t]*+((?:;(?:"[^"]*+"|[^";:])*+)*+):(.*)')
_DATES = re.compile(r"\d{8}(?:,\d{8})*")


def unfolded(raw: bytes) -> bytes:
    """Works on bytes, because lines are folded by bytes, sometimes in the middle of a character."""
    raw = re.sub(rb"\r*\n|\r", b"\n", raw)
    if re.search(rb"(?im)^[ \t]+BEGIN:VEVENT[ \t]*$", raw):  # The file is indented, which is not folding.
        raw = re.sub(rb"(?m)^[ \t]+(?=[A-Z][A-Z-]+[:;])", b"", raw)
    return re.sub(rb"\n[ \t]", b"", raw)


def mended(text: str) -> list[str]:
    lines: list[list[str]] = []
    in_text = False
    for line in filter(None, map(str.strip, text.split("\n"))):
        found = _PROPERTY.fullmatch(line)
        if in_text and _is_prose(line, found):
            lines[-1].append(line)
        else:
            lines.append([_property(found[1].upper(), found[2], found[3]) if found else line])
            in_text = line.upper().startswith(_TEXTS) and bool(found)
    return ["\\n".join(pieces) for pieces in lines]


def _is_prose(line: str, found: re.Match[str] | None) -> bool:
    """Whether the line goes on from a text whose line break was not escaped. "End: 5 pm" does."""
    if not found:
        return not line.startswith(tuple(TIMING))
    if found[1].upper() in ("BEGIN", "END"):
        return not re.fullmatch(r"(?i)V[A-Z]+|X-[\w-]+|STANDARD|DAYLIGHT|AVAILABLE", found[3].strip())
    return not found[1].isupper() and found[3][:1] in ("", " ")


def _property(name: str, parameters: str, value: str) -> str:
    if name in (*TIMING, "FREEBUSY", "BEGIN", "END"):
        value = "".join(value.split()).upper().rstrip(",;")
        if "VALUE=DATE;" in f"{parameters.upper()};":
            value = re.sub(r"T000000(?!Z)", "", value)
        if _DATES.fullmatch(value):  # A date has no zone, whichever one is named.
            parameters = re.sub(r'(?i);TZID=(?:"[^"]*"|[^;]*)', "", parameters)
    return f"{name}{parameters}:{value}"
