"""Loads a Markdown or text FAQ as one memory for each question, and finds the entries that a draft used."""

import textwrap
from collections import Counter
from collections.abc import Sequence

from agent.memory.book import MAX_TEXT, Book, Refused
from agent.memory.faq_text import pairs
from agent.memory.own_words import runs, words_of
from store.database import Sql
from store.memories import Content, Holder, Memory

MAX_TITLE = 200


def entries(document: str) -> list[Content]:
    """With no questions, each paragraph is an entry. Raises `Refused` for a question that has no answer."""
    found_entries, seen = [], Counter[str]()
    for title, answer in ((pair.question, pair.answer) for pair in pairs(document)):
        if not answer:
            raise Refused(f"“{title[:100]}” has no answer. Write one below it, or remove the question.")
        for part in textwrap.wrap(answer, MAX_TEXT, replace_whitespace=False, expand_tabs=False):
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
