"""Tells, by keywords, which sentences state a preference or a fact that lasts, and what each is about."""

import re

from bot.playground.offline import statements
from bot.playground.offline.statements import LASTING, ONE_OFF, sentences
from store.memories import Category

_SOUNDS_LASTING = re.compile(
    r"\b(I (prefer|like|hate|don['’]?t like)|next time|any ?more|usually|remember|keep in mind"
    r"|immer|niemals|ab jetzt|toujours|jamais|désormais|siempre|nunca|sempre|altijd|nooit)\b",
    re.I,
)
# In the DM these last. Under a card they are about that one draft.
_STANDING = re.compile(
    r"(please )?(keep|don['’]?t|do not|use|avoid|be|no|stop|sign|greet|make my|write (in|short|plain|my)|call me"
    r"|address|it is important|it['’]s important|(my|our) .*\b(is|are|should)|(I|we)( am|['’]m| are| work"
    r"| don['’]?t| do not| live| only))\b",
    re.I,
)
_A_TASK = re.compile(r"(please |also |and )*(tell|say|ask|reply|answer|email|forward|find|remind|nudge)\b", re.I)
_CATEGORIES: dict[Category, str] = {
    "writing": r"sign[ -]?off|greet|tone|formal|casual|short|brief|concise|writ(e|ing)|draft|repl(y|ies)|emoji|say\b"
    r"|exclamation|spelling|bullet|apolog|friendly|polite|signature|words?\b|english",
    "scheduling": r"meetings?|calls?\b|calendar|schedul|appointment|invit",
    "triage": r"ignore|newsletters?|notif|urgent|priority|mail.* important|don['’]?t show|spam|junk|(tell|show) me",
    "contact": r"\S@\S|b?cc\b|is my |reports to|call (him|her)",
}


def lasts(sentence: str, *, in_the_dm: bool) -> bool:
    if sentence.endswith("?") or _A_TASK.match(sentence):
        return False
    sounds_so = _SOUNDS_LASTING.search(sentence) or (in_the_dm and _STANDING.match(sentence))
    return bool(LASTING.search(sentence) or (sounds_so and not ONE_OFF.search(sentence)))


def are_all(words: str) -> bool:
    """Whether a message in the DM holds nothing but rules, preferences and facts."""
    return bool(sentences(words)) and all(lasts(each, in_the_dm=True) for each in statements.read(words).rest)


def category_of(text: str) -> Category:
    return next((each for each, signs in _CATEGORIES.items() if re.search(rf"\b({signs})", text, re.I)), "fact")
