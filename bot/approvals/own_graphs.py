"""Opens one of our own graphs for a thread, with the context of that thread's mailbox."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

from langgraph.prebuilt import ToolNode
from langgraph.pregel import Pregel

from agent.core.context import Context
from agent.model.masking import masked
from agent.runner import LocalRunner, Runner
from bot.approvals.ledger import perform
from bot.services import Services
from store import mailboxes
from store.locks import Held
from store.threads import Thread


class OwnGraph:
    """Built on first use, when every feature has added to the kit."""

    def __init__(self, build: Callable[[], Pregel[Any, Any, Any, Any]]) -> None:
        self._graph = cache(build)

    async def __call__(self, services: Services, thread: Thread, held: Held) -> Runner:
        context = await context_for(services, thread)
        saver = services.checkpoints.saver(held, redact=masked if services.config.guards.mask else None)
        return LocalRunner(self._graph(), saver, thread.checkpoint_key, context)

    @property
    def tools(self) -> set[str]:
        steps = (node.bound for node in self._graph().nodes.values())
        return {name for step in steps if isinstance(step, ToolNode) for name in step.tools_by_name}


def run_locally(build: Callable[[], Pregel[Any, Any, Any, Any]]) -> OwnGraph:
    return OwnGraph(build)


async def context_for(services: Services, thread: Thread) -> Context:
    assert thread.mailbox_id
    mailbox = await mailboxes.get(services.db, thread.team_id, thread.mailbox_id)
    return Context(
        db=services.db,
        accounts=services.accounts,
        thread=thread,
        mailbox=mailbox,
        now=partial(services.people.now, mailbox.owner),
        perform=partial(perform, services, thread),
        model_calls=services.config.guards.model_calls,
        embedder=services.parts.kit.embedder,
    )
