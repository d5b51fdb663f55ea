"""Runs another team's graph in this process, on our checkpointer."""

import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.types import StateSnapshot

from agent.external.engine import INPUT_MARK, Input, RunFailed, Snapshot, as_values, innermost
from agent.external.importing import CannotLoad
from agent.external.loading import AnyGraph, GraphSource
from store.database import OUTAGES

log = logging.getLogger(__name__)


class LocalEngine:
    outlives_us = False

    def __init__(self, source: GraphSource, saver: BaseCheckpointSaver[Any], key: str, context: dict[str, Any]) -> None:
        self._source = source
        self._saver = saver
        self._key = key
        self._context = context

    async def look(self) -> Snapshot:
        thread: RunnableConfig = {"configurable": {"thread_id": self._key}}
        # Even reading the state runs the graph's own code (its reducers and validators), which may raise.
        async with self._graph(passing=OUTAGES) as graph:
            state = await graph.aget_state(thread, subgraphs=True)
        values, steps = innermost(_as_a_server_gives(state))
        at_a_breakpoint = steps and not state.interrupts
        # The config names no namespace, so this finds the latest checkpoint of the graph or any subgraph.
        latest = [each async for each in self._saver.alist(thread, limit=1)] if at_a_breakpoint else []
        return Snapshot(
            values=values,
            interrupts=list(state.interrupts),
            next=steps,
            checkpoint=state.config["configurable"].get("checkpoint_id", ""),
            pause=latest[0].checkpoint["id"] if latest else "",
            fed=dict[str, Any](state.metadata or {}).get(INPUT_MARK, 0),
            errors={each.id: str(task.error) for task in state.tasks if task.error for each in task.interrupts},
        )

    async def run(self, input: Input, fed: int) -> AsyncIterator[dict[str, Any]]:
        configurable = {**self._context, "thread_id": self._key}
        config: RunnableConfig = {"configurable": configurable, "metadata": {INPUT_MARK: fed}}
        async with self._graph() as graph:
            # Each step is saved before the next begins, so that a finished tool is not run again by Retry.
            states: AsyncIterator[Any] = graph.astream(
                input, config, context=self._context or None, stream_mode="values", durability="sync", subgraphs=True
            )
            async for _, state in states:
                if "messages" in (values := as_values(state)):
                    yield values

    async def join(self) -> AsyncIterator[dict[str, Any]]:
        """A local run holds the thread's lock, so there is never another to follow. Yields the current state."""
        yield (await self.look()).values

    @asynccontextmanager
    async def _graph(self, passing: tuple[type[Exception], ...] = ()) -> AsyncIterator[AnyGraph]:
        try:
            async with self._source.opened(thread_id=self._key) as graph:
                yield graph.copy({"checkpointer": self._saver})
        except passing:
            raise
        except Exception as error:
            log.exception("The graph of thread %s raised", self._key)
            kind = "" if isinstance(error, CannotLoad) else f"{type(error).__name__}: "
            raise RunFailed(f"{kind}{error}".removesuffix(": ")) from error


def _as_a_server_gives(state: object) -> dict[str, Any] | None:
    if not isinstance(state, StateSnapshot):
        return None
    tasks = [{"name": task.name, "state": _as_a_server_gives(task.state)} for task in state.tasks]
    return {"values": state.values, "tasks": tasks}
