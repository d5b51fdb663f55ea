"""The offline model's grammar for rules in English.

A sentence counts only if all of it is understood: "with clients, sign off with Regards" is left to the prompt.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass, field

from agent.mail.addresses import is_address
from agent.memory.language import NAMES, language_of
from agent.memory.letter import LONGEST_PHRASE, NAME, is_sign_off, read_letter
from agent.memory.rules import Kind
from agent.memory.scopes import EVERYONE
from agent.memory.stated import DAYS
from bot.playground.offline.meeting_statements import meeting_rules

LASTING = re.compile(r"\b(always|never|from now on|in (the )?future|going forward|by default|remember that)\b", re.I)
_THIS_ONCE = re.compile(r"\b(this (time|once|one|e?mail|reply|draft)|for now|just once)\b", re.I)
ONE_OFF = re.compile(rf"{_THIS_ONCE.pattern}|\b(here|today)\b", re.I)

_A_FILE = r"[\w-]+\.(?:pdf|docx?|xlsx?|pptx?|csv|txt|zip|png|jpe?g)\b"
_WHO = rf"(?:(?:anyone|everyone|people) (?:at|from) )?@?(?!{_A_FILE})"
_WHO += r"(?P<who>[\w.+'-]+@[\w.-]+\w|[\w-]+(?:\.[\w-]+)*\.[a-z]{2,}"
_WHO += r"|him|her|them|this (?:sender|person))"
_MAIL = r"(?:all |any )?(?:my |your |the )?(?:e-?mails?|mails?|messages?|drafts?|replies|anything|everything)"
_TOWARDS = rf"(?:for|to|with|(?:when|if) (?:I am |I'm )?(?:writing|replying|I write|I reply) to|on {_MAIL} to) {_WHO}"
_FIRST = re.compile(rf"{_TOWARDS}[,:]? ", re.I)
_LAST = re.compile(rf",? (?:for|to|when (?:writing|replying) to|(?:on |in )?{_MAIL} to) {_WHO}(?: only)?$", re.I)
_BEFORE = re.compile(
    r"^(?:(?:please|also|and|always|just|from now on|in (?:the )?future|going forward|by default|remember(?: to| that)?"
    r"|you should|I(?: prefer to| like to| usually| want you to)?(?= always| sign| greet| open| start| use))[,:]? )*",
    re.I,
)
_AFTER = re.compile(r"(?:,? (?:please|always|from now on|in (?:the )?future|going forward|instead|any ?more))*$", re.I)
_IN_LANGUAGE = re.compile(rf"^in ({'|'.join(NAMES.values())}),? | in ({'|'.join(NAMES.values())})$", re.I)
_VALUE = (
    r"""(?:["“„‘'](?P<quoted>.*?)["”“’']|(?P<bare>(?!['‘])[^"“”]+?))(?:,? (?:not|instead of|rather than) .{1,30})?"""
)
_SENTENCE = re.compile(
    r"""(?:["“„][^"“”]*["”“]|(?<!\w)['‘][^'’]*['’]|\b(?:Dr|Mrs?|Ms|Prof)\.|[^.;!?\n]|[.;!?](?=\S))+[.;!?]?"""
)
_COPIED = r"(?:(?:my|our) \w+,? |\w+ (?=[<(]|at ))?(?:at )?[<(]?([^\s<>()]+)[>)]?"
_NAME_MARK = re.compile(r"[<\[{](?:their )?(?:first ?)?name[>\]}]|\bNAME\b|(?:and )?their (?:first )?name")

_Slot = Callable[[Kind, str], str]
"""A function that gives the slot for a greeting or sign-off, which depends on the phrase's language."""


@dataclass
class Reading:
    rules: list[tuple[str, dict[str, str]]] = field(default_factory=list)
    """The rules found, as pairs of a scope and its rules."""
    rest: list[str] = field(default_factory=list)
    """The sentences that were not fully understood as rules."""


def sentences(words: str) -> list[str]:
    return [each.strip() for each in _SENTENCE.findall(words) if each.strip()]


def read(words: str, correspondent: str = "", language: str = "") -> Reading:
    """`correspondent` is who "them" means, and `language` that of the draft that the words are about."""
    reading = Reading()
    whole = re.match(r"(?:my|set my|use this) signature(?: is| to)?:?[ ]*\n(.+)", words.strip(), re.I | re.S)
    if whole:
        return Reading([(EVERYONE, {Kind.SIGNATURE: whole[1].strip()})])
    # "Only this time" in one sentence also covers the others, as in "Use Cheers. Only this time."
    once = any(_THIS_ONCE.search(each) and not LASTING.search(each) for each in sentences(words))
    for sentence in sentences(words):
        lasts = not once or LASTING.search(sentence)
        found, all_of_it = _sentence(sentence, correspondent, language or "en") if lasts else ([], False)
        reading.rules += found
        if not all_of_it:
            reading.rest.append(sentence)
    return reading


def scope_named(sentence: str, correspondent: str) -> str:
    """Whom a sentence is limited to by an opening such as "For example.com,"."""
    lead = _FIRST.match(_BEFORE.sub("", sentence))
    return _scope(lead, correspondent) if lead else EVERYONE


def _sentence(sentence: str, correspondent: str, language: str) -> tuple[list[tuple[str, dict[str, str]]], bool]:
    if sentence.endswith("?") or ONE_OFF.search(re.sub(r"[\"“].*[\"”]", "", sentence, flags=re.S)):
        return [], False
    text, scope = _trim(sentence.rstrip(".;!")), EVERYONE
    if sorting := _triage(text, correspondent):
        return [sorting], True
    if towards := _FIRST.match(text) or _LAST.search(text):
        text, scope = _trim(text.replace(towards[0], "", 1)), _scope(towards, correspondent)
        if not scope:
            return [], False
    lasting = bool(LASTING.search(sentence))
    if rules := _clause(text, lasting, language):
        return [(scope, rules)], True
    if re.match(r"(if|when|with|for|to|on|in|unless|tell|say|ask)\b", text, re.I):
        return [], False
    # "Cc ana@… and ben@…" is two rules.
    text = re.sub(r"(?<=\w)(?:,? and|,) (?=\S+@)", " and cc ", text) if re.match(r"(cc|copy)\b", text, re.I) else text
    clauses = [
        _clause(_trim(each), lasting, language)
        for each in re.split(r",? (?:and(?! have| best| kind| warm| regards)|but|with(?= a \d)) ", text)
    ]
    if not all(clauses) and re.search(r"\b(but|only|unless|except|if|when)\b", text, re.I):
        return [], False
    rules = {slot: value for each in clauses for slot, value in each.items()}
    return [(scope, rules)] if rules else [], all(clauses)


def _trim(text: str) -> str:
    return _AFTER.sub("", _BEFORE.sub("", text.strip()), count=1)


def _scope(match: re.Match[str], correspondent: str) -> str:
    return match["who"].lower() if "." in match["who"] else correspondent


def _triage(text: str, correspondent: str) -> tuple[str, dict[str, str]] | None:
    whose = rf"(?:(?:{_MAIL} from )?{_WHO}|(?:their|his|her) (?:e-?)?mails?|these)"
    for value, pattern in (
        (
            "ignore",
            rf"(?:ignore|silence|mute|(?:don['’]?t|do not|never|stop) (?:show|tell)(?:ing)? me(?: about)?) {whose}",
        ),
        ("show", rf"(?:never|don['’]?t|do not) ignore {whose}|show me {whose.replace('?P<who>', '?P<also>')}"),
        ("notify", rf"(?:only )?(?:tell|notify) me (?:about|of) {whose},? without draft.*"),
        ("notify", rf"(?:only )?notify(?: me)?(?: about| of| for)? {whose}"),
        ("notify", rf"(?:don['’]?t|do not|never) draft (?:a reply |replies )?(?:to|for) {whose}"),
        ("respond", rf"draft (?:a reply|replies) (?:to|for) {whose}"),
    ):
        if match := re.fullmatch(pattern, text, re.I):
            who = match["who"] or match.groupdict().get("also") or ""
            scope = who.lower() if "." in who else correspondent
            return (scope, {Kind.TRIAGE: value}) if scope else None
    return None


def _clause(text: str, lasting: bool, language: str) -> dict[str, str]:
    stated = _IN_LANGUAGE.search(text)
    named = {name.lower(): code for code, name in NAMES.items()}[(stated[1] or stated[2]).lower()] if stated else ""
    text = _trim(_IN_LANGUAGE.sub("", text))
    copy = re.fullmatch(
        rf"(?:cc|copy)(?: in)?:? {_COPIED}(?: (?:on|in) (?:{_MAIL}|every (?:e?mail|reply)))?", text, re.I
    )
    if copy and lasting and is_address(copy[1]):
        return {Kind.CC.slot(copy[1].lower()): copy[1].lower()}
    stop = re.fullmatch(rf"(?:never (?:cc|copy)|stop (?:cc['’-]?ing|copying))(?: in)? {_COPIED}", text, re.I)
    if stop and is_address(stop[1]):
        return {Kind.CC.slot(stop[1].lower()): ""}

    def slot(kind: Kind, phrase: str) -> str:
        return kind.slot(named or language_of(phrase) or language)

    return _absence(text, slot) or _sign_off(text, slot) or _greeting(text, slot) or meeting_rules(text, lasting)


def _absence(text: str, slot: _Slot) -> dict[str, str]:
    no = r"(?:no|(?:never|don['’]?t|do not) (?:use|add|include) (?:a|any|my)) (greeting|sign[ -]?off|signature)s?"
    if not (match := re.fullmatch(no, text, re.I)):
        return {}
    kind = Kind(re.sub(r"n[ -]?o", "n_o", match[1].lower()))
    return {kind if kind is Kind.SIGNATURE else slot(kind, ""): ""}


def _value(text: str, *patterns: str) -> tuple[str, bool] | None:
    """Matches the patterns, and returns the words that stand where VALUE does and whether they were in quotes."""
    for pattern in patterns:
        if match := re.fullmatch(pattern.replace("VALUE", _VALUE), text, re.I | re.S):
            return (match["quoted"] or match["bare"] or "").strip(), match["quoted"] is not None
    return None


def _sign_off(text: str, slot: _Slot) -> dict[str, str]:
    signature = _value(text, r"(?:my|set my) signature(?: is| to|:):? VALUE", rf"sign(?: off| {_MAIL})? as VALUE")
    if signature and signature[0] and (signature[1] or signature[0][0].isupper()):
        return {Kind.SIGNATURE: signature[0]}
    plain = _value(
        text,
        rf"sign(?: {_MAIL}| it)?(?:[ -]?off)?(?: {_MAIL})? (?:with|using):? VALUE",
        rf"sign {_MAIL} VALUE",
        r"(?:my )?sign[ -]?off(?: is| should be|:)? VALUE",
        r"(?:use|I prefer) VALUE (?:as|for) (?:my |the |a )?(?:sign[ -]?off|closing)",
    )
    loose = _value(text, rf"(?:end|close|finish)(?: {_MAIL}| it)? with VALUE", r"(?:use|I prefer) VALUE")
    value, quoted = plain or loose or ("", False)
    phrase, name = [*re.split(r"(?:,\s+|\n)(?=[A-Z])", value, maxsplit=1), ""][:2]
    # Without quotes it takes only a closing that it knows: "Sign off with Legal" may mean the department.
    credible = plain and quoted and len(phrase) <= LONGEST_PHRASE
    credible = credible and not re.search(rf"\d|tomorrow|{'|'.join(DAYS)}", phrase, re.I)
    # "End with thanks" asks for a sentence in this draft.
    if not phrase or not (credible or (is_sign_off(phrase) and (plain or quoted or phrase[0].isupper()))):
        return {}
    phrase = phrase[0].upper() + phrase[1:] + ("," if phrase[-1].isalnum() else "")
    rules = {slot(Kind.SIGN_OFF, phrase): phrase}
    return rules | ({Kind.SIGNATURE: name} if name else {})


def _greeting(text: str, slot: _Slot) -> dict[str, str]:
    plain = _value(text, r"greet(?: people| them| everyone)? with VALUE", r"(?:my )?greeting(?: is| should be|:) VALUE")
    loose = _value(
        text,
        rf"(?:open|start|begin)(?: {_MAIL})? with VALUE",
        r"(?:use|I prefer) VALUE(?: (?:as|for) (?:my |the |a )?greeting)?",
        r"say VALUE(?= instead of| rather than|,? not ) .*",
    )
    value, quoted = plain or loose or ("", False)
    line = _NAME_MARK.sub("Name", value[:1].upper() + value[1:])
    letter = read_letter(f"{line}\n.", "", "Name" if plain else "")
    if not line or not (letter.greeting or (plain and quoted and len(line) <= 40)):
        return {}
    pattern = letter.pattern or line
    if pattern[-1].isalnum() and NAME not in pattern and not pattern.endswith(" there"):
        pattern += f" {NAME}"
    return {slot(Kind.GREETING, line): pattern + ("" if pattern[-1] in ",!:" else ",")}
