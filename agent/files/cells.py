"""Writes a cell's value as its number format shows it. Dates are always year first, which no reader can mistake."""

import re
from datetime import date, datetime, time, timedelta
from decimal import ROUND_HALF_UP, Decimal, localcontext

_TOKEN = re.compile(r'"[^"]*"|\[[^\]]*\]|[\\_*].|General|[0#?][0#?,]*(?:\.[0#?]*,*)?|\.[0#?]+|.', re.I)
_PLACES = re.compile(r"\.?[0#?]")


def shown(value: object, number_format: str | None) -> str:
    number_format = number_format or "General"
    match value:
        case bool():
            return str(value).upper()
        case int() | float():
            # Excel shows 15 digits, which hides the error in a binary fraction.
            return _number(Decimal(f"{value:.15g}" if isinstance(value, float) else value), number_format)
        case datetime():
            letters = {token.lower() for token in _TOKEN.findall(number_format)}
            if {"m", "y"} <= letters and "d" not in letters:
                return f"{value:%B %Y}"
            if "h" not in letters:
                return value.date().isoformat()
            return f"{value.date()} {_clock(value)}" if letters & {"d", "y"} else _clock(value)
        case date():
            return value.isoformat()
        case time():
            return _clock(value)
        case timedelta():
            minutes, seconds = divmod(round(abs(value.total_seconds())), 60)
            return f"{'-' * (value.days < 0)}{minutes // 60}:{minutes % 60:02}:{seconds:02}".removesuffix(":00")
    return str(value)


def _clock(value: datetime | time) -> str:
    return f"{value:%H:%M:%S}".removesuffix(":00")


def _number(value: Decimal, number_format: str) -> str:
    sections: list[list[str]] = [[]]
    for token in _TOKEN.findall(number_format):
        if token == ";":
            sections.append([])
        else:
            sections[-1].append(token)
    # The section for negative numbers may mark them by colour alone, so the first section and a minus stand in for it.
    tokens, plain = sections[0], f"{value:f}"
    places = [token for token in tokens if _PLACES.match(token)]
    if not value.is_finite() or {"E", "e", "/"} & set(tokens) or re.search(r"\[[<>=]", number_format):
        return plain
    sign, value = "-" * (value < 0), abs(value) * 100 ** tokens.count("%")
    if len(places) > 1:
        return sign + _spread(value, tokens, places) if "." not in "".join(places) else plain
    if not places and "general" not in map(str.lower, tokens):
        return plain
    digits = _digits(value, places[0]) if places else f"{value:f}"
    return sign + "".join(digits if token in places or token.lower() == "general" else _text(token) for token in tokens)


def _digits(value: Decimal, places: str) -> str:
    whole, _, fraction = places.rstrip(",").partition(".")
    value /= 1000 ** (len(places) - len(places.rstrip(",")))
    with localcontext(rounding=ROUND_HALF_UP):
        before, _, after = f"{value:{',' * (',' in whole)}.{len(fraction)}f}".partition(".")
    after = after.rstrip("0").ljust(fraction.count("0"), "0")
    return before.zfill(whole.count("0")) + (f".{after}" if after else "")


def _spread(value: Decimal, tokens: list[str], places: list[str]) -> str:
    """Fills a format such as 000-000-0000 from the right."""
    digits, left, pieces = _digits(value, "0" * "".join(places).count("0")), len(places), []
    for token in reversed(tokens):
        if token in places:
            left -= 1
            pieces.append(digits[-len(token) :] if left else digits)
            digits = digits[: -len(token)]
        else:
            pieces.append(_text(token))
    return "".join(reversed(pieces))


def _text(token: str) -> str:
    """What a token other than a number shows. Padding and colours show nothing, and [$€-407] shows €."""
    if token.startswith("[$"):
        return token[2:-1].partition("-")[0]
    return "" if token[0] in "[_*" else token.strip('"').removeprefix("\\")
