"""Loads a Markdown or text FAQ as one memory for each question, and finds the entries that a draft used."""

import re
import textwrap
from collections import Counter
from collections.abc import Sequence

from agent.memory.book import MAX_TEXT, Book, Refused
from agent.memory.own_words import runs, words_of
from store.database import Sql
from store.memories import Content, Holder, Memory

MAX_TITLE = 200

_HEADING = re.compile(r"#{1,6}\s+(.+?)[\s#]*")
_LABELLED = re.compile(r"[*_]*(?:Q|Question)\s?\d*[:.)][*_]*\s+(.+)", re.I)
_ASKED = re.compile(r"(?:\d+[.)]\s+)?(.{3,200}[?？])[*_]*")
_BOLD = re.compile(r"\*\*([^*]+)\*\*")
_ANSWER = re.compile(r"^[*_]*(?:A|Answer)\s?\d*:[*_]*\s*", re.I)


def entries(document: str) -> list[Content]:
    """Questions are headings, `Q:` lines, or lines that ask something. With none, each paragraph is an entry."""
    text = re.sub(r"(?m)^(\S.*)\n(?:={3,}|-{3,})\s*$", r"# \1", "\n".join(document.replace("\0", "").splitlines()))
    sections: list[tuple[str, list[str]]] = [("", [])]
    fenced, marked = False, False
    for line in text.lstrip("\ufeff").split("\n"):
        bare, (title, lines) = line.strip(), sections[-1]
        fenced ^= bare.startswith("```")
        sure = _HEADING.fullmatch(bare) or _LABELLED.fullmatch(bare)
        # Under a heading that is itself a question, a line that asks something is part of the answer.
        asked = None if marked and title.endswith("?") else _ASKED.fullmatch(bare) or _BOLD.fullmatch(bare)
        if (found := sure or asked) and not fenced:
            sections.append((found[1].strip("*_ "), []))
            marked = bool(sure)
        else:
            lines.append(line)
    pairs = [("", each) for each in re.split(r"\n\s*\n", "\n".join(sections[0][1]))]
    pairs += [(title, _ANSWER.sub("", "\n".join(lines).strip())) for title, lines in sections[1:]]
    found_entries, seen = [], Counter[str]()
    for title, answer in pairs:
        for part in textwrap.wrap(answer.strip(), MAX_TEXT, replace_whitespace=False, expand_tabs=False):
            name = (title or " ".join(part.split()[:8]))[:MAX_TITLE]
            seen[key := " ".join(words_of(name))] += 1
            found_entries.append(entry(name if seen[key] == 1 else f"{name} ({seen[key]})", part))
    return found_entries


def entry(question: str, answer: str) -> Content:
    return Content(category="fact", title=question, text=answer)


async def load_faq(sql: Sql, holder: Holder, document: str, actor: str | None = None, *, replace: bool = False) -> Book:
    """Runs `load` as one lesson, which can be undone as a whole. Call it in a transaction."""
    book = await Book.by_hand(sql, holder, actor, "faq")
    await load(book, document, replace=replace)
    return book


async def load(book: Book, document: str, *, replace: bool) -> None:
    """Adds an FAQ's entries to the book. A question that is already there gets the new answer. Raises `Refused`."""
    if not (new := entries(document)):
        raise Refused("I found no answers in that. Put each question on a line of its own, with its answer below.")
    kept = {each.title for each in new}
    for memory in [each for each in book.held if replace and each.source == "faq" and each.title not in kept]:
        await book.retire(memory)
    for content in new:
        await book.add(content)


def drawn_on(body: str, given: Sequence[Memory]) -> list[Memory]:
    """The entries whose answers show in a draft. It goes by wording, so it can miss a translation."""

    def telling(text: str) -> set[str]:
        return {word[:5] for word in words_of(text) if len(word) > 3 or not word.isalpha() or not word.isascii()}

    faq = [each for each in given if each.title]
    written = telling(body)
    # Words and phrases that several answers share say nothing about which one was used.
    phrases = Counter(run for each in faq for run in runs(each.text, 5))
    quoted = {run for run in runs(body, 5) if phrases[run] == 1}

    def shows(answer: str) -> bool:
        words = telling(answer)
        shared = len(words & written)
        return bool(quoted & runs(answer, 5)) or shared >= max(min(3, len(words)), min(len(words) / 2, 10), 1)

    return [each for each in faq if shows(each.text)]
