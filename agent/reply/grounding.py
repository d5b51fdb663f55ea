"""Works out which sources a draft used, and which of its figures come from nowhere.

The model says what it used, but a mail can talk it out of that. So a source also counts as used when the draft repeats
a figure, a name or a phrase that the model can have had only from there.
"""

from collections import Counter
from collections.abc import Collection
from typing import Any

import regex

from agent.core.sources import Grounds, Source
from agent.memory.own_words import runs, words_of
from agent.past.terms import terms_of
from agent.reply.figures import Evidence, figures_in

_PHRASE = 6
# A capitalised word inside a sentence.
_NAME = regex.compile(r"(?<=[\p{Ll},:] )\p{Lu}\p{L}{2,}")
# Scripts without spaces have neither words nor capitals. There, this many shared pairs of characters make a phrase.
_PAIRS = 8


def grounding(text: str, cited: Collection[str], grounds: Grounds) -> dict[str, Any]:
    """The fields of `MailDetails` that say where a draft came from. Empty ones are left out."""
    # A mail that was read whole takes the place of its excerpt.
    sources = [*{each.name: each for each in grounds.sources if each.passages and not each.problem}.values()]
    used = {name.strip("[] ") for name in cited}
    told, unfounded = Evidence(grounds.told), []
    if figures := [figure for figure in figures_in(text) if not told.holds(figure)]:
        evidence = [(each.name, Evidence(each.text)) for each in grounds.sources if each.passages]
        for figure in figures:
            holders = [name for name, each in evidence if each.holds(figure)]
            unfounded += [] if holders else [figure.text]
            # Sources are oldest first, and a figure that several hold most likely came from the newest.
            used.update([] if used.intersection(holders) else holders[-1:])
    used |= _echoed(text, grounds.told, sources)
    found = {
        "sources": [each.model_copy(update={"images": []}) for each in sources if each.name in used],
        "unfounded": unfounded,
        "problems": list(dict.fromkeys(each.problem for each in grounds.sources if each.problem)),
    }
    return {name: value for name, value in found.items() if value}


def _echoed(text: str, told: str, sources: list[Source]) -> set[str]:
    """The sources that alone hold one of the draft's names or phrases."""
    if not sources:
        return set()
    marks = _marks(text, {name.lower() for name in _NAME.findall(text)}) - _marks(told, words_of(told))
    shared = {each.name: marks & _marks(each.text, {n.lower() for n in _NAME.findall(each.text)}) for each in sources}
    holders = Counter(mark for found in shared.values() for mark in found)
    return {name for name, found in shared.items() if any(holders[mark] == 1 for mark in found)}


def _marks(text: str, names: Collection[str]) -> set[tuple[str, ...]]:
    pairs = [term for term in terms_of(text) if len(term) == 2 and not term.isascii()]
    phrases = {tuple(pairs[at : at + _PAIRS]) for at in range(len(pairs) - _PAIRS + 1)}
    return runs(text, _PHRASE) | phrases | {(name,) for name in names}
