"""A rule as the model reads it out of a person's words, and the checks that make it one that code can apply."""

from contextlib import suppress
from datetime import time
from typing import Literal, assert_never

from pydantic import BaseModel, Field

from agent.mail.addresses import is_address
from agent.memory.language import language_code, language_of
from agent.memory.letter import LONGEST_PHRASE, NAME
from agent.memory.own_words import words_of
from agent.memory.rules import Kind

GUIDE = """\
A rule is a wish that code applies to every mail or meeting in its scope. Give one only if the words mean exactly \
that. A wish with any other condition, such as "with clients" or "this week", is text with no rule. Kinds and values:
- greeting: the line as a mail has it, with NAME for the reader's name, such as "Hey NAME,". Empty for none.
- sign_off: the closing phrase above the name, with its usual punctuation, such as "Cheers,". Empty for none. Getting \
someone's approval is not a sign-off.
- signature: the name, and any lines below it. Empty for none.
- always_cc, never_cc: one address.
- triage, only for a named address or domain: ignore; notify (show it, with no draft); respond (draft a reply); show \
(never ignore it).
- minutes: how long meetings last. buffer: the minutes to keep between them.
- earliest, latest: when meetings may start and must end, as 24-hour HH:MM. Judge a bare hour as a working day suggests.
- day_off: a weekday that never has meetings, in English."""

_MINUTES = {"minutes": range(5, 481), "buffer": range(121)}
DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")


class StatedRule(BaseModel):
    kind: Literal[
        "greeting",
        "sign_off",
        "signature",
        "always_cc",
        "never_cc",
        "triage",
        "minutes",
        "buffer",
        "earliest",
        "latest",
        "day_off",
    ]
    value: str
    language: str = Field(
        default_factory=str, description="For a greeting or sign-off, the language of the mail that it is for, as in en"
    )


def checked_rule(stated: StatedRule, words: str, language: str = "") -> tuple[str, str] | None:
    """The rule's slot and value. None if the value is impossible, or is wording that the person's `words` lack.

    `language` is that of the draft that the words are about, if there is one.
    """
    kind, value = stated.kind, stated.value.replace("\0", "").strip()
    match kind:
        case "greeting" | "sign_off":
            value = value.replace("NAME", NAME) if kind == "greeting" else value
            language = language_code(stated.language) or language_of(value) or language or "en"
            fits = len(value) <= LONGEST_PHRASE and "\n" not in value
            return (Kind(kind).slot(language), value) if fits and _is_in(words, value.replace(NAME, "")) else None
        case "signature":
            return (kind, value) if _is_in(words, value) else None
        case "always_cc" | "never_cc":
            address = value.lower()
            known = is_address(address) and address in words.lower()
            return (Kind.CC.slot(address), address if kind == "always_cc" else "") if known else None
        case "triage":
            return (kind, value.lower()) if value.lower() in ("ignore", "notify", "respond", "show") else None
        case "minutes" | "buffer":
            return (kind, str(int(value))) if value.isdecimal() and int(value[:9]) in _MINUTES[kind] else None
        case "earliest" | "latest":
            with suppress(ValueError):
                return kind, f"{time.fromisoformat(value.zfill(5)):%H:%M}"
            return None
        case "day_off":
            day = str(DAYS.index(value.lower())) if value.lower() in DAYS else ""
            return (Kind.DAY_OFF.slot(day), day) if day else None
    assert_never(kind)


def _is_in(words: str, phrase: str) -> bool:
    return set(words_of(phrase)) <= set(words_of(words))
