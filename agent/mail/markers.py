"""Recognises what mail programs write above the mail that is being answered: an attribution, or a block of headers.

Both are known by their shape. Words that do not fit the shape are the writer's, even on the same line.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

from agent.mail import phrases
from agent.mail.message import Address

_LONGEST = 250
_ADDRESS = re.compile(r"[\w.+'-]{1,64}@[\w-]{1,63}\.[\w.-]{1,190}")
_TIME = re.compile(r"\d[:.h]\d\d(?!\d)|\d ?[時时点시]")
_DATE = re.compile(r"(?<!\d)(?:19|20)\d\d(?!\d)|\d[/.-]\d\d?[/.-]\d")
_WHOLE_WORD = r"(?<![a-z0-9.])(?:%s)(?![a-z0-9])"  # In scripts that put spaces between words.
_WORD = r"[^\s\d.,!?:。！？]{1,15}+"
_OPENING = re.compile(rf"{phrases.OPENER}(?:(?: {_WORD}[.,]{{0,2}}){{0,3}}+ ?\d| {_WORD},)|{phrases.NAME_OPENER} ")
_GOES_ON = re.compile(r"(?:[,<]|\d:\d\d(?:\s(?:[A-Z]{2,4}|[+-]\d{4}))?)$")
_DATE_FIRST = re.compile(rf"(?:{_WORD}[.,]{{0,2}} ){{0,2}}+\d")
_SENTENCE_END = re.compile(r"[.!?…。！？\u2600-\u27bf\U0001f300-\U0001faff]++ ?")
_LABELLED = re.compile(r"\*?[^\W\d][^\d:：@]{0,24}[:：]")


@dataclass(frozen=True)
class Attribution:
    """Words such as "On …, Ann wrote:"."""

    line: int
    text: str
    before: str = ""
    """What the writer typed on that line in front of it."""

    @property
    def is_sure(self) -> bool:
        """Whether it has the date and the time or address that a program writes, and a person does not."""
        verb, address = phrases.WROTE.search(self.text), _ADDRESS.search(self.text)
        time, named_last = _TIME.search(self.text), address and re.search(r">\W{0,3}[:：]$", self.text)
        return bool(_DATE.search(self.text) and ((verb and (time or address)) or (named_last and time)))


def attribution(lines: Sequence[str], end: int, recipients: list[Address]) -> Attribution | None:
    """The attribution that ends at line `end`, if one does. It may be wrapped, and may start in mid-line."""
    if not lines[end].endswith((":", "：", "---", ">", "wrote", "書きました")) or lines[end].startswith(">"):
        return None
    found = None
    for start in range(end, max(end - 3, -1), -1):
        line = lines[start]
        if start < end and not _is_wrapped(line):
            break
        # A line that is a whole attribution has no first half, unless that breaks off after a date or in an address.
        is_whole = found and phrases.WROTE.search(found.text) and _name_in(found.text, recipients) == 0
        if is_whole and not _GOES_ON.search(line):
            break
        for column in _starts(line, recipients):
            each = Attribution(start, " ".join([line[column:], *lines[start + 1 : end + 1]]), line[:column].rstrip())
            if (not is_whole or line.endswith("<") or _OPENING.match(each.text)) and _is_attribution(each, recipients):
                found = each
                break
        if found and found.is_sure:
            return found
    # Where the attribution starts cannot be told, so its line stays, and only what follows is history.
    unclear = Attribution(end, lines[end], lines[end])
    return unclear if unclear.is_sure and _ADDRESS.search(unclear.text) else found


def _is_wrapped(line: str) -> bool:
    is_full = len(line.encode()) >= 50 or line.endswith("<")
    return is_full and not line.startswith(">") and not re.search(r"[!?。:]$|[^\W\d]{4}\.$", line)


def _starts(line: str, recipients: list[Address]) -> Iterator[int]:
    """The columns at which an attribution could start, from the left."""
    ends = [found.end() for found in _SENTENCE_END.finditer(line) if found[0] != "."]
    columns = {0, *ends[-5:], *[found.start() for found in _OPENING.finditer(line)][-5:], _name_in(line, recipients)}
    return iter(sorted(column for column in columns if column is not None and column < len(line)))


def _is_attribution(found: Attribution, recipients: list[Address]) -> bool:
    text = found.text.lstrip("-*_ ")
    if len(text) > _LONGEST or _OPENING.search(text, 2) or (text.endswith(">") and not found.is_sure):
        return False
    name, verb = _name_in(text, recipients), phrases.WROTE.search(text)
    words = _ADDRESS.sub("@", phrases.WROTE.sub("@", text))
    if name is not None or _ADDRESS.search(text):
        has_signs = verb or (_DATE.search(text) and _TIME.search(text)) or text.endswith((">:", ">："))
    else:
        # A program names a stranger too, where a person writes "our lawyer".
        has_signs = found.is_sure and not re.split(r"\d(?:\s?[AP]M)?", words)[-1].islower()
    if not has_signs or _is_prose(words):
        return False
    return bool(_OPENING.match(text)) or _starts_with_date(words, name) or _starts_with_name(words, name)


def _starts_with_date(text: str, name: int | None) -> bool:
    """`name` is where a recipient is named. "tir. 9. jun." starts with a weekday, and "Yes. 9 Haz" with an answer."""
    if not (lead := _DATE_FIRST.match(text)) or (name is not None and name < lead.end()):
        return False
    return "@" not in lead[0] and (lead[0].islower() or "." not in lead[0])


def _starts_with_name(text: str, name: int | None) -> bool:
    if name == 0 or text.startswith('"'):
        return True
    lead = re.split(r"[@<(\d]", text)[0]
    is_a_name = not lead[:1].islower() and len(lead.split()) <= 5 and not re.search(r"\w\w\.", lead)
    return is_a_name and (name is None or name >= len(lead))


def _is_prose(text: str) -> bool:
    """Whether a sentence ends in it, or it has a longer run of small words than a date or a name has."""
    if re.search(r"[!?。！？]", text) or any(word.istitle() for word in re.findall(r"[^\W\d]{5}\. ?(\w+)", text)):
        return True
    small = "".join("s" if word.islower() and word.strip(",").isalpha() else " " for word in text.split())
    return "s" * 5 in small


def _name_in(text: str, people: list[Address]) -> int | None:
    """Where the first of these people is named."""
    found = _names(tuple(people)).search(text.lower())
    return found.start() if found else None


@lru_cache(maxsize=128)
def _names(people: tuple[Address, ...]) -> re.Pattern[str]:
    names = (name for each in people for name in (each.name, each.address, each.name.partition(" ")[0].strip(",")))
    return re.compile(_WHOLE_WORD % ("|".join(re.escape(name.lower()) for name in names if len(name) > 1) or "(?!)"))


def is_named(text: str, name: str) -> bool:
    text, name = text.lower(), name.lower()
    return name in text and bool(re.search(_WHOLE_WORD % re.escape(name), text))


def header_block(lines: Sequence[str], at: int, topic: str, people: list[Address]) -> str | None:
    """The sender's line, if a block such as Outlook's From, Sent, To and Subject starts at line `at`."""
    return _by_labels(lines, at) or (lines[at] if _by_shape(lines, at, topic, people) else None)


def _by_labels(lines: Sequence[str], at: int) -> str | None:
    if not phrases.HEADER_LABEL.match(lines[at]):
        return None
    labels: dict[str | None, str] = {}
    strays = 0
    for line in lines[at : at + 30]:
        if label := phrases.HEADER_LABEL.match(line):
            labels.setdefault(label.lastgroup, line)
            strays = 0
        elif "@" not in line and line != "…" and (strays := strays + 1) > 2:
            break
    if "from" not in labels or not re.search(r"\d", labels.get("date", "")):
        return None
    # A travel itinerary also has From, To and Date lines, so those labels alone prove nothing.
    if "@" in labels["from"]:
        return labels["from"] if "subject" in labels or "to" in labels else None
    return labels["from"] if "subject" in labels and _TIME.search(labels["date"]) else None


def _by_shape(lines: Sequence[str], at: int, topic: str, people: list[Address]) -> bool:
    """Whatever its labels, a block names someone in this conversation, then a time, a recipient and the subject."""
    label = _LABELLED.match(lines[at])
    sender = lines[at][label.end() if label else 0 :].lstrip("*\"' ")
    if len(sender) > _LONGEST or _name_in(sender, people) is None or not (label or _is_only_a_name(sender, people)):
        return False
    rows = [line for line in lines[at : at + 30] if line][:14]
    when = next((n for n, row in enumerate(rows[:5]) if _DATE.search(row) and _TIME.search(row)), None)
    if when is None or _is_prose(rows[when]) or (when > 1 and not all(map(_LABELLED.match, rows[: when + 1]))):
        return False
    if when and _name_in(rows[when], people) == 0:
        return False  # The line at `at` is a signature, above a block that has its sender and time on one line.
    for n, row in enumerate(rows[1:], start=1):
        if topic and row.endswith(topic) and len(row.removesuffix(topic).split()) <= 4:
            return any(_name_in(each, people) is not None or "@" in each for each in rows[1:n] + rows[n + 1 : n + 2])
    # With another subject, it takes a dividing line and four labels in a row.
    ruled = at > 0 and re.fullmatch(r"[-_]{5}.*[-_]{5}", lines[at - 1]) and when == 1 and len(rows) > 3
    return bool(ruled and "@" in sender and all(map(_LABELLED.match, rows[:4])) and _name_in(rows[2], people))


def _is_only_a_name(line: str, people: list[Address]) -> bool:
    """A greeting has a comma after the name, and a signature is often a first name."""
    return _name_in(line, people) == 0 and not line.endswith((",", ".")) and bool(re.search("[ @/]", line))
