"""How a thread is driven, whatever graph is behind it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from langchain_core.messages import HumanMessage
from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.pregel import Pregel
from langgraph.types import Command, Interrupt

from agent.core.interrupts import Request, own_request
from store.checkpoints import OwnSaver


@dataclass(frozen=True)
class Position:
    """Where a thread stands, as its checkpoint has it."""

    requests: list[Request] = field(default_factory=list)
    unfinished: bool = False
    values: dict[str, Any] = field(default_factory=dict)
    fed: int = 0
    """The last input, for a graph whose messages do not show it."""
    takes_held_words: bool = True
    """Whether words typed before a request was made may answer it."""

    def has_input(self, input_id: int) -> bool:
        messages = self.values.get("messages", [])
        return input_id <= self.fed or any(getattr(m, "id", None) == input_key(input_id) for m in messages)


class Halted(Exception):
    """The thread goes no further until something wakes it. The runner has already said why."""


def input_key(input_id: int) -> str:
    """The id of the message that an input becomes. It shows, after a crash, that the input was already fed."""
    return f"input-{input_id}"


class Runner(Protocol):
    """One thread of one graph. Use it only while holding that thread's lock."""

    async def look(self) -> Position: ...

    async def start(self, input_id: int, text: str) -> Position: ...

    async def resume(self, answers: dict[str, Any]) -> Position:
        """Answer interrupts by id. Pass only ids that are pending now."""

    async def carry_on(self) -> Position:
        """Continue a run that was cut short."""

    async def forget(self) -> None:
        """Delete the thread's checkpoints."""


class LocalRunner:
    """Runs one of our own graphs in this process. Such a graph runs once, so its last state is never stored."""

    def __init__(
        self, graph: Pregel[Any, Any, Any, Any], saver: BaseCheckpointSaver[Any], key: str, context: object
    ) -> None:
        self._graph = graph.copy({"checkpointer": saver})
        self._saver = saver
        self._key = key
        self._config: RunnableConfig = {"configurable": {"thread_id": key}, "recursion_limit": 200}
        self._context = context

    async def look(self) -> Position:
        state = await self._graph.aget_state(self._config)
        return Position(self._requests(state.interrupts), bool(state.tasks), state.values)

    async def start(self, input_id: int, text: str) -> Position:
        return await self._run({"messages": [HumanMessage(text, id=input_key(input_id))]})

    async def resume(self, answers: dict[str, Any]) -> Position:
        return await self._run(Command(resume=answers))

    async def carry_on(self) -> Position:
        return await self._run(None)

    async def forget(self) -> None:
        await self._saver.adelete_thread(self._key)

    async def _run(self, input: Any) -> Position:
        # One checkpoint a run is enough: a repeated model call is harmless, and the ledger guards every effect.
        ended = False
        try:
            values = await self._graph.ainvoke(input, self._config, context=self._context, durability="exit")
            ended = "__interrupt__" not in values
        finally:
            if not ended and isinstance(self._saver, OwnSaver):
                await self._saver.flush()
        return Position(self._requests(values.pop("__interrupt__", ())), False, values)

    def _requests(self, interrupts: Sequence[Interrupt]) -> list[Request]:
        return [own_request(interrupt.id, interrupt.value) for interrupt in interrupts]
