"""LangGraph's checkpoints, on a psycopg pool of their own."""

import select
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from functools import partial
from typing import Any, Self, cast

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import Checkpoint, CheckpointTuple
from langgraph.checkpoint.postgres.aio import AsyncPostgresSaver
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from psycopg.rows import dict_row
from psycopg_pool import AsyncConnectionPool

from store.locks import Held

POOL_SIZE = 6

Redact = Callable[[Any], Any]


class _FencedSaver(AsyncPostgresSaver):
    """Writes only while the thread's lock is held: a run that lost it must not overwrite its successor's work."""

    held: Held
    redact: Redact | None

    async def aput(self, config: RunnableConfig, checkpoint: Checkpoint, *args: Any, **kwargs: Any) -> RunnableConfig:
        if self.redact:
            checkpoint = {**checkpoint, "channel_values": self.redact(checkpoint["channel_values"])}
        await self.held.check()
        return await super().aput(config, checkpoint, *args, **kwargs)

    async def aput_writes(
        self, config: RunnableConfig, writes: Sequence[tuple[str, Any]], *args: Any, **kwargs: Any
    ) -> None:
        if self.redact:
            writes = self.redact(list(writes))
        await self.held.check()
        await super().aput_writes(config, writes, *args, **kwargs)


class OwnSaver(_FencedSaver):
    """For our own graphs. It holds writes back until `flush`, so a run that ends for good stores nothing."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._writes: list[Callable[[], Awaitable[object]]] = []
        self._latest: list[CheckpointTuple | None] = []

    async def aget_tuple(self, config: RunnableConfig) -> CheckpointTuple | None:
        """A job looks at the checkpoint and then runs from it. Nobody else can write meanwhile, so one read does."""
        if config["configurable"].get("checkpoint_id"):
            return await super().aget_tuple(config)
        if self._latest:
            return self._latest.pop()
        self._latest.append(await super().aget_tuple(config))
        return self._latest[0]

    async def aput(self, config: RunnableConfig, checkpoint: Checkpoint, *args: Any, **kwargs: Any) -> RunnableConfig:
        self._writes.append(partial(super().aput, config, checkpoint, *args, **kwargs))
        place = {key: config["configurable"][key] for key in ("thread_id", "checkpoint_ns")}
        return {"configurable": place | {"checkpoint_id": checkpoint["id"]}}

    async def aput_writes(self, *args: Any, **kwargs: Any) -> None:
        self._writes.append(partial(super().aput_writes, *args, **kwargs))

    async def adelete_thread(self, thread_id: str) -> None:
        async with cast(AsyncConnectionPool[Any], self.conn).connection() as connection:
            await connection.execute(
                """WITH blobs AS (DELETE FROM checkpoint_blobs WHERE thread_id = %(id)s),
                        writes AS (DELETE FROM checkpoint_writes WHERE thread_id = %(id)s)
                   DELETE FROM checkpoints WHERE thread_id = %(id)s""",
                {"id": thread_id},
            )

    async def flush(self) -> None:
        self._latest.clear()
        while self._writes:
            await self._writes.pop(0)()


class Checkpoints:
    def __init__(self, pool: AsyncConnectionPool[Any]) -> None:
        self._pool = pool
        self._plain_data = JsonPlusSerializer(allowed_msgpack_modules=None)

    @classmethod
    @asynccontextmanager
    async def open(cls, url: str) -> AsyncIterator[Self]:
        async def check(connection: Any) -> None:
            # A server that has gone says so, or closes the socket. While there is nothing to read, no query is needed.
            if not connection.closed and not _is_readable(connection.fileno()):
                return
            try:
                await AsyncConnectionPool.check_connection(connection)
            except Exception:
                # The rest are probably dead too, and the pool would back off for longer after each one.
                await pool.check()
                raise

        pool: AsyncConnectionPool[Any] = AsyncConnectionPool(
            url,
            min_size=1,
            max_size=POOL_SIZE,
            open=False,
            check=check,
            kwargs={"autocommit": True, "row_factory": dict_row},
        )
        async with pool:
            yield cls(pool)

    # Each run gets a saver of its own. A shared one would make every thread wait on its single lock.

    def own_saver(self, held: Held, redact: Redact | None) -> OwnSaver:
        """Our graphs keep plain data only."""
        saver = OwnSaver(self._pool, serde=self._plain_data)
        saver.held, saver.redact = held, redact
        return saver

    def saver_for_any_graph(self, held: Held) -> AsyncPostgresSaver:
        """With LangGraph's default serialiser, which another team's state may rely on."""
        saver = _FencedSaver(self._pool, serde=JsonPlusSerializer())
        saver.held, saver.redact = held, None
        return saver


def _is_readable(descriptor: int) -> bool:
    poll = select.poll()
    poll.register(descriptor, select.POLLIN)
    return bool(poll.poll(0))
