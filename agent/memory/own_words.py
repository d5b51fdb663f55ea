"""Keeps the incoming mail out of what the learner reads, even where a draft or the person quoted it."""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher

from agent.mail.message import Mail

GAP = "[…]"

_WORD = re.compile(r"[\u2e80-\u9fff\uac00-\ud7af]|[^\W\u2e80-\u9fff\uac00-\ud7af]+")
_QUOTE = 5
_LONGEST_MAIL = 100_000
_LONGEST_DRAFT = 1500
_LONGEST_CHANGE = 900
# Stock words of politeness, which reveal nothing about a mail. If the model may have read other mail, these are
# the only removed words that the learner sees. Otherwise it also sees those that are not in the incoming mail.
_STOCK = frozenset(
    _WORD.findall(
        "a about absolutely advance again all also am an and any anything apologies apologise apologize appreciate "
        "are as assistance at back be best but by can certainly come concerns contact convenience could day dear "
        "definitely delay delighted do doing don earliest else email excited feel find finds for forward free from "
        "further get getting glad great happy have hearing help helps hesitate hope hopefully i if in inconvenience "
        "into is it just kind kindly know let ll look looking love m mail me message much my need not note of on or "
        "our out patience please pleased questions quick re reach reaching really s shall shortly should sincerely so "
        "soon sorry t thank thanks that the this to touch trust understanding unfortunately us ve very wanted we week "
        "well will with wonderful would writing you your"
    )
)


def words_of(text: str) -> list[str]:
    return _WORD.findall(text.lower())


def runs(text: str, length: int) -> set[tuple[str, ...]]:
    words = words_of(text)
    return {tuple(words[at : at + length]) for at in range(len(words) - length + 1)}


def is_courtesy(words: Sequence[str]) -> bool:
    """Whether they are all stock words of politeness."""
    return _STOCK.issuperset(words)


def text_of(mail: Mail | None) -> list[str]:
    texts = [mail.subject, mail.full_text, mail.text, *mail.attachments, *mail.links] if mail else []
    return [each[:_LONGEST_MAIL] for each in texts]


def unquoted(typed: str, others: Sequence[str]) -> str:
    """What a person typed, without quoted lines or passages copied from `others`."""
    own = "\n".join(line for line in typed.splitlines() if not line.lstrip().startswith(">"))
    return _masked(own, _passages(others, _QUOTE)).strip()


def what_changed(before: str, after: str, mail: Mail | None, *, only: bool = True) -> str:
    """The edit as removed and added passages. Empty if nothing changed.

    `only` says that the model read no mail but this one for the draft.
    """
    old, new, theirs = before.split()[:_LONGEST_DRAFT], unquoted(after, []).split()[:_LONGEST_DRAFT], text_of(mail)
    # Mask removed words that may come from a mail. If the model read other mail too, that could be any of them.
    words = _passages(theirs if mail and only else [before], 1)
    borrowed = _passages(theirs, 3) | {word for word in words if word[0] not in _STOCK}
    copied = _passages([*theirs, before], _QUOTE)
    lines = []
    for a, b, c, d in _hunks(old, new):
        sides = {"Removed": _masked(" ".join(old[a:b]), borrowed), "Added": _masked(" ".join(new[c:d]), copied)}
        lines += [f"{label}: {text[:300]}" for label, text in sides.items() if text]
    return f"From {len(old)} words to {len(new)}.\n" + "\n".join(lines)[:_LONGEST_CHANGE] if lines else ""


def _hunks(old: list[str], new: list[str]) -> list[tuple[int, int, int, int]]:
    """The changed ranges of two word lists. Changes only one word apart are merged, which reads better."""
    hunks: list[tuple[int, int, int, int]] = []
    for tag, a, b, c, d in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        if tag != "equal":
            if hunks and a - hunks[-1][1] <= 1:
                a, _, c, _ = hunks.pop()
            hunks.append((a, b, c, d))
    return hunks


def _passages(texts: Sequence[str], length: int) -> set[tuple[str, ...]]:
    """Every run of that many words, and the whole of a shorter text such as a subject."""
    short = {tuple(whole) for text in texts if 2 <= len(whole := words_of(text[:200])) < length}
    return short.union(*(runs(text, length) for text in texts))


def _masked(text: str, known: set[tuple[str, ...]]) -> str:
    found = [*_WORD.finditer(text)]
    words = [each[0].lower() for each in found]
    hidden: set[int] = set()
    for size in range(1, _QUOTE + 1):
        for at in range(len(words) - size + 1):
            if tuple(words[at : at + size]) in known:
                hidden.update(range(at, at + size))
    for at in sorted(hidden, reverse=True):
        text = f"{text[: found[at].start()]}{GAP}{text[found[at].end() :]}"
    return re.sub(rf"{re.escape(GAP)}(?:[^\w\n]*?{re.escape(GAP)})+", GAP, text)
