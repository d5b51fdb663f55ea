"""Finds the threads that wait on a LangGraph server, whoever started them. Every process may do this at once."""

import asyncio
import logging

from agent.external.engine import RunFailed, Unreachable
from agent.external.remote import GraphServer
from bot.services import Services
from store import agent_runs, threads

log = logging.getLogger(__name__)

_LONGEST_WAIT = 10


async def poll_server(name: str, server: GraphServer, services: Services) -> None:
    last_problem = ""
    while True:
        problem = ""
        try:
            await _take_in(services, name, await server.paused_threads())
        except (Unreachable, RunFailed) as error:
            problem = str(error)
        except Exception as error:
            problem = type(error).__name__
        if problem and problem != last_problem:
            log.warning("Cannot list the paused threads of agent %s: %s", name, problem)
        last_problem = problem
        await asyncio.sleep(min(services.settings.countersign_poll_seconds, _LONGEST_WAIT))


async def _take_in(services: Services, name: str, paused: dict[str, str]) -> None:
    async with services.db.transaction() as sql:
        desk = await agent_runs.lock_desk(sql, services.team_id, name)
        known = await agent_runs.followed(sql, desk, list(paused))
        for remote_id in paused | known:
            ours, paused_at = known.get(remote_id), paused.get(remote_id)
            changed = not ours or ours.paused_at != paused_at
            if not ours or (ours.closed and ours.finished and changed):
                await threads.wake(sql, (await agent_runs.create(sql, desk, name, remote_id=remote_id)).id)
            elif ours.state in ("ready", "retry") and not ours.closed and (changed or ours.finished):
                # Record the change now, so that the next poll does not wake the thread again for the same one.
                await agent_runs.set_paused_at(sql, ours.thread_id, paused_at)
                await agent_runs.revive(sql, ours.thread_id)
