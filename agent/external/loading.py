"""Loads a graph from `./file.py:name` or `package.module:name`, and checks that the agent's settings fit it."""

import inspect
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import (
    AbstractAsyncContextManager,
    AbstractContextManager,
    AsyncExitStack,
    asynccontextmanager,
    contextmanager,
)
from dataclasses import is_dataclass
from typing import Any

from langchain_core.language_models import BaseChatModel
from langgraph.channels import LastValue
from langgraph.graph import START, StateGraph
from langgraph.pregel import Pregel
from pydantic import BaseModel

from agent.external.importing import ELSEWHERE, CannotLoad, explain, import_source

AnyGraph = Pregel[Any, Any, Any, Any]


class GraphSource:
    """Supplies an agent's graph, or raises `CannotLoad`. A plain factory is called once. An async or context-manager
    factory is called for each use, as on LangGraph's server, because what it opens may not last."""

    def __init__(
        self, agent: str, target: str, model: BaseChatModel | None, keys: tuple[str, str], context: dict[str, Any]
    ) -> None:
        """`keys` are the state's keys for the request and for the answer."""
        self._where, _, self._name = target.rpartition(":")
        self._model, self._keys, self._context = model, keys, context
        self._graph: AnyGraph | None = None
        with self._explained():
            self._found = found = self._find(agent)
            if isinstance(found, Pregel) or not callable(found):
                if model:
                    raise CannotLoad(f"{self._name} has its model already. Remove model, or name a function for it.")
                self._graph = self._checked(found)
            elif not _is_called_each_time(found):
                self._graph = self._checked(self._call({}))

    @asynccontextmanager
    async def opened(self, **configurable: str) -> AsyncIterator[AnyGraph]:
        async with AsyncExitStack() as stack:
            with self._explained():
                graph = self._graph or self._checked(await _entered(self._call(configurable), stack))
            yield graph

    def _find(self, agent: str) -> Any:
        module = import_source(agent, self._where)
        if not hasattr(module, self._name):
            graphs = [key for key, value in vars(module).items() if isinstance(value, Pregel | StateGraph)]
            advice = f"Did you mean {graphs[0]}?" if graphs else "Name the graph, or a function that returns it."
            raise CannotLoad(f"{self._where} has no {self._name}. {advice}")
        return getattr(module, self._name)

    def _call(self, configurable: dict[str, str]) -> Any:
        signature = inspect.signature(self._found)
        given: dict[str, Any] = {}
        for name, parameter in signature.parameters.items():
            is_needed = parameter.default is parameter.empty and "VAR_" not in parameter.kind.name
            if "RunnableConfig" in str(parameter.annotation) or (name == "config" and is_needed):
                given[name] = {"configurable": self._context | configurable}
            elif name == "checkpointer":
                given |= {name: None} if is_needed else {}
            elif self._model and not any(each is self._model for each in given.values()):
                given[name] = self._model
            elif is_needed:
                advice = "Name a function that does not" if self._model else "If that is a chat model, set model"
                raise CannotLoad(f"{self._name} needs an argument, {name}. {advice}, or {ELSEWHERE}.")
        if self._model and not any(each is self._model for each in given.values()):
            raise CannotLoad(f"{self._name} takes no model. Remove model, or give the function a parameter for it.")
        return self._found(**given)

    def _checked(self, found: Any) -> AnyGraph:
        graph = found.compile() if isinstance(found, StateGraph) else found
        if not isinstance(graph, Pregel):
            kind = type(graph).__name__
            raise CannotLoad(f"{self._name} is no graph ({kind}). Name one, or a function that returns one.")
        if isinstance(builder := getattr(graph, "builder", None), StateGraph):
            _check_state(builder, *self._keys)
        return graph

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except CannotLoad:
            raise
        except (Exception, SystemExit) as error:
            raise CannotLoad(explain(error, self._where)) from error


def _is_called_each_time(factory: Callable[..., Any]) -> bool:
    tests = (inspect.iscoroutinefunction, inspect.isasyncgenfunction, inspect.isgeneratorfunction)
    return any(test(inspect.unwrap(factory)) for test in tests)


async def _entered(made: Any, stack: AsyncExitStack) -> Any:
    if isinstance(made, AbstractAsyncContextManager):
        return await stack.enter_async_context(made)
    if isinstance(made, AbstractContextManager):
        return stack.enter_context(made)
    return await made if inspect.isawaitable(made) else made


def _check_state(builder: StateGraph[Any, Any, Any, Any], input: str, output: str) -> None:
    if input not in (keys := builder.schemas[builder.input_schema]):
        advice = "Set input to the key for the request, and output to the key of the answer"
        raise CannotLoad(f"Its state has no {input}. {advice}. It takes: {', '.join(keys)}.")
    if output != "messages" and output not in builder.channels:
        known = ", ".join(builder.channels)
        raise CannotLoad(f"Its state has no {output}. Set output to the key of the answer: {known}.")
    first_nodes = (to for start, to in builder.edges if start == START and to in builder.nodes)
    first_states = (builder.nodes[name].input_schema for name in first_nodes)
    for state in first_states:
        if isinstance(state, type) and (issubclass(state, BaseModel) or is_dataclass(state)):
            for name, field in inspect.signature(state).parameters.items():
                if field.default is field.empty and name != input and isinstance(builder.channels.get(name), LastValue):
                    raise CannotLoad(f"Its state requires {name}, and a mention gives only {input}. Give it a default.")
