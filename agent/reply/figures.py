"""Checks the amounts, dates, times, numbers, addresses, codes and links in a draft against what the drafter was given.

A figure holds if the evidence has the same value anywhere, however it is written. That does not show that the draft
uses the value rightly, and a sum that the drafter worked out does not hold.
"""

import re
import unicodedata
from dataclasses import dataclass, field

from agent.reply.notation import amounts, dates, references, times
from agent.reply.notation.mention import Key, Mention, Reader

_TAKEN = "\0"
_BLANK = re.compile(r"\[\[[^\[\]]{0,500}\]\]")
_NUMBERING = re.compile(r"(?m)^[ \t>*#(]{0,12}[0-9]{1,2}[.)](?=[ \t*])")
_IDIOM = re.compile(r"\b(?:24/7|1(?::|-on-|-to-)1)\b(?!/)")
_ZONE = re.compile(r"(?:UTC|GMT) ?[+-][01]?[0-9](?::?[0-9]{2})?\b|(?<=:[0-9]{2} )[+-][01][0-9][03]0\b")
_LOOK_ALIKES = dict(zip("\xa0\u2009\u2010\u2011\u2212٫٬٪’￥￡〜\u3000", "\u202f\u202f---.,%'¥£~ ", strict=True))
# A pattern that ignores case takes these for ASCII letters, and a look-up of the word that it found would not.
_LOOK_ALIKES |= {"İ": "I", "ı": "i", "ſ": "s"}

# Each reader takes its figures out of the text, so that a later one does not find a number inside a date or a code.
_READERS: tuple[tuple[re.Pattern[str], Reader | None], ...] = (
    (_BLANK, None),
    (references.FULL_LINK, references.link),
    (references.ADDRESS, references.address),
    (references.BARE_LINK, references.link),
    (_IDIOM, None),
    (_ZONE, None),
    (times.STAMPED, times.clock),
    *((pattern, dates.day) for pattern in dates.DAYS),
    (dates.MONTH_OF_YEAR, dates.month),
    (_NUMBERING, None),
    (times.CLOCK, times.clock),
    (references.PHONE, references.phone),
    (references.CODE, references.code),
    (dates.ORDINAL, dates.ordinal),
    (amounts.AMOUNT, amounts.amount),
)
_EVIDENCE_READERS = (*_READERS, (amounts.IN_WORDS, amounts.in_words), (times.IN_WORDS, times.in_words))


@dataclass(frozen=True)
class Figure:
    text: str
    """Exactly as the draft has it."""
    readings: tuple[tuple[frozenset[Key], ...], ...] = field(default=(), repr=False)
    """Each reading is one or more values, and each value is the keys of which any one supports it."""


def figures_in(text: str) -> list[Figure]:
    """The text's figures in order, each once."""
    figures: dict[str, Figure] = {}
    for mention in _mentions(text, _READERS):
        written = text[mention.start : mention.end]
        readings = (
            tuple(frozenset(each.wants) for each in reading) for reading in ([mention], mention.parts) if reading
        )
        figures.setdefault(written, Figure(written, tuple(readings)))
    return list(figures.values())


class Evidence:
    def __init__(self, text: str) -> None:
        mentions = _mentions(text, _EVIDENCE_READERS)
        self._keys = {key for mention in mentions for each in (mention, *mention.parts) for key in each.gives}
        self._keys |= times.within_spans(mentions, _plain(text))

    def holds(self, figure: Figure) -> bool:
        return any(all(not keys.isdisjoint(self._keys) for keys in reading) for reading in figure.readings)


def _mentions(text: str, readers: tuple[tuple[re.Pattern[str], Reader | None], ...]) -> list[Mention]:
    plain = left = _plain(text)
    mentions: list[Mention] = []
    for pattern, reader in readers:
        pieces, done = [], 0
        for match in pattern.finditer(left):
            mention = reader(match) if reader else None
            if mention or not reader:
                start, end = (mention.start, mention.end) if mention else match.span()
                mentions += [mention] if mention else []
                pieces += [left[done:start], _TAKEN * (end - start)]
                done = end
        left = "".join(pieces) + left[done:]
    mentions.sort(key=lambda mention: mention.start)
    references.join_prefixes(mentions, plain)
    dates.read_bare_days(mentions, plain)
    times.read_bare_hours(mentions, plain)
    return mentions


def _plain(text: str) -> str:
    """Writes digits and signs in ASCII. Each character stays in its place, so a position holds for both texts."""
    table = {}
    for character in set(text):
        if character.isdecimal():
            table[character] = str(unicodedata.decimal(character))
        elif "！" <= character <= "～":
            table[character] = unicodedata.normalize("NFKC", character)
    plain = text.translate(str.maketrans(table | _LOOK_ALIKES))
    # A space that does not break matters only between the thousands of a number.
    return re.sub(r"(?<![0-9])\u202f|\u202f(?![0-9]{3}(?![0-9]))", " ", plain)
