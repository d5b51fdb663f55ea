"""The one message for each request that shows which tools an agent has called, and what came back."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from agent.external.transcript import steps
from bot.approvals.thread_notes import has_said, say_in_thread
from bot.external.notes import Stage, progress
from store.database import OUTAGES, Database
from store.threads import Thread

# Slack allows a workspace about 50 updates a minute, and cards need most of them.
_BETWEEN_UPDATES = 3


class UpdatePace:
    """Spaces out progress updates. All the runs of a process share one, and take turns."""

    def __init__(self) -> None:
        self._turn = asyncio.Lock()
        self._last = 0.0

    async def wait(self) -> None:
        async with self._turn:
            await asyncio.sleep(self._last + _BETWEEN_UPDATES - time.monotonic())
            self._last = time.monotonic()


@dataclass(frozen=True)
class Progress:
    db: Database
    thread: Thread
    pace: UpdatePace
    shown: bool

    async def show(self, fed: int, values: dict[str, Any], stage: Stage) -> None:
        if self.shown:
            async with self.db.transaction() as sql:
                await say_in_thread(sql, self.thread, f"progress:{fed}", progress(steps(values), stage))

    async def rest(self, fed: int, values: dict[str, Any], stage: Stage) -> None:
        """Updates the progress message if there is one. A run that someone else started on the server has none."""
        if await has_said(self.db, self.thread, f"progress:{fed}"):
            await self.show(fed, values, stage)

    async def follow(self, fed: int, states: AsyncIterator[dict[str, Any]]) -> None:
        """Read `states` to their end, showing the latest whenever it is this run's turn."""
        latest: dict[str, Any] = {}

        async def keep_showing() -> None:
            shown = None
            while True:
                await asyncio.sleep(1)
                if steps(latest) and steps(latest) != shown:
                    await self.pace.wait()
                    shown = steps(latest)
                    with suppress(*OUTAGES, OSError):
                        await self.rest(fed, latest, "working")

        showing = asyncio.create_task(keep_showing())
        try:
            async for state in states:
                latest = state
        finally:
            showing.cancel()
            await asyncio.wait([showing])
