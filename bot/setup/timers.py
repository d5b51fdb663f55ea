"""How long a desk waits: before a reminder, an escalation, expiry, and sending."""

import re
from typing import Annotated, Self

from pydantic import BaseModel, BeforeValidator, model_validator

from bot.setup.rules import MemberId

_UNITS = {"d": 86_400, "h": 3600, "m": 60, "s": 1}
_WAIT = re.compile(r"(\d+(?:\.\d+)?)\s*(d(?:ays?)?|h(?:ours?|rs?)?|m(?:in(?:ute)?s?)?|s(?:ec(?:ond)?s?)?)[\s,]*")
_LONGEST = 365 * 86_400
_LONGEST_UNDO = 3600


def parse_wait(typed: object) -> float | None:
    """Seconds, from a number of them or from text like "2h" or "1 day". None for "off"."""
    if isinstance(typed, str):
        text = typed.strip().lower()
        if text in ("", "0", "off", "never", "none"):
            return None
        if _WAIT.sub("", text):
            raise ValueError(f"“{typed}” is not a length of time. Write it like 30s, 15m, 4h or 2d.")
        typed = sum(float(number) * _UNITS[unit[0]] for number, unit in _WAIT.findall(text))
    if not typed:
        return None
    if not isinstance(typed, int | float) or not 0 < typed <= _LONGEST:
        raise ValueError("A wait must be between a second and a year.")
    return float(typed)


def show_wait(seconds: float | None) -> str:
    if not seconds:
        return ""
    unit = next((unit for unit, size in _UNITS.items() if seconds % size == 0), "s")
    return f"{seconds / _UNITS[unit]:.10g}{unit}"


Wait = Annotated[float | None, BeforeValidator(parse_wait)]


class Timers(BaseModel, frozen=True, extra="forbid"):
    """A desk's waits. All but `undo_for` count from the card's posting. Stored as JSON: a new field needs a default."""

    remind_after: Wait = None
    escalate_after: Wait = None
    escalate_to: MemberId | None = None
    expire_after: Wait = None
    undo_for: Wait = None

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if bool(self.escalate_after) != bool(self.escalate_to):
            raise ValueError("An escalation needs both a wait and a person to go to.")
        waits = [wait for wait in (self.remind_after, self.escalate_after, self.expire_after) if wait]
        if waits != sorted(set(waits)):
            raise ValueError("The reminder must come before the escalation, and both before expiry.")
        if (self.undo_for or 0) > _LONGEST_UNDO:
            raise ValueError("The undo window can be an hour at most.")
        return self
