"""Clock times, and the spans between them. Time zones are ignored."""

import re
from decimal import Decimal
from functools import lru_cache
from itertools import pairwise

from agent.calendar.mentions import clock_times
from agent.reply.notation.mention import END, START, Key, Mention

_HOUR = r"(?P<hour>[01]?[0-9]|2[0-4])"
_HALF = r"(?P<half>[ap])(?:m|\.m\.?)"

STAMPED = re.compile(
    rf"(?<=[0-9]{{4}}-[0-9]{{2}}-[0-9]{{2}})(?:T| (?=[0-9:.]{{8,15}}[Z+])){_HOUR}:(?P<minute>[0-5][0-9])"
    r"(?::[0-9]{2}(?:\.[0-9]{1,9})?(?:-[01][0-9]:?[03]0)?)?(?:Z|\+[01][0-9]:?[0-9]{2})?"
)
CLOCK = re.compile(
    rf"(?:(?P<cjk>午前|午後|上午|下午|오전 ?|오후 ?)|{START}(?<![0-9][.,:])(?<![£$€¥+])){_HOUR}"
    rf"(?:(?:[:.](?P<minute>[0-5][0-9]))? ?(?:{_HALF}|o'clock|uhr|uur){END}"
    rf"|:(?P<exact>[0-5][0-9])(?::[0-5][0-9](?: ?(?P<late>[ap])m{END})?)?(?![0-9])"
    rf"|(?:\.(?P<dotted>[0-5][0-9]))?(?P<h> ?h)(?: ?(?P<french>[0-5][0-9]))?{END}"
    r"|[時点시](?!間|간)(?: ?(?P<counted>[0-5]?[0-9])[分분]|(?P<thirty>半))?)",
    re.I,
)
IN_WORDS = re.compile(r"\b(?:noon|midday|midnight)\b", re.I)

_UNTIL = re.compile(r" ?[-–—~/] ?| (?:to|until|till|bis|à) |から")
_OR = re.compile(r",? (?:and|or|und|oder) |, ")
_AT = re.compile(r"\b(?:at|from|by|until|till|before|after|around|about|between|um|ab|à|las|alle) \Z", re.I)
_CJK_HALVES = {"午前": "a", "上午": "a", "오전": "a", "午後": "p", "下午": "p", "오후": "p"}


def clock(match: re.Match[str]) -> Mention:
    found = {name: value for name, value in match.groupdict().items() if value}
    written = (found[name] for name in ("minute", "exact", "dotted", "french", "counted") if name in found)
    minute = int(next(written, 30 if "thirty" in found else 0))
    half = found.get("half") or found.get("late") or _CJK_HALVES.get(found.get("cjk", "").strip(), "")
    mention = Mention(match.start("hour") if match.re is STAMPED else match.start(), match.end())
    _means_time(mention, found["hour"], minute, half)
    if "h" in found and not minute:  # "2h" may be a length of time.
        mention.means_qualified(("number", Decimal(found["hour"])), ["count"])
    return mention


def in_words(match: re.Match[str]) -> Mention:
    mention = Mention(*match.span())
    _means_time(mention, "12", 0, "a" if match[0].lower() == "midnight" else "p")
    return mention


def read_bare_hours(mentions: list[Mention], text: str) -> None:
    """Reads a number as a time too in "15.30", "at 3", "three o'clock" and "3–5pm"."""
    for mention, following in pairwise([*mentions, None]):
        if not mention or not (found := re.fullmatch(r"([01]?[0-9]|2[0-3])(?:\.([0-5][0-9]))?", mention.bare)):
            continue
        gap = text[mention.end : following.start] if following and following.minutes else ""
        named = re.match(r" (?:o'clock|[ap]\.?m\b|in the )", text[mention.end : mention.end + 9])
        if found[2] or named or _UNTIL.fullmatch(gap) or _OR.fullmatch(gap) or _AT.search(mention.before(text)):
            _means_time(mention, found[1], int(found[2] or 0), "")
    for first, second in pairwise(mentions):
        hour = re.fullmatch(r"[01]?[0-9]|2[0-3]", second.bare)
        if hour and first.minutes and not second.minutes and _UNTIL.fullmatch(text, first.end, second.start):
            _means_time(second, second.bare, 0, "")


def within_spans(mentions: list[Mention], text: str) -> set[Key]:
    """Every minute of each span, such as 09:00–12:00."""
    spans = set()
    for at, first in enumerate(mentions):
        # The end of a span may repeat the date.
        following = [each for each in mentions[at + 1 : at + 3] if each.minutes] if first.minutes else []
        if not following or (first.bare.isdigit() and following[0].bare.isdigit()):
            continue
        gap = text[first.end : min(mentions[at + 1].start, first.end + 9)]
        between = gap == " and " and first.before(text).lower().endswith("between ")
        ends = [end or 24 * 60 for end in following[0].minutes]
        readings = [(start, end) for start in first.minutes for end in ends if start < end]
        if readings and (between or _UNTIL.fullmatch(gap)):
            spans.add(min(readings, key=lambda span: span[1] - span[0]))
    latest = dict(sorted(spans))
    return {("time", minute) for minute in set().union(*(range(start, end + 1) for start, end in latest.items()))}


def _means_time(mention: Mention, hour: str, minute: int, half: str) -> None:
    mention.minutes = list(_minutes("00" if hour == "24" else hour, minute, half))
    mention.means(*(("time", each) for each in mention.minutes))


@lru_cache(maxsize=1024)
def _minutes(hour: str, minute: int, half: str) -> tuple[int, ...]:
    """The likelier reading comes first."""
    return tuple(each.hour * 60 + each.minute for each in clock_times(f"{hour}:{minute:02}{half and f'{half}m'}"))
