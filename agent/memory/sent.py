"""Reads an owner's habits out of the mail that they wrote before they connected."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence

from agent.mail.draft import Identity
from agent.mail.message import Mail
from agent.memory.letter import Letter, read_letter
from agent.memory.own_words import unquoted
from agent.memory.rules import Kind, rule
from agent.memory.scopes import EVERYONE
from store.memories import Content

_FORWARDED = re.compile(r"^(-+ ?(forwarded|original) |begin forwarded|(from|von|de): )", re.I | re.M)
_ENOUGH_FOR_TONE = 3
_SAMPLES = 8


def own_letters(sent: Sequence[Mail], me: Identity) -> list[Letter]:
    written = [m for m in sent if m.to and me.wrote(m) and not m.automated and not _FORWARDED.search(m.text)]
    bodies = [(re.sub(r"(?m)^.*:\n+(?=>)", "", mail.text), mail.to[0].name) for mail in written]
    return [read_letter(own, me.name, name) for body, name in bodies if (own := unquoted(body, []))]


def usual_rules(letters: Sequence[Letter]) -> list[Content]:
    """Rules for the greeting, sign-off and signature used in most mails, and in at least two. Counted by language."""
    seen: dict[str, Counter[str]] = defaultdict(Counter)
    for letter in letters:
        seen[Kind.GREETING.slot(letter.language)][letter.pattern] += 1
        seen[Kind.SIGN_OFF.slot(letter.language)][letter.sign_off] += 1
        seen[Kind.SIGNATURE][letter.signature] += 1
    usual = {slot: counts.most_common(1)[0] for slot, counts in seen.items()}
    habits = {slot: value for slot, (value, times) in usual.items() if times >= 2 and times * 2 > seen[slot].total()}
    return [rule(slot, value, EVERYONE) for slot, value in habits.items() if value]


def tone_samples(letters: Sequence[Letter]) -> str:
    """Excerpts from which a model can judge the owner's tone. Empty if there are too few."""
    samples = [letter.message[:600] for letter in letters if letter.message][:_SAMPLES]
    return "\n---\n".join(samples) if len(samples) >= _ENOUGH_FOR_TONE else ""
