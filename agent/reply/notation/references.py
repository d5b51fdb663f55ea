"""Mail addresses, links, phone numbers and reference codes."""

import re
from urllib.parse import unquote

from agent.reply.notation.amounts import CURRENCY_CODES
from agent.reply.notation.mention import END, START, Key, Mention

_LETTER = "A-Za-zÀ-ɏЀ-ӿ0-9"
_HOST = rf"(?:[{_LETTER}-]{{1,63}}+\.){{1,8}}"
_REST = r"[^\s\0<>\"`|\[\]\u2013\u2014\u201c\u201d\u2026\u3001-\u303f]{0,2000}"
# Without a scheme, only its ending tells a host from a file's name or a missing space.
_ENDING = "com|org|net|edu|gov|info|biz|app|dev|shop|store|online|coffee|example|(?!js|py|md|gz|[ap]m)[a-z]{2}"

ADDRESS = re.compile(rf"(?<![{_LETTER}])[{_LETTER}][{_LETTER}_.+'%-]{{0,63}}+@{_HOST}[{_LETTER}]{{2,24}}")
FULL_LINK = re.compile(rf"{START}(?<!@)(?:https?://|www\.)[{_LETTER}.:@_-]{{1,255}}(?:[/?#]{_REST})?", re.I)
BARE_LINK = re.compile(rf"(?<![{_LETTER}.-])(?![0-9]{{1,9}}\.[a-z]{{2}}\b){_HOST}(?:{_ENDING}){END}(?:/{_REST})?")
PHONE = re.compile(
    rf"{START}(?<![0-9][.,])(?<![A-Za-z]-)(?:(?:\(?\+[0-9]|(?<![0-9][ \u202f])\(?0|\(?0(?!0))"
    r"(?:[ \u202f()./-]{0,3}[0-9]){7,14}"
    rf"|(?:1[ .-])?(?:\([0-9]{{3}}\) ?[0-9]{{3}}[ .-]|[0-9]{{3}}[ .-][0-9]{{3}}[ .-])[0-9]{{4}}){END}"
)
CODE = re.compile(
    rf"{START}(?:[A-Z]{{2}}[0-9]{{2}}(?: [A-Z0-9]{{4}}){{3,7}}(?: [0-9]{{1,3}})?"  # A bank account, in groups of four.
    r"|[A-Za-z][A-Za-z0-9]{0,40}+(?:[-/_][A-Za-z0-9]{1,40}+){0,7}"
    r"|[0-9]{1,20}+-?(?!X[0-9])[A-Z]{1,9}-?[0-9][A-Z0-9-]{0,40}"
    rf"|(?<![0-9][.,])[0-9]{{1,12}}+(?:-[0-9]{{1,12}}+){{2,7}}){END}"
)
_NUMBER_WITH_PREFIX = re.compile(
    rf"(?:(?:{CURRENCY_CODES}|x)-?|(?:mid|early|late|pre|post|top|under|over|sub|[a-z]+(?=-[0-9]+-[a-z]))-)[0-9]", re.I
)
_NUMBER_AFTER_WORD = re.compile(r"[A-Za-z][a-z]{3,40}[-/][0-9]{1,40}")


def address(match: re.Match[str]) -> Mention:
    mention = Mention(*match.span()).means(("address", match[0].lower()))
    mention.gives.add(("link", match[0].lower().partition("@")[2], ""))
    return mention


def link(match: re.Match[str]) -> Mention:
    written = match[0].rstrip(".,;:!?'*_")
    while written.endswith(")") and written.count(")") > written.count("("):
        written = written.rstrip(")").rstrip(".,;:!?'*_") + ")" * written.count("(")
    host, *rest = re.split(r"(?=[/?#])", re.sub(r"(?i)^(?:https?://)?(?:www\.)?", "", written), maxsplit=1)
    path = re.sub(r"/(?=[?#]|$)", "", unquote("".join(rest)))
    mention = Mention(match.start(), match.start() + len(written)).means(("link", host.lower(), path))
    mention.gives.add(("link", host.lower(), path.partition("#")[0]))
    return mention


def phone(match: re.Match[str]) -> Mention | None:
    groups = re.findall("[0-9]+", match[0].replace("(0)", " "))
    abroad = match[0].lstrip("(").startswith(("+", "00"))
    if len("".join(groups)) < 9 or (re.match(r"0\.", match[0]) and not abroad):
        return None
    mention = Mention(*match.span())
    # The pattern also takes in a short number that follows, as in "07700 900763 24 hours a day".
    for count in range(1, len(groups) + 1):
        digits = "".join(groups[:count]).lstrip("0")
        if count < len(groups) and len(digits) < (12 if abroad else 10):
            continue
        if abroad:
            at_home = [digits[country:].lstrip("0") for country in (1, 2, 3)]
            mention.means(("phone abroad", digits))
            mention.wants |= {("phone at home", number) for number in at_home}
            mention.gives |= {("phone without country", number) for number in at_home}
        else:
            _means_phone_at_home(mention, digits[1:] if groups[0] == "1" else digits)
    return mention.means(("code", "".join(groups)))


def _means_phone_at_home(mention: Mention, digits: str) -> None:
    mention.means(("phone at home", digits))
    mention.wants.add(("phone without country", digits))


def code(match: re.Match[str]) -> Mention | None:
    if match[0].isalpha() or _NUMBER_WITH_PREFIX.match(match[0]) or _NUMBER_AFTER_WORD.fullmatch(match[0]):
        return None
    digits = sum(map(str.isdigit, match[0]))
    if not digits or (digits == 1 and not re.fullmatch(r"[A-Z]+-[0-9]", match[0])):
        return None
    pieces = re.split("[-/_ ]", match[0].upper())
    mention = Mention(*match.span()).means(("code", "".join(pieces)))
    # A code may be joined to words or to another code, as in "quote-SQ-7731" and "SQ-7731/SQ-7732".
    edges = [at for at, piece in enumerate(pieces) if piece[:1].isalpha()] + [len(pieces)]
    mention.gives |= {_code("".join(pieces[start:end])) for start in edges for end in edges if start < end}
    return mention


def join_prefixes(mentions: list[Mention], text: str) -> None:
    """Lets a number stand for a code or a phone number that was written with other spacing, such as "sq 7731"."""
    for mention in mentions:
        if not mention.bare.isdigit():
            continue
        if prefix := re.search(rf"{START}([A-Za-z]{{1,6}})(?: ?#|[ –/-])\Z", mention.before(text)):
            mention.means(_code(prefix[1] + mention.bare))
        if len(mention.bare) >= 6:
            mention.means(_code(mention.bare))
        if len(mention.bare) >= 9:
            _means_phone_at_home(mention, mention.bare)


def _code(text: str) -> Key:
    return ("code", text.upper())
