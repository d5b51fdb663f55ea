"""Named locks across processes: Postgres advisory locks, all held on one connection.

If that connection drops, another process may take the locks, so every task that held one is cancelled.
"""

import asyncio
import hashlib
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from typing import Any
from weakref import WeakValueDictionary

import asyncpg

from store.database import OUTAGES


@dataclass(frozen=True)
class Held:
    _locks: "Locks"
    _connection: Any

    async def check(self) -> None:
        """Raise unless the lock is still ours. Call it before a write that only the holder may make."""
        async with self._locks.turn:
            await self._connection.fetchval("SELECT 1")


class Locks:
    def __init__(self, url: str) -> None:
        self._url = url
        self._connection: Any = None
        self._holders: dict[str, asyncio.Task[Any]] = {}
        # Advisory locks are re-entrant on one connection, so tasks of this process queue here first.
        self._local: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        self.turn = asyncio.Lock()

    @asynccontextmanager
    async def hold(self, name: str, *, poll: float = 0.25) -> AsyncIterator[Held]:
        """Wait for the lock, asking at least every `poll` seconds while another process has it."""
        key = int.from_bytes(hashlib.sha256(name.encode()).digest()[:8], signed=True)
        local = self._local.setdefault(name, asyncio.Lock())
        async with local:
            try:
                pause = 0.01
                while not (connection := await asyncio.shield(self._try(key))):
                    await asyncio.sleep(pause)
                    pause = min(pause * 2, poll)
                task = asyncio.current_task()
                assert task
                self._holders[name] = task
                yield Held(self, connection)
            finally:
                self._holders.pop(name, None)
                await asyncio.shield(self._release(key))

    async def close(self) -> None:
        if self._connection:
            self._connection.terminate()

    async def _try(self, key: int) -> Any:
        async with self.turn:
            if not self._connection or self._connection.is_closed():
                self._connection = await asyncpg.connect(self._url, server_settings=_NOTICE_A_DEAD_PEER)
                self._connection.add_termination_listener(self._lost)
            taken = await self._connection.fetchval("SELECT pg_try_advisory_lock($1)", key)
            return self._connection if taken else None

    async def _release(self, key: int) -> None:
        async with self.turn:
            if self._connection:
                with suppress(*OUTAGES, OSError):
                    await self._connection.fetchval("SELECT pg_advisory_unlock($1)", key)

    def _lost(self, _connection: object) -> None:
        for task in self._holders.values():
            task.cancel()


# TCP keepalives. A machine that vanishes closes no socket, so without them its locks would last two hours.
_NOTICE_A_DEAD_PEER = {"tcp_keepalives_idle": "5", "tcp_keepalives_interval": "2", "tcp_keepalives_count": "3"}
