"""Counts the tokens that each job's model calls use, and refuses a call past the mailbox's daily budget."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from contextvars import ContextVar
from functools import cache
from typing import Any

from langchain_core.callbacks import AsyncCallbackHandler
from langchain_core.outputs import LLMResult
from langchain_core.tracers.context import register_configure_hook

from agent.model.client import OverBudget, tokens_in
from bot.services import Services
from store import usage
from store.database import OUTAGES
from store.memories import Holder


class Meter(AsyncCallbackHandler):
    ignore_chain = ignore_agent = ignore_retriever = ignore_custom_event = True

    def __init__(self, services: Services, job_arguments: dict[str, Any]) -> None:
        self._services = services
        # A job is charged through what its arguments name. One that names only a memory, through that memory's holder.
        holder = Holder(services.team_id, job_arguments.get("holder", ""))
        named = {"mailbox_id": holder.mailbox_id, "person": holder.user or job_arguments.get("user")} | job_arguments
        self._payer = usage.Payer._make(map(named.get, usage.Payer._fields))
        self.raise_error = self.run_inline = True

    async def on_chat_model_start(self, *_: Any, **__: Any) -> None:
        services, budget = self._services, self._services.settings.countersign_daily_tokens
        if budget and await usage.tokens_today(services.db, services.team_id, self._payer) >= budget:
            raise OverBudget

    async def on_llm_end(self, response: LLMResult, **_: Any) -> None:
        await self._count(response)

    async def on_llm_error(self, error: BaseException, **kwargs: Any) -> None:
        await self._count(kwargs.get("response"))

    async def _count(self, response: LLMResult | None) -> None:
        if tokens := tokens_in(response):
            # An answer that has been paid for is not thrown away because it could not be counted.
            with suppress(*OUTAGES, OSError):
                await usage.add(self._services.db, self._services.team_id, self._payer, *tokens)


@cache
def _current() -> ContextVar[Meter | None]:
    """The context variable for the current job's meter. LangChain attaches its value to every model call."""
    meter: ContextVar[Meter | None] = ContextVar("meter", default=None)
    register_configure_hook(meter, inheritable=True)
    return meter


@asynccontextmanager
async def metered(services: Services, job_arguments: dict[str, Any]) -> AsyncIterator[None]:
    token = _current().set(Meter(services, job_arguments))
    try:
        yield
    finally:
        _current().reset(token)
