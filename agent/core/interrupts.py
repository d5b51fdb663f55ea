"""What a paused graph asks for, and how a person's decision is worded for it."""

import hashlib
import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, assert_never

from pydantic import BaseModel

from store.approvals import DecisionKind


class Action(BaseModel, frozen=True):
    """One thing that waits for a person. Stored as JSON, so a new field needs a default."""

    kind: str
    """Chooses the card that shows it."""
    name: str
    args: dict[str, Any]
    allowed: list[DecisionKind]
    call_id: str = ""
    description: str = ""
    details: dict[str, Any] = {}
    """What code, not the model, knows about it: for a reply, the mail it answers and the address it is from."""

    @property
    def digest(self) -> str:
        return hashlib.sha256(json.dumps([self.name, self.args, self.details], sort_keys=True).encode()).hexdigest()


@dataclass(frozen=True)
class Approve:
    pass


@dataclass(frozen=True)
class Edit:
    action: Action


@dataclass(frozen=True)
class Reject:
    message: str = ""


@dataclass(frozen=True)
class Respond:
    message: str


Decision = Approve | Edit | Reject | Respond

NO_ANSWER = object()
"""The answer to an interrupt that has no way to take a refusal. The run stays paused."""


@dataclass(frozen=True)
class Request:
    """One pending interrupt. It resumes when each of its actions has a decision."""

    interrupt_id: str
    actions: list[Action]
    answer: Callable[[Sequence[Decision]], Any]


def own_request(interrupt_id: str, value: dict[str, Any]) -> Request:
    """Read an interrupt raised by `agent.review`: LangChain's per-call shape, with our card's fields added."""
    action = Action(
        kind=value["kind"],
        name=value["name"],
        args=value["args"],
        allowed=value["allowed"],
        call_id=value["tool_call_id"],
        description=value["description"],
        details=value["details"],
    )
    return Request(interrupt_id, [action], lambda decisions: as_langchain_decision(decisions[0]))


def as_langchain_decision(decision: Decision) -> dict[str, Any]:
    match decision:
        case Approve():
            return {"type": "approve"}
        case Edit(action):
            return {"type": "edit", "edited_action": {"name": action.name, "args": action.args}}
        case Reject(message):
            return {"type": "reject", "message": message} if message else {"type": "reject"}
        case Respond(message):
            return {"type": "respond", "message": message}
        case _:
            assert_never(decision)
