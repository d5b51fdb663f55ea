"""Limits on the tools of our own agents. The limit on model calls is in `Proposals`, where it can end in a card."""

from collections.abc import Collection, Mapping

from langchain.agents.middleware import ToolCallLimitMiddleware

from agent.core.kit import Middleware
from agent.core.result_review import ResultReview


def tool_guards(limits: Mapping[str | None, int], reviewed: Collection[str]) -> list[Middleware]:
    """`limits` is by tool, with None for all together. They count from the last time a person spoke or decided."""
    guards: list[Middleware] = [
        ToolCallLimitMiddleware(tool_name=name, run_limit=most) for name, most in limits.items()
    ]
    return [*guards, ResultReview(reviewed)] if reviewed else guards
