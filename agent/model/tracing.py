"""Keeps LangSmith's bookkeeping cheap while tracing is off."""

from collections.abc import Awaitable, Callable
from contextvars import Context
from typing import Any

import langsmith
from langsmith.utils import tracing_is_enabled


def skip_threads_unless_tracing() -> None:
    """Stops LangSmith from switching threads twice for every middleware call, which it does even with tracing off."""
    langsmith.set_runtime_overrides(aio_to_thread=_here_unless_tracing)


async def _here_unless_tracing(
    in_a_thread: Callable[..., Awaitable[Any]], context: Context, work: Callable[..., Any], /, *args: Any, **kwargs: Any
) -> Any:
    if tracing_is_enabled():
        return await in_a_thread(context, work, *args, **kwargs)
    return context.run(work, *args, **kwargs)
