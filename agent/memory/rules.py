"""Mechanical preferences. A memory's `rules` map a slot to a value; in one scope, a slot has one value."""

import calendar
from collections.abc import Sequence
from enum import StrEnum

from agent.memory.language import NAMES
from agent.memory.letter import NAME
from store.memories import Category, Content, Memory


class Kind(StrEnum):
    """The first part of a slot's name. These values are stored, so they must never change."""

    GREETING = "greeting"  # greeting:<language>
    SIGN_OFF = "sign_off"  # sign_off:<language>
    SIGNATURE = "signature"
    CC = "cc"  # cc:<address>; the value is the address, or empty for never
    TRIAGE = "triage"  # ignore, notify or respond; or show, which is triaged as usual but never ignored
    MINUTES = "minutes"
    EARLIEST = "earliest"
    LATEST = "latest"
    BUFFER = "buffer"
    DAY_OFF = "day_off"  # day_off:<0 for Monday>

    def slot(self, detail: str) -> str:
        return f"{self}:{detail}"


_TRIAGE = {
    "ignore": "Ignore their mail",
    "notify": "Tell me about their mail, without drafting a reply",
    "respond": "Draft a reply to their mail",
    "show": "Never ignore their mail",
}


def kind_of(slot: str) -> Kind:
    return Kind(slot.partition(":")[0])


def ruling(in_force: Sequence[Memory]) -> dict[str, Memory]:
    """The memory that decides each slot. `in_force` must be sorted with the highest-ranking memory first."""
    return {slot: memory for memory in reversed(in_force) for slot in memory.rules}


def values(in_force: Sequence[Memory]) -> dict[str, str]:
    return {slot: memory.rules[slot] for slot, memory in ruling(in_force).items()}


def silences(content: Content) -> bool:
    return content.rules.get(Kind.TRIAGE) == "ignore"


def category_of(slot: str) -> Category:
    match kind_of(slot):
        case Kind.GREETING | Kind.SIGN_OFF | Kind.SIGNATURE:
            return "writing"
        case Kind.CC:
            return "contact"
        case Kind.TRIAGE:
            return "triage"
    return "scheduling"


def rule(slot: str, value: str, scope: str) -> Content:
    return Content(category=category_of(slot), text=in_words({slot: value}), scope=scope, rules={slot: value})


def in_words(rules: dict[str, str]) -> str:
    return ". ".join(_sentence(slot, value) for slot, value in rules.items())


def _sentence(slot: str, value: str) -> str:
    detail = slot.partition(":")[2]
    language = f" in {NAMES.get(detail, detail)}" if detail not in ("", "en") else ""
    match kind_of(slot):
        case Kind.GREETING:
            return f"Greet with “{value.replace(NAME, 'NAME')}”{language}" if value else f"No greeting{language}"
        case Kind.SIGN_OFF:
            return f"Sign off with “{value.removesuffix(',')}”{language}" if value else f"No sign-off{language}"
        case Kind.SIGNATURE:
            return f"My signature is “{value}”" if value else "No signature"
        case Kind.CC:
            return f"Always Cc {value}" if value else f"Never Cc {detail}"
        case Kind.TRIAGE:
            return _TRIAGE[value]
        case Kind.MINUTES:
            return f"Meetings last {value} minutes"
        case Kind.EARLIEST:
            return f"No meetings before {value}"
        case Kind.LATEST:
            return f"No meetings after {value}"
        case Kind.BUFFER:
            return f"Keep {value} minutes between meetings"
        case Kind.DAY_OFF:
            return f"No meetings on {calendar.day_name[int(detail)]}s"
