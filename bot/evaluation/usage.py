"""Counts tokens as each model call ends. Adding up a thread's messages would count them again after every pause."""

from collections.abc import Awaitable
from typing import Any, TypeVar

from langchain_core.callbacks import AsyncCallbackHandler
from langchain_core.outputs import LLMResult
from langchain_core.runnables import RunnableLambda

from agent.model.client import tokens_in

T = TypeVar("T")


class Usage(AsyncCallbackHandler):
    def __init__(self) -> None:
        self.calls = self.counted_calls = self.input_tokens = self.output_tokens = 0

    async def during(self, work: Awaitable[T]) -> T:
        """Count every model call that `work` makes, however deep."""

        async def run(_: None) -> T:
            return await work

        return await RunnableLambda(run, name="eval").ainvoke(None, {"callbacks": [self]})

    async def on_chat_model_start(self, *_: Any, **__: Any) -> None:
        self.calls += 1

    async def on_llm_end(self, response: LLMResult, **_: Any) -> None:
        self._add(response)

    async def on_llm_error(self, error: BaseException, **kwargs: Any) -> None:
        self._add(kwargs.get("response"))

    def _add(self, response: LLMResult | None) -> None:
        if tokens := tokens_in(response):
            self.counted_calls += 1
            self.input_tokens += tokens[0]
            self.output_tokens += tokens[1]
