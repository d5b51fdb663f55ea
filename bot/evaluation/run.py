"""Tries and judges every mail, a few at a time."""

import asyncio
import time
from collections.abc import Callable, Sequence
from typing import Any

from agent.model.client import Role
from agent.reply.graph import build_mail_graph
from bot.approvals.own_graphs import built
from bot.evaluation.case import Case
from bot.evaluation.judge import judge
from bot.evaluation.scores import Result, summarise
from bot.evaluation.scratch import scratch_app
from bot.evaluation.trial import try_case
from bot.evaluation.usage import Usage
from bot.setup.config import Config
from bot.setup.settings import Settings

_ROLES: tuple[Role, ...] = ("triage", "draft", "judge")


async def evaluate(
    settings: Settings,
    config: Config,
    cases: Sequence[Case],
    *,
    parallel: int,
    stop: asyncio.Event,
    on_result: Callable[[Result], None],
) -> dict[str, Any]:
    """Scores the cases and returns the report. Once `stop` is set, it covers only the mails finished by then."""
    results: dict[str, Result] = {}
    async with scratch_app(settings, config) as services:
        graph, waiting = built(build_mail_graph, services), iter(cases)
        models = {role: str(getattr(services.models(role), "model_name", "")) for role in _ROLES}

        async def work() -> None:
            for case in waiting:
                trial, judging = await try_case(services, graph, case), Usage()
                verdicts = await judging.during(judge(services.models("judge"), case, trial))
                results[case.name] = Result(case, trial, verdicts, judging)
                on_result(results[case.name])

        began = time.monotonic()
        async with asyncio.TaskGroup() as group:
            workers = [group.create_task(work()) for _ in range(parallel)]
            ends = [group.create_task(asyncio.wait(workers)), group.create_task(stop.wait())]
            await asyncio.wait(ends, return_when=asyncio.FIRST_COMPLETED)
            for task in (*workers, *ends):
                task.cancel()
        seconds = time.monotonic() - began
    finished = [results[case.name] for case in cases if case.name in results]
    return {"models": models, "unfinished": len(cases) - len(finished), **summarise(finished, seconds)}
