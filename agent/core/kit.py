"""What features add to our own graphs: more gates, and middleware around the model."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from langchain.agents.middleware import AgentMiddleware

from agent.core.gates import Gate, Prepare
from agent.memory.embeddings import Embedder
from agent.model.client import Role

Middleware = AgentMiddleware[Any, Any]


@dataclass
class Kit:
    gates: dict[Gate, Prepare] = field(default_factory=dict)
    outer: list[Callable[[Role], list[Middleware]]] = field(default_factory=list)
    """Runs outside `Proposals`: it may add or hide tools and instructions, and sees only well-formed answers."""
    inner: list[Callable[[Role], list[Middleware]]] = field(default_factory=list)
    """Runs inside it, around each single call to the model, and sees the model's own errors."""
    embedder: Embedder | None = None

    def outer_for(self, role: Role) -> list[Middleware]:
        return [each for make in self.outer for each in make(role)]

    def inner_for(self, role: Role) -> list[Middleware]:
        return [each for make in self.inner for each in make(role)]
