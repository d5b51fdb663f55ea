"""Builds each of our agents the same way: LangChain's tool-calling loop, inside one stack of middleware."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from langchain.agents import create_agent
from langchain.agents.middleware import ToolCallLimitMiddleware
from langchain_core.tools import BaseTool
from langgraph.pregel import Pregel

from agent.core.asides import Asides
from agent.core.context import Context
from agent.core.gates import REPORT_TROUBLE, Gate
from agent.core.proposals import Proposals
from agent.core.result_review import ResultReview
from agent.core.review import Review
from agent.core.run import Middleware
from agent.model.client import Models, Role

Agent = Pregel[Any, Any, Any, Any]


@dataclass(frozen=True, eq=False)
class Kit:
    """What every agent is built from."""

    models: Models
    gates: Sequence[Gate] = ()
    """The gates of all actions. Each names the graphs that get it."""
    call_limits: Mapping[str | None, int] = field(default_factory=dict)
    """By tool, with None for all tools together. They count from the last time a person spoke or decided."""
    reviewed: Collection[str] = ()
    """The tools whose results a person sees before the model does."""
    needs_intent: bool = False
    """Whether a rule for the whole workspace chooses approvers by a mail's intent."""

    def gates_for(self, graph: str, *, before: Sequence[Gate] = (), reply: Gate) -> list[Gate]:
        """A graph's gates, in the order in which one wins when the model calls several at once.

        A step on the way to the reply comes before it, and any other action after it.
        """
        added = [gate for gate in self.gates if graph in gate.graphs]
        steps = [gate for gate in added if not gate.ends_the_reply]
        return [*before, *steps, reply, *(gate for gate in added if gate.ends_the_reply), REPORT_TROUBLE]


def build_agent(
    name: str,
    kit: Kit,
    role: Role,
    gates: Sequence[Gate],
    steps: Sequence[Middleware],
    *,
    tools: Sequence[BaseTool] = (),
    checks: Sequence[Middleware] = (),
    must_call: bool = True,
) -> Agent:
    """Waiting checkpoints hold the names of the nodes, which come from the middleware's class names.

    `steps` decide what the model is told and when the run ends, and see only well-formed answers. `checks` wrap each
    single call to the model, and may raise `Malformed`. With `must_call`, an answer must be a tool call.
    """
    middleware: list[Middleware] = [
        Review(gates),
        Asides(),
        *steps,
        *(ToolCallLimitMiddleware(tool_name=tool, run_limit=most) for tool, most in kit.call_limits.items()),
        *([ResultReview(kit.reviewed)] if kit.reviewed else []),
        Proposals(gates, must_call=must_call),
        *checks,
    ]
    return create_agent(kit.models(role), tools, middleware=middleware, context_schema=Context, name=name)
