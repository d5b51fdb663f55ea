"""Dates. One such as 11/12 may have its day or its month first, so it stands for both."""

import re
from decimal import Decimal
from functools import lru_cache
from itertools import pairwise

from agent.calendar.mentions import MONTHS, WEEKDAYS
from agent.reply.notation.mention import ANY, END, START, Mention

_MORE_MONTHS = (
    "enero|gennaio|janeiro|januari|jänner",
    "febrero|febbraio|fevereiro|februari",
    "marzo|março|maart",
    "abril|aprile",
    "mayo|maggio|maio|mei",
    "junio|giugno|junho",
    "julio|luglio|julho",
    "agosto|augustus",
    "septiembre|settembre|setembro",
    "octubre|ottobre|outubro",
    "noviembre|novembro",
    "diciembre|dicembre|dezembro",
)
_NAMES = [f"{some}|{more}" for some, more in zip(MONTHS, _MORE_MONTHS, strict=True)]
_MONTH = rf"(?P<month>{'|'.join(_NAMES)})(?![A-Za-zÀ-ÿ])"
_DAY = r"(?P<day>3[01]|[12][0-9]|0?[1-9])"
_TH = r"(?:st|nd|rd|th|er|º)"
_YEAR = r"(?P<year>(?:19|20)[0-9]{2})(?![0-9]|[.,][0-9])"
_ALONE = rf"(?=[0-9]){START}(?<![0-9][.,:/])(?<![£$€¥])"
_NOT_IN_CODE = rf"{_ALONE}(?<![A-Za-z][-/])"

DAYS = [
    re.compile(pattern, re.I)
    for pattern in (
        rf"{_NOT_IN_CODE}(?P<year>(?:19|20)[0-9]{{2}})(?P<mark>[-/.])(?P<month>[01]?[0-9])(?P=mark){_DAY}(?![0-9])",
        rf"{_ALONE}(?:{_YEAR} ?[年년] ?)?(?P<month>[01]?[0-9]) ?[月월] ?{_DAY} ?[日일号]",
        rf"{_ALONE}{_DAY}(?:\.|{_TH})?(?: of | de | |(?P<dash>-))?{_MONTH}"
        rf"(?:(?:\.?,? | de |-)?{_YEAR}|(?(dash)-(?P<short>[0-9]{{2}})(?![0-9])))?",
        rf"{START}{_MONTH}\.?[ -](?:the )?{_DAY}{_TH}?{END}(?![.,:][0-9]| ?[ap]m\b| ?%)(?:,? {_YEAR})?",
        rf"{_NOT_IN_CODE}(?<![0-9]-)(?P<either>[0-3]?[0-9])(?P<mark>[./-])(?P<other>[0-3]?[0-9])(?P=mark)"
        rf"(?:{_YEAR}|(?P<short>[0-9]{{2}})(?![0-9]|[./-][0-9]))",
        rf"{_NOT_IN_CODE}(?P<either>[0-3]?[0-9])/(?P<other>[0-3]?[0-9])(?:/{_YEAR})?(?![0-9]|[./][0-9])",
    )
]
MONTH_OF_YEAR = re.compile(rf"{START}{_MONTH}\.?(?: | de |-){_YEAR}", re.I)
ORDINAL = re.compile(rf"{_ALONE}([0-9]{{1,3}}){_TH}{END}", re.I)

_JOINED = re.compile(r"\.?(?: ?[-–—~/&] ?|, |,? (?:to|and|or|until|till|through|bis|und|oder|au|et|al|y) (?:the )?)")
_MAY_AS_VERB = re.compile(r"[0-9]{1,2} may (?!at |and |or |for )[a-z]")
_AFTER_WEEKDAY = re.compile(rf"\b(?:{'|'.join(WEEKDAYS)}|mon|sat|sun),? (?:the |den )?\Z", re.I)


def day(match: re.Match[str]) -> Mention | None:
    found = match.groupdict()
    year = int(found["year"]) if found["year"] else 2000 + int(found["short"]) if found.get("short") else None
    if found.get("either"):
        readings = {(int(found["either"]), int(found["other"])), (int(found["other"]), int(found["either"]))}
    elif _MAY_AS_VERB.match(match.string, match.start()):
        return None
    else:
        readings = {(_month_number(found["month"]), int(found["day"]))}
    mention = Mention(*match.span())
    for month_number, number in readings:
        _means_day(mention, month_number, number, year)
    if found.get("mark") == "-":  # A bank's sort code looks like a date.
        mention.means(("code", match[0].replace("-", "")))
    return mention if mention.dates else None


def month(match: re.Match[str]) -> Mention:
    mention = Mention(*match.span())
    mention.means_qualified(("month", _month_number(match["month"])), [int(match["year"])])
    mention.gives.add(("number", Decimal(match["year"]), ANY))
    return mention


def ordinal(match: re.Match[str]) -> Mention:
    mention = Mention(*match.span(), bare=match[1]).means(("ordinal", int(match[1])))
    mention.wants.add(("number", Decimal(match[1]), None))
    return mention


def read_bare_days(mentions: list[Mention], text: str) -> None:
    """Reads the 12 as a day in "12–14 Nov", "Nov 10 or 12", "Thursday 12" and the German "12.11."."""
    pairs = [pair for pair in pairwise(mentions) if _JOINED.fullmatch(text, pair[0].end, pair[1].start)]
    for bare, dated in [*reversed(pairs), *((second, first) for first, second in pairs)]:
        if bare.bare.isdigit() and not bare.dates:
            for month_number, year in dated.dates:
                _means_day(bare, month_number, int(bare.bare), year)
    for mention in (mention for mention in mentions if mention.bare):
        if mention.bare.isdigit() and _AFTER_WEEKDAY.search(mention.before(text)):
            mention.means(("ordinal", int(mention.bare)))
        elif text.startswith(".", mention.end) and (dotted := re.fullmatch(r"(\d\d?)\.(\d\d?)", mention.bare)):
            _means_day(mention, int(dotted[2]), int(dotted[1]), None)


def _means_day(mention: Mention, month_number: int, number: int, year: int | None) -> None:
    if 1 <= month_number <= 12 and 1 <= number <= 31:
        mention.dates.append((month_number, year))
        mention.means_qualified(("date", month_number, number), [year])
        mention.gives |= {("ordinal", number), ("month", month_number, year)}
        mention.gives |= {("number", Decimal(year), ANY)} if year else set()


@lru_cache(maxsize=256)
def _month_number(name: str) -> int:
    if name.isdigit():
        return int(name)
    return next(number for number, names in enumerate(_NAMES, 1) if re.fullmatch(names, name, re.I))
