"""Numbers, with their currency or unit."""

import re
from decimal import Decimal

from agent.reply.notation.mention import START, Mention

_DOLLARS = "USD CAD AUD NZD SGD HKD MXN"
_CODES = f"GBP EUR CHF JPY CNY INR KRW SEK NOK DKK PLN CZK BRL ZAR AED {_DOLLARS}"
CURRENCY_CODES = _CODES.replace(" ", "|")
_SIGNS = {"£": "GBP", "€": "EUR", "$": _DOLLARS, "¥": "JPY CNY", "₹": "INR", "₩": "KRW", "us$": "USD", "r$": "BRL"}
_SIGNS |= {"a$": "AUD", "au$": "AUD", "c$": "CAD", "ca$": "CAD", "nz$": "NZD", "hk$": "HKD", "s$": "SGD"}
_SIGNS |= {code.lower(): code for code in _CODES.split()}
_HUNDREDTHS = {"p": "GBP", "pence": "GBP", "cent": f"EUR {_DOLLARS}", "cents": f"EUR {_DOLLARS}"}
_SPELLINGS = {
    "GBP": "quid|pfund",
    "GBP lb": "pound|pounds",
    "EUR": "euro|euros|ユーロ",
    _DOLLARS: "dollar|dollars|ドル",
    "JPY": "yen|円",
    "CNY": "yuan|元",
    "SEK NOK DKK": "kr",
    "%": "%|percent|per cent|prozent|pour cent|por ciento",
    "kg": "kg|kgs|kilo|kilos|kilogram|kilograms|kilogramm|キロ",
    "g": "g|gram|grams|gramm",
    "lb": "lb|lbs",
    "count": "個|枚|件|名|人|本|个|oz|ml|l|mm|cm|km|kw|metres|meters|miles|litres|liters|amp",
}
_UNITS = {spelling: units for units, spellings in _SPELLINGS.items() for spelling in spellings.split("|")}
_UNITS |= _SIGNS | _HUNDREDTHS
_SCALES = {"k": 3, "thousand": 3, "万": 4, "m": 6, "mn": 6, "million": 6, "millions": 6, "millionen": 6, "mio": 6}
_SCALES |= {"mio.": 6, "億": 8, "亿": 8, "bn": 9, "billion": 9, "mrd": 9, "mrd.": 9}
# A number of these things is no evidence for a price.
_COUNTED = re.compile(
    r"[ -](?:working |business )?(?:(?:min|minute|hour|day|night|week|month|year|bag|item|unit|piece|case|pack|seat"
    r"|guest|page|time|carton|pallet)s?|people|boxes|copies)\b",
    re.I,
)
# Nor is the number of one of these.
_LABEL = re.compile(r"\b(?:unit|room|suite|floor|page|slide|step|week|table|section|clause|version|ending) \Z", re.I)


def _any_of(spellings: dict[str, str] | dict[str, int]) -> str:
    longest_first = sorted(spellings, key=len, reverse=True)
    return "|".join(
        re.escape(each) + "(?![A-Za-zÀ-ÿ])" * (each.isascii() and each[-1].isalpha()) for each in longest_first
    )


_AFTER = rf"(?: ?(?P<scale>{_any_of(_SCALES)}))?(?:[ -]?(?P<unit>{_any_of(_UNITS)})(?:(?<![£$€¥₹₩])|(?![0-9])))?"
AMOUNT = re.compile(
    r"(?=[A-Z]{0,3}[£$€¥₹₩]? ?\.?[0-9])"  # This only saves time, by passing over ordinary words.
    rf"(?:(?P<sign>[£$€¥₹₩]|{START}(?:{_any_of(_SIGNS)})) ?|(?:{START}|(?<=[0-9\0 ]x)))"
    r"(?P<digits>[1-9][0-9]{0,2}(?P<mark>[,.' \u202f])(?:[0-9]{2},){0,3}[0-9]{3}(?:(?P=mark)[0-9]{3}){0,5}"
    r"(?:(?!(?P=mark))[.,][0-9]{1,6})?(?![0-9])|[0-9]{1,40}(?:[.,][0-9]{1,20})?|(?<![.\0])\.[0-9]{1,6})"
    rf"(?:[.,]-(?![0-9]))?{_AFTER}",
    re.I,
)

_SMALL = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen"
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_WORDS = {word: value for value, word in enumerate(f"{_SMALL} seventeen eighteen nineteen".split(" "))}
_WORDS |= {word: 10 * value for value, word in enumerate(_TENS.split(" "), 2)}
_ORDINALS = "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth"
_PHRASES = {"half an hour": 30, "half a dozen": 6, "fortnight": 14}
_TIMES = {"dozen": 12, "hundred": 100}
_BELOW_100 = rf"(?:(?:{_TENS.replace(' ', '|')})[ -](?:{'|'.join(list(_WORDS)[1:10])})|{'|'.join(_WORDS)})\b"
IN_WORDS = re.compile(
    rf"\b(?:(?P<ordinal>{_ORDINALS.replace(' ', '|')})\b|(?P<words>{'|'.join(_PHRASES)}|a(?= (?:thousand|million))"
    rf"|(?:{_BELOW_100} )?(?:dozen|hundred)\b(?: (?:and )?{_BELOW_100})?|{_BELOW_100}){_AFTER})",
    re.I,
)


def amount(match: re.Match[str]) -> Mention | None:
    digits, mark, sign = match["digits"], match["mark"], match["sign"]
    if len(digits) == 1 and re.match(
        r"[0-9](?![KM]\b|KG|X[0-9])[A-Z]{1,2}\b", match.string[match.start() : match.start() + 5]
    ):
        return None  # A word such as 3D or 2FA.
    whole = digits.replace(mark, "") if mark else digits
    values = [Decimal(whole.replace(",", "."))]
    if mark == "." and len(digits) - len(whole) == 1 and "," not in digits:
        # 1.640 is a whole number in German and a fraction in English.
        values = [Decimal(digits)] if sign in ("£", "$") else [*values, Decimal(digits)]
    labelled = _LABEL.search(match.string, max(0, match.start() - 8), match.start()) and digits.isdigit()
    mention = _measured(match, values, sign, default="count" if labelled else "")
    if not (sign or match["unit"] or match["scale"] or _COUNTED.match(match.string, match.end())):
        mention.bare = digits
    if mark == " " and not sign and not re.search(" 0", digits) and _units(match["unit"]).isdisjoint(_CODES.split()):
        mention.parts = [Mention(*match.span()) for _ in digits.split()]
        for part, piece in zip(mention.parts, digits.split(), strict=True):
            part.means_qualified(("number", Decimal(piece.replace(",", "."))), [])
    return mention


def in_words(match: re.Match[str]) -> Mention:
    if match["ordinal"]:
        return Mention(*match.span()).means(("ordinal", _ORDINALS.split(" ").index(match["ordinal"].casefold()) + 1))
    words = match["words"].casefold()
    value = _PHRASES.get(words, int(words == "a"))
    for word in [] if value else re.split("[ -]", words):
        value = (value or 1) * _TIMES[word] if word in _TIMES else value + _WORDS.get(word, 0)
    # Words such as "one" and "ten" are everywhere, so they support a price only if a currency follows them.
    mention = _measured(match, [Decimal(value)], None, default="count")
    if not (match["unit"] or match["scale"] or _COUNTED.match(match.string, match.end())):
        mention.bare = str(value)
    return mention


def _measured(match: re.Match[str], values: list[Decimal], sign: str | None, default: str) -> Mention:
    unit, scale = (match["unit"] or "").casefold(), (match["scale"] or "").casefold()
    counted = _COUNTED.match(match.string, match.end())
    units = _units(sign) or _units(unit) or {"count" if counted else default}
    if sign and _units(unit) & units & set(_CODES.split()):  # As in "$385 CAD".
        units &= _units(unit)
    mention = Mention(*match.span())
    for value in values:
        readings = [(value.scaleb(_SCALES.get(scale, 0)), units)]
        if unit in _HUNDREDTHS and not sign:
            readings = [(value / 100, units), (value, {"count"})]
        elif scale == "m" and not (sign or unit):  # This may be metres or minutes.
            readings.append((value, {"count"}))
        for scaled, its_units in readings:
            mention.means_qualified(("number", scaled), its_units)
            if its_units <= {"count", "kg", "g", "lb"}:
                others = ("kg", "g", "lb") if "count" in its_units else ("count",)
                mention.wants |= {("number", scaled, other) for other in others}
            if its_units in ({"kg"}, {"g"}):
                mention.means(("grams", scaled * 1000 if its_units == {"kg"} else scaled))
    return mention


def _units(spelling: str | None) -> set[str]:
    return set(_UNITS.get((spelling or "").casefold(), "").split())
