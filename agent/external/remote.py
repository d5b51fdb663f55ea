"""Drives a graph on a LangGraph server. Runs are made in the background there, so they outlive this process."""

import asyncio
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import httpx
from langgraph.types import Command, Interrupt
from langgraph_sdk.client import LangGraphClient
from langgraph_sdk.errors import APIConnectionError, NotFoundError

from agent.external.engine import INPUT_MARK, Input, RunFailed, Snapshot, Unreachable, innermost

_PAGE = 100
_UNDER_WAY = ("pending", "running")
_FAILED = ("error", "timeout")
# Run metadata: the interrupts that were pending when a run was made, and those that it answered.
_PENDING_MARK = "countersign_pending"
_ANSWERED_MARK = "countersign_answered"

_tls = cache(httpx.create_ssl_context)


@dataclass(frozen=True)
class GraphServer:
    url: str
    assistant: str
    api_key: str = field(repr=False)

    @asynccontextmanager
    async def connected(self) -> AsyncIterator[LangGraphClient]:
        # The SDK's `get_client` is avoided: it blocks the event loop to read every root certificate each time.
        transport = httpx.AsyncHTTPTransport(verify=_tls())
        headers = {"x-api-key": self.api_key} if self.api_key else {}
        try:
            async with httpx.AsyncClient(base_url=self.url, headers=headers, transport=transport, timeout=30) as http:
                yield LangGraphClient(http)
        except (httpx.TransportError, APIConnectionError) as error:
            raise Unreachable(type(error).__name__) from None
        except httpx.HTTPStatusError as error:
            status = error.response.status_code
            if status >= 500 or status in (408, 409, 429):
                raise Unreachable(f"error {status}") from None
            key = "api_key" if status in (401, 403) else "url and assistant"
            raise RunFailed(f"Its server answered with error {status}. An admin should check its {key}.") from None

    async def paused_threads(self) -> dict[str, str]:
        """When each of this assistant's interrupted threads last changed, by id."""
        is_an_id = re.fullmatch(r"[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}", self.assistant)
        found: list[Any] = []
        async with self.connected() as client:
            while True:
                page = await client.threads.search(
                    metadata={"assistant_id" if is_an_id else "graph_id": self.assistant},
                    status="interrupted",
                    select=["thread_id", "updated_at"],
                    sort_by="created_at",
                    sort_order="asc",
                    limit=_PAGE,
                    offset=len(found),
                )
                found += page
                if len(page) < _PAGE:
                    return {thread["thread_id"]: str(thread["updated_at"]) for thread in found}


class RemoteEngine:
    outlives_us = True

    def __init__(self, server: GraphServer, thread_id: str, context: dict[str, Any]) -> None:
        self._server = server
        self._id = thread_id
        self._context = context
        self._pending: list[str] = []

    async def look(self) -> Snapshot:
        async with self._server.connected() as client:
            try:
                # Read the run before the state, so that a run that ends in between shows as busy, not half-done.
                run = await self._last_run(client)
                thread = await client.threads.get(self._id)
                state: Any = await client.threads.get_state(self._id, subgraphs=True)
            except NotFoundError:
                return Snapshot()
        tasks, metadata = state["tasks"], run.get("metadata") or {}
        errors = [str(task["error"]) for task in tasks if task.get("error")]
        # An older LangGraph goes on listing the interrupt of a step that has finished.
        paused = (task for task in tasks if not task.get("result"))
        asked = {_ask_id(each["id"], run): (each, task.get("error")) for task in paused for each in task["interrupts"]}
        self._pending = list(asked)
        values, steps = innermost(state)
        return Snapshot(
            values=values,
            interrupts=[
                Interrupt(each["value"], id, response_schema=each.get("response_schema"))
                for id, (each, _) in asked.items()
            ],
            next=steps,
            checkpoint=(state.get("checkpoint") or {}).get("checkpoint_id") or "",
            pause=run.get("run_id", ""),
            fed=metadata.get(INPUT_MARK, 0),
            errors={id: str(error) for id, (_, error) in asked.items() if error},
            ours=INPUT_MARK in metadata,
            busy=run.get("status") in _UNDER_WAY or thread["status"] == "busy",
            failure=next(iter(errors), "The run failed. Its server's log says why.")
            if run.get("status") in _FAILED
            else "",
            paused_at=str(thread["updated_at"]) if thread["status"] == "interrupted" else None,
        )

    async def run(self, input: Input, fed: int) -> AsyncIterator[dict[str, Any]]:
        answers: Any = input.resume if isinstance(input, Command) else {}
        async with self._server.connected() as client:
            await client.threads.create(thread_id=self._id, if_exists="do_nothing")
            await client.runs.create(
                self._id,
                self._server.assistant,
                input=None if isinstance(input, Command) else input,
                command={"resume": {id.partition("@")[0]: each for id, each in answers.items()}} if answers else None,
                metadata={INPUT_MARK: fed, _PENDING_MARK: self._pending, _ANSWERED_MARK: list(answers)},
                context=self._context or None,
                multitask_strategy="reject",
                durability="sync",
            )
        async for values in self.join():
            yield values

    async def join(self) -> AsyncIterator[dict[str, Any]]:
        pause = 0.1
        async with self._server.connected() as client:
            while True:
                await asyncio.sleep(pause := min(pause * 1.5, 2))
                if (await self._last_run(client)).get("status") not in _UNDER_WAY:
                    return
                yield innermost(await client.threads.get_state(self._id, subgraphs=True))[0]

    async def _last_run(self, client: LangGraphClient) -> dict[str, Any]:
        return dict(next(iter(await client.runs.list(self._id, limit=1)), {}))


def _ask_id(interrupt_id: str, last_run: dict[str, Any]) -> str:
    """A unique id for a question: the interrupt's id plus the id of the run that raised it.

    An older LangGraph gives every question of a step the same id, so the first one's decision would answer them all.
    """
    marks = last_run.get("metadata") or {}
    used_up = () if last_run.get("status") in _FAILED else marks.get(_ANSWERED_MARK, ())
    kept = (id for id in marks.get(_PENDING_MARK, ()) if id not in used_up and id.startswith(f"{interrupt_id}@"))
    return next(kept, f"{interrupt_id}@{last_run.get('run_id', '')}")
