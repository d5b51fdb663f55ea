"""Swaps one part of a letter for the preferred one. Only stock wording is replaced, and no part is given twice."""

import re
from dataclasses import replace

from agent.memory.letter import (
    NAME,
    Letter,
    could_be_a_signature,
    first_name,
    greet,
    is_sign_off,
    is_titled,
    opens_with_a_greeting,
)
from agent.memory.own_words import words_of

_NOBODY = re.compile(r"customer|sirs?( or madam)?|madam", re.I)
_CASUAL = re.compile(r"(hi|hiya|hey)\b", re.I)


def with_greeting(letter: Letter, pattern: str, recipient: str) -> Letter:
    name = first_name(recipient)
    if letter.greeting:
        opening = words_of(letter.pattern.replace(NAME, ""))
        # "Happy birthday Ben!" is part of what the mail says.
        if not (opens_with_a_greeting(letter.greeting) or opening in ([], words_of(pattern.replace(NAME, "")))):
            return letter
    elif _greets(letter.message.partition("\n")[0], name, pattern):
        return letter
    one_by_title = name and is_titled(letter.addressee) and words_of(letter.addressee)[-1] in words_of(recipient)
    stiff = (one_by_title and len(letter.addressee.split()) <= 3) or _NOBODY.fullmatch(letter.addressee)
    if not (stiff and _CASUAL.match(pattern)):
        name = letter.addressee or name
    return replace(letter, greeting=greet(pattern, name))


def with_sign_off(letter: Letter, sign_off: str) -> Letter:
    written = letter.sign_off
    last_line = letter.message.rpartition("\n")[2]
    if not written and (last_line.endswith(",") or words_of(last_line) == words_of(sign_off)):
        return letter
    if not written or is_sign_off(written) or words_of(written) == words_of(sign_off):
        return replace(letter, sign_off=sign_off)
    # Keep an unusual closing. "See you Friday!" moves above the sign-off; "With deepest sympathy," stays in its place.
    if written.endswith(","):
        return letter
    return replace(letter, message=f"{letter.message}\n\n{written}", sign_off=sign_off)


def with_signature(letter: Letter, signature: str) -> Letter:
    """Replaces the signature, keeping any figure, link, sentence or later paragraph that the new one lacks."""
    first, _, rest = signature.partition("\n")
    if letter.sign_off and is_sign_off(first):
        signature = rest.strip()
    covered = set(words_of(signature))
    block, *paragraphs = re.split(r"\n{2,}", letter.signature)
    lines = [
        line
        for line in block.split("\n")[1:]
        if (new := set(words_of(line)) - covered)
        and (re.search(r"\d|http", " ".join(new)) or not could_be_a_signature([line]))
    ]
    kept = ["\n".join([signature, *lines]), *(each for each in paragraphs if not covered.issuperset(words_of(each)))]
    return replace(letter, signature="\n\n".join(kept).strip("\n"))


def _greets(line: str, name: str, pattern: str) -> bool:
    """Whether the line has a greeting built in, like "Hi Ben, that works", which cannot simply be swapped."""
    before, _, after = pattern.partition(NAME)
    if words_of(f"{before} {after}") and line.startswith(before) and line.endswith(after):
        return True
    opening = words_of(re.split(r"[.!?:–—]", line, maxsplit=1)[0])
    by_name = (name.lower() in opening[:1] + opening[-1:] and len(opening) <= 3) or line.startswith(f"{name},")
    return bool(opens_with_a_greeting(line) or (name and by_name) or (line.endswith(",") and len(opening) <= 6))
