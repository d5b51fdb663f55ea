"""Other teams' LangGraph agents, and the guards that `countersign.yml` puts on ours."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from dotenv import load_dotenv

from agent.core.guards import tool_guards
from agent.external.engine import Engine
from agent.external.importing import CannotLoad
from agent.external.loading import GraphSource
from agent.external.local import LocalEngine
from agent.external.remote import GraphServer, RemoteEngine
from agent.runner import Runner
from bot.approvals.tool_cards import KINDS, AgentAction
from bot.external import cards, clicks
from bot.external.mentions import hear_mention
from bot.external.poll import poll_server
from bot.external.progress import Pace
from bot.external.runner import AgentRunner
from bot.external.startup import check_own_settings, set_up_desks
from bot.services import Graph, Services
from bot.setup.config import AgentConfig
from bot.setup.models import named_model
from bot.setup.settings import SetupError, reveal
from store import agent_runs
from store.locks import Held
from store.threads import Thread

_THREADS = 256


def install(services: Services) -> None:
    parts, config = services.parts, services.config
    parts.kinds |= KINDS
    parts.clicks |= {
        AgentAction.REVIEW: clicks.review,
        AgentAction.MESSAGES: clicks.messages,
        AgentAction.RETRY: clicks.retry_or_stop,
        AgentAction.STOP: clicks.retry_or_stop,
    }
    parts.rules += config.rules
    limits = [(None, config.guards.tool_calls), *((name, tool.max_calls) for name, tool in config.tools.items())]
    reviewed = [name for name, tool in config.tools.items() if tool.review_result]
    parts.kit.outer.append(lambda role: tool_guards({name: most for name, most in limits if most}, reviewed))
    parts.card_extras += [cards.own_description, cards.call_the_approvers]
    # First: a reply under an agent's card is not a request for a redraft.
    parts.hearers.insert(0, hear_mention)
    parts.startup += [check_own_settings, set_up_desks]
    pace = Pace()
    for name, agent in config.agents.items():
        _add_agent(services, name, agent, pace)


def _add_agent(services: Services, name: str, agent: AgentConfig, pace: Pace) -> None:
    server = GraphServer(agent.url or "", agent.assistant or "", reveal(agent.api_key))
    source = _load(services, name, agent, agent.graph) if agent.graph else None
    if not source:
        services.parts.loops.append(partial(poll_server, name, server))

    async def open_thread(services: Services, thread: Thread, held: Held) -> Runner:
        engine: Engine
        if source:
            saver = services.checkpoints.saver(held, any_class=True)
            engine = LocalEngine(source, saver, thread.checkpoint_key, agent.context)
        else:
            engine = RemoteEngine(server, (await agent_runs.get(services.db, thread.id)).remote_id, agent.context)
        return AgentRunner(services, thread, agent, engine, pace)

    services.parts.graphs[agent_runs.PREFIX + name] = Graph(open_thread, keeps_history=True)


def _load(services: Services, name: str, agent: AgentConfig, target: str) -> GraphSource:
    def mistake(error: CannotLoad) -> SetupError:
        return services.config.error_at("agents", name, "graph", problem=f"cannot be loaded. {error}")

    async def prepare(services: Services) -> None:
        # Sync tools run on the loop's own few threads. Some that block would hold up mail, and every DNS look-up.
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(_THREADS))
        try:
            async with source.opened(thread_id="start-up"):
                pass
        except CannotLoad as error:
            raise mistake(error) from None

    # The graph reads its own settings from the environment, as it would under `langgraph dev`.
    load_dotenv(".env", encoding="utf-8-sig")
    model = named_model(services.settings, services.config, agent.model) if agent.model else None
    try:
        source = GraphSource(name, target, model, (agent.input, agent.output), agent.context)
    except CannotLoad as error:
        raise mistake(error) from None
    services.parts.startup.append(prepare)
    return source
