"""The interface for running one thread of another team's graph, in this process or on a server."""

import re
from collections.abc import AsyncIterator
from dataclasses import dataclass, field
from typing import Any, Protocol

from langgraph.types import Command, Interrupt

INPUT_MARK = "countersign_input"
"""The run metadata key for the id of the last input. After a crash, it shows which inputs the thread already has."""

_LINE_END = r"(?:\n|\\n)"  # a server reports an error's repr, in which newlines are escaped
_PYDANTIC_FAULT = re.compile(rf"{_LINE_END}(?:([^\s\\]+){_LINE_END})?  (\S.*?) \[type=")

Input = dict[str, Any] | Command[Any] | None


class RunFailed(Exception):
    """The graph's run failed. The message says why, for the people in the agent's channel."""


class Unreachable(Exception):
    """The graph's server gave no answer. The call may have worked, so read the thread's state before repeating it."""


@dataclass(frozen=True)
class Snapshot:
    values: dict[str, Any] = field(default_factory=dict)
    interrupts: list[Interrupt[Any]] = field(default_factory=list)
    next: list[str] = field(default_factory=list)
    checkpoint: str = ""
    pause: str = ""
    """Identifies the current breakpoint. `checkpoint` cannot, because it does not change inside a subgraph."""
    fed: int = 0
    errors: dict[str, str] = field(default_factory=dict)
    """What a paused step raised when it was last resumed, by interrupt id."""

    # The remaining fields are set only for a graph on a server.
    ours: bool = True
    """Whether we made the last run."""
    busy: bool = False
    failure: str = ""
    paused_at: str | None = None

    @property
    def refused_edits(self) -> dict[str, str]:
        """Why the graph's validators refused an edit, by interrupt id. No decision was saved and no tool ran."""
        refused = {}
        for interrupt in self.interrupts:
            error, schema = self.errors.get(interrupt.id, ""), interrupt.response_schema
            title = re.escape(str(schema.get("title"))) if isinstance(schema, dict) else None
            is_the_answer = title and re.search(rf"validation errors? for {title}{_LINE_END}", error)
            faults = [
                f"{key.rpartition('edited_action.args')[2].lstrip('.')}: {why}.".lstrip(": ")
                for key, why in _PYDANTIC_FAULT.findall(error)
                if is_the_answer or "edited_action.args" in key
            ]
            if faults:
                refused[interrupt.id] = " ".join(faults)
        return refused


class Engine(Protocol):
    outlives_us: bool
    """Whether a run goes on when this process ends."""

    async def look(self) -> Snapshot: ...

    def run(self, input: Input, fed: int) -> AsyncIterator[dict[str, Any]]:
        """Run until a pause or the end, yielding the state now and then. None continues the last run."""

    def join(self) -> AsyncIterator[dict[str, Any]]:
        """Follow a run that is already under way, yielding its state as `run` does."""


def as_values(state: Any) -> dict[str, Any]:
    """Wraps a state in a dict if it is not one, as can happen with LangGraph's functional API."""
    return state if isinstance(state, dict) else {} if state is None else {"": state}


def innermost(state: Any) -> tuple[dict[str, Any], list[str]]:
    """A state's values and next steps, including a running subgraph's, which its parent lacks until it ends."""
    values, steps = as_values(state["values"]), [task["name"] for task in state["tasks"]]
    match [task["state"] for task in state["tasks"] if "values" in (task.get("state") or {})]:
        case [subgraph]:
            inner_values, inner_steps = innermost(subgraph)
            return values | inner_values, inner_steps or steps
    return values, steps
