"""Takes an edited mail apart by position: what stands where the draft's greeting or sign-off stood is the new one."""

import re
from dataclasses import replace
from difflib import SequenceMatcher

from agent.memory.letter import LONGEST_PHRASE, Letter, first_name, read_letter, signs
from agent.memory.own_words import words_of

_FULL_STOPS = (".", "?", "。", "？")


def read_edit(draft: Letter, body: str, writer: str, addressee: str) -> Letter:
    """`draft` is the letter that the person edited into `body`."""
    letter = read_letter(body, writer, addressee or draft.addressee)
    if draft.greeting and not letter.greeting:
        letter = _with_opening(letter, draft, [addressee, draft.addressee, first_name(addressee), *addressee.split()])
    if draft.sign_off and not letter.sign_off:
        letter = _with_closing(letter, draft, writer)
    return letter


def _with_opening(letter: Letter, draft: Letter, names: list[str]) -> Letter:
    line, _, rest = letter.message.partition("\n")
    if not _stands_in(line, rest, draft):
        return letter
    name = next((each for each in names if each and re.search(rf"\b{re.escape(each)}(?![a-z])", line)), "")
    return replace(letter, greeting=line, message=rest.strip("\n"), addressee=name)


def _with_closing(letter: Letter, draft: Letter, writer: str) -> Letter:
    rest, _, line = letter.message.rpartition("\n")
    signature = letter.signature
    if not signature and draft.signature:
        above, _, last = letter.message.rpartition("\n\n")
        phrase, _, name = line.rpartition(" ")
        if above and "\n" in last:
            rest, (line, signature) = above, last.split("\n", 1)
        elif signs(name, writer):
            line, signature = phrase, name
    if not _stands_in(line, rest, draft):
        return letter
    return replace(letter, message=rest.strip("\n"), sign_off=line, signature=signature)


def _stands_in(line: str, rest: str, draft: Letter) -> bool:
    """Whether a first or last line replaces a phrase of the draft, and is no part of the message `rest`."""
    if not line.strip() or not rest.strip() or len(line) > LONGEST_PHRASE:
        return False
    if words_of(rest) == words_of(draft.message):
        return True
    # The message changed too, so a sentence here may be its new beginning or end.
    old_lines = map(words_of, draft.message.splitlines()[:100])
    reworded = any(SequenceMatcher(None, words_of(line), each).ratio() > 0.6 for each in old_lines)
    return not reworded and not line.endswith(_FULL_STOPS)
