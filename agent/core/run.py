"""The state of a run of one of our agents: its messages, and the facts that code has noted beside them."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NotRequired, Self

from langchain.agents.middleware import AgentMiddleware, AgentState, ExtendedModelResponse, ModelRequest, ModelResponse
from langchain_core.messages import AIMessage, AnyMessage
from langgraph.types import Command
from pydantic import BaseModel

from agent.core.context import Context
from agent.core.sources import Grounds
from store.actions import AnyDetails, Details


class Facts(BaseModel, frozen=True):
    """Checkpoints hold this as plain data, so a new field needs a default."""

    about: AnyDetails = Details()
    """What each card about the thread's mail needs to know."""
    recalled: list[int] = []
    """The memories that the model was given for its latest answer."""
    proposed: dict[str, AnyDetails] = {}
    """The details of each call to a gate, by the call's id."""
    shown_drafts: list[str] = []
    """The ids of the draft worker's drafts that have gone on a card."""
    moved_to: list[int] = []
    """If the run ended so as to start again in another mailbox: the mails that it found there."""

    @classmethod
    def of(cls, state: Mapping[str, Any]) -> Self:
        if "facts" in state:
            return cls.model_validate(state["facts"])
        return cls.model_validate(_as_noted_by_0_1(state.get("messages", [])))

    def noting(self, **changes: Any) -> dict[str, Any]:
        """The update to the state that changes these facts."""
        return {"facts": Facts(**dict(self) | changes).model_dump()}


class RunState(AgentState[Any]):
    facts: NotRequired[dict[str, Any]]
    """Read it with `Facts.of`."""


@dataclass(frozen=True)
class Run:
    messages: Sequence[AnyMessage]
    facts: Facts
    context: Context
    grounds: Grounds
    """What the model was given for its latest answer. Only middleware around that call has it."""

    @classmethod
    def of(cls, state: Mapping[str, Any], context: Context) -> Self:
        return cls(state["messages"], Facts.of(state), context, state.get("grounds") or Grounds())


Request = ModelRequest[Context]
Handler = Callable[[Request], Awaitable[ModelResponse[Any]]]
Middleware = AgentMiddleware[Any, Any]


def as_response(update: dict[str, Any]) -> ExtendedModelResponse[Any]:
    """An update to the state, in the form that middleware around the model must return."""
    return ExtendedModelResponse(ModelResponse(update["messages"]), Command(update={"facts": update["facts"]}))


def _as_noted_by_0_1(messages: Sequence[AnyMessage]) -> dict[str, Any]:
    """Release 0.1.0 kept the facts in its messages' metadata, and its checkpoints may still be waiting."""
    calls = [each for each in messages if isinstance(each, AIMessage) and "details" in each.response_metadata]
    return {
        "about": messages[0].response_metadata if messages else {},
        "proposed": {each.tool_calls[0]["id"]: each.response_metadata["details"] for each in calls},
        "moved_to": messages[-1].response_metadata.get("elsewhere", []) if messages else [],
    }
