"""Takes a mail's text apart into greeting, message, sign-off and signature, and puts it together again."""

import re
from dataclasses import dataclass, replace

from agent.memory.language import language_of

NAME = "{name}"
LONGEST_PHRASE = 70
"""The most characters in a greeting or sign-off."""

_OPENER = re.compile(
    r"(hi there|hello there|hey there|good (?:morning|afternoon|evening|day)|hi|hiya|hello|hey|dear|morning|greetings"
    r"|hallo|guten (?:tag|morgen|abend)|liebe[rs]?|sehr geehrte[rs]?|moin|servus|bonjour|bonsoir|salut|ch[eè]re?"
    r"|hola|buenos días|buenas tardes|estimad[oa]s?|querid[oa]|ciao|buongiorno|salve|gentile|car[oa]|olá|oi|bom dia"
    r"|prezad[oa]|hoi|beste|geachte|hej|hei|cześć|dzień dobry|merhaba|здравствуйте|привет|добрый день)(?![\w'’-])",
    re.I,
)
_SIGN_OFF = re.compile(
    r"((?:(?:with )?(?:best|kind|kindest|warm|warmest|many) )?(?:regards|wishes|thanks)|(?:all the |my )?(?:very )?best"
    r"|cheers|thank you|thanks (?:again|so much|a lot|(?:and|&) (?:best )?regards)|(?:yours )?(?:sincerely|faithfully)"
    r"|yours(?: truly)?|warmly|take care|(?:talk|speak) soon|respectfully|cordially|br|rgds|thx|thanks in advance"
    r"|with (?:appreciation|gratitude)|looking forward(?: to (?:it|hearing from you))?(?=,)"
    r"|(?:mit )?(?:viele|beste|liebe|herzliche|freundliche|schöne)n? gr(?:ü|ue)(?:ß|ss)en?|gru(?:ß|ss)|grüße|lg|vg|mfg"
    r"|(?:bien )?cordialement|bien à (?:vous|toi)|amicalement|à bientôt|bonne journée|merci|danke|gracias|grazie"
    r"|(?:un )?(?:cordial )?saludos?(?: cordiales)?|atentamente|un abrazo|(?:cordiali |distinti )?saluti|a presto|ciao"
    r"|atenciosamente|cumprimentos|abraços?|(?:met vriendelijke )?groet(?:en|jes)?|(?:med )?vänliga hälsningar|mvh"
    r"|(?:med )?venn?lig hilsen|pozdrawiam|(?:ystävällisin )?terveisin|saygılarımla|с уважением)[^\w?:]*",
    re.I,
)
_POSTSCRIPT = re.compile(r"\n+(?=(?:p\.?){1,2} ?s\b|n\.?b\b|btw\b|by the way\b)", re.I)
_TITLE = re.compile(r"(?:(?:mrs?|ms|mx|miss|dr|prof(?:essor)?|herr|frau|mme|sra?)\b\.? )+", re.I)
_IN_A_NAME = re.compile(
    r"and|&|or|und|et|y|e|all|both|team|every(one|body)|folks|guys|friends?|colleagues?|customer|sirs?|madam"
    r"|zusammen|à|tous|a|todos|van|von|der|de"
)
_NO_PERSON = re.compile(
    r"\b(the|team|support|billing|sales|info|service|accounts?|office|admin|help|desk|inc|ltd|llc|gmbh|via)\b|[\d@]",
    re.I,
)
_SIGNATURE_LINES = 16


@dataclass(frozen=True)
class Letter:
    greeting: str
    message: str
    sign_off: str
    signature: str
    postscript: str = ""
    addressee: str = ""
    """The name in the greeting."""

    @property
    def pattern(self) -> str:
        """The greeting, with `NAME` in place of the name."""
        return NAME.join(self.greeting.rsplit(self.addressee, 1)) if self.addressee else self.greeting

    @property
    def language(self) -> str:
        # English words turn up in every language, so a few of them do not outweigh "Hallo" and "Viele Grüße".
        found = [language_of(self.message), language_of(f"{self.greeting} {self.sign_off}")]
        return next((each for each in found if each not in ("", "en")), "en" if "en" in found else "")

    def __str__(self) -> str:
        ending = "\n".join(filter(None, (self.sign_off, self.signature)))
        return "\n\n".join(filter(None, (self.greeting, self.message, ending, self.postscript)))


def read_letter(body: str, writer: str, addressee: str = "") -> Letter:
    """Splits a mail's text into its parts, using the two names as hints. Doubtful lines stay in the message."""
    body = body.strip()
    for mark in _POSTSCRIPT.finditer(body):
        # Only what follows an ending is a postscript: "PS 4 is sold out" can be a line of the message.
        letter = _read(body[: mark.start()], writer, addressee)
        if letter.sign_off or letter.signature:
            return replace(letter, postscript=body[mark.end() :])
    return _read(body, writer, addressee)


def _read(text: str, writer: str, addressee: str) -> Letter:
    lines = [line.rstrip() for line in text.split("\n")]
    greeting, name = "", ""
    if len(lines) > 1 and (found := _addressee(lines[0], addressee)) is not None:
        greeting, name = lines.pop(0), found
    earlier = [part for line in lines[:-1] for part in _unfolded(line, writer, False)]
    lines = earlier + _unfolded(lines[-1], writer, True)
    end, sign_off, signature = _ending(lines, writer)
    return Letter(greeting, "\n".join(lines[:end]).strip("\n"), sign_off, signature.strip("\n"), addressee=name)


def greet(pattern: str, name: str) -> str:
    if name:
        return pattern.replace(NAME, name)
    bare = re.sub(rf",? ?{re.escape(NAME)}", "", pattern)
    return bare if any(each.isalpha() for each in bare) else ""


def first_name(name: str) -> str:
    """The first name in "Dr Ben Okafor, PhD" or "Okafor, Ben". Empty if it does not look like a person's name."""
    before, _, after = name.partition(",")
    whole = _TITLE.sub("", (after if after and " " not in before.strip() else before).strip(), count=1)
    first = [*whole.split(), ""][0]
    surname_only = is_titled(name) and first == whole
    is_a_word = re.fullmatch(r"[^\W\d_][\w'’-]{1,30}", first)
    return first if is_a_word and not (surname_only or _NO_PERSON.search(name)) else ""


def is_titled(name: str) -> bool:
    return bool(_TITLE.match(name))


def opens_with_a_greeting(text: str) -> bool:
    return bool(_OPENER.match(text))


def is_sign_off(line: str) -> bool:
    return bool(_SIGN_OFF.fullmatch(line.strip()))


def signs(line: str, writer: str) -> bool:
    """Whether the line is the writer's name, a short form of it or their initials."""
    words, names = re.findall(r"\w+", _TITLE.sub("", line)), re.findall(r"\w+", _TITLE.sub("", writer))
    if not words or not names or len(words) > len(names) + 1:
        return False
    initials = "".join(name[0] for name in names)
    alone = len(words) == 1 and (words[0] == initials or names[0].startswith(words[0]))
    return alone or (words[0] == names[0] and all(any(name.startswith(word) for name in names) for word in words))


def _addressee(line: str, known: str) -> str | None:
    """Who a greeting names, or None if the line is not just a greeting."""
    bare = re.sub(r"[^\w?)]+$", "", line) if len(line) <= LONGEST_PHRASE else ""
    if opener := _OPENER.match(bare):
        name = bare[opener.end() :].lstrip(" ,").removeprefix("again").strip()
        if name.lower() in (known.lower(), first_name(known).lower()):
            return name
        named = all(word[0].isupper() or _IN_A_NAME.fullmatch(word.rstrip(",")) for word in name.split())
        # "Hi Ben, OK." and "Morning Meeting Notes:" say more than hello.
        more = ("," in name and line[-1] != ",") or (opener[0].lower() == "morning" and " " in name)
        return name if named and not more and len(name.split()) <= 6 and not re.search(r"[!?]|\w{5}\. ", name) else None
    if is_titled(bare) and line[-1] in ",:" and len(bare.split()) <= 3:
        return bare
    for name in filter(None, (known, first_name(known))):
        opening = bare.removesuffix(name)
        thanks = re.match(r"thank|sorry|yes|no\b|sure|ok|great|congrat", opening, re.I)
        if opening != bare and len(opening.split()) <= 2 and opening[-1:] in ("", " ") and not thanks:
            return name if not line.endswith(".") else None
    return None


def _unfolded(line: str, writer: str, last: bool) -> list[str]:
    """Puts "Cheers, Robin" on two lines. On the last line, it may also follow a sentence."""
    start = max(line.rfind(mark) for mark in (". ", "! ", "? ")) + 1 if last else 0
    for gap in re.finditer(r"(?:,| ?[-–—])? ", line[start:] if len(line) - start < 60 else ""):
        phrase, name = line[start:][: gap.start()].strip(), line[start:][gap.end() :]
        if is_sign_off(phrase) and signs(name, writer):
            return [*([line[:start], ""] if start else []), f"{phrase}," if phrase[-1].isalnum() else phrase, name]
    return [line]


def _ending(lines: list[str], writer: str) -> tuple[int, str, str]:
    """Finds the letter's ending. Returns the line where the message ends, the sign-off and the signature."""
    first = next((at for at, line in enumerate(lines) if line.strip()), 0)
    places = range(max(first + 1, len(lines) - _SIGNATURE_LINES), len(lines))
    for at in reversed(places):
        if _closes(lines[at].strip(), lines[at - 1], lines[at + 1 :], writer):
            return at, lines[at].strip(), "\n".join(lines[at + 1 :])
    for at in places:
        above = next(line for line in reversed(lines[:at]) if line.strip())
        # A name in a list, or under "It will be led by:", is not a signature.
        apart = not above.endswith(":") and not (lines[at - 1].strip() and above[-1].isalnum())
        name = lines[at + 1] if lines[at] == "--" and lines[at + 1 :] else lines[at]
        if apart and signs(name, writer) and could_be_a_signature(lines[at + 1 :]):
            return at, "", "\n".join(lines[at:])
    return len(lines), "", ""


def _closes(line: str, above: str, rest: list[str], writer: str) -> bool:
    below = next((each for each in rest if each.strip()), "")
    signed, apart = signs(below, writer), not above.strip()
    if not is_sign_off(line):
        if not (line and apart and signed):
            return False
        short = len(line.split()) <= 4 and line[-1] not in ".:?" and bool(rest[0].strip())
        return short or (line[-1] == "," and len(line) <= LONGEST_PHRASE)
    if not below or below == "--" or signed:
        return True
    # A "Thanks!" in the middle must not make a signature of what is below it.
    a_name = not re.search(r"[\d:]", below) and (below[0].isupper() or len(below.split()) <= 2)
    sure = line[-1] == "," or (apart and (bool(rest[0].strip()) or line[-1] not in ".!"))
    return a_name and sure and could_be_a_signature(rest)


def could_be_a_signature(lines: list[str]) -> bool:
    sentence = re.compile(r"(\S+ ){3,}[a-zà-ÿ]\S*[.?!]$|.*\?$")
    return not any(len(line) > 120 or sentence.match(line) for line in lines)
