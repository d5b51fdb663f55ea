"""Drives one thread of another team's agent.

Its tools have no ledger of ours. So a run is marked before it begins, and one that raised or was cut short goes no
further until a person asks: LangGraph keeps the decision, and any new run would carry it out again.
"""

from collections.abc import AsyncIterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any, NoReturn

from langchain_core.messages import HumanMessage
from langgraph.types import Command

from agent.core.interrupts import Approve, Decision, Edit, Request, ToolDetails
from agent.external.engine import Engine, Input, RunFailed, Snapshot, Unreachable
from agent.external.shapes import plain_data, read_breakpoint, read_interrupt
from agent.external.transcript import final_answer, transcript
from agent.runner import Halted, Position, input_key
from bot.approvals.thread_notes import say_in_thread
from bot.external import cards, notes
from bot.external.progress import Progress, UpdatePace
from bot.services import Services
from bot.setup.config import AgentConfig
from store import agent_runs, audit
from store.actions import Action
from store.queue import Later
from store.threads import Thread

_CUT_SHORT = "I was interrupted while it was at work."
_LOOK_AGAIN_AFTER = 5


class AgentRunner:
    def __init__(
        self, services: Services, thread: Thread, agent: AgentConfig, engine: Engine, pace: UpdatePace
    ) -> None:
        self._db = services.db
        self._thread = thread
        self._name = thread.graph.removeprefix(agent_runs.PREFIX)
        self._agent = agent
        self._engine = engine
        self._progress = Progress(services.db, thread, pace, shown=agent.progress)
        self._now = Snapshot()

    async def look(self) -> Position:
        state = (await agent_runs.get(self._db, self._thread.id)).state
        if self._thread.closed and state in ("failed", "retry"):
            return Position()
        if state == "failed":
            raise Halted
        await self._refresh()
        if state == "running" and not self._engine.outlives_us:
            await self._fail(_CUT_SHORT)
        if self._now.failure and state != "retry":
            return await self._after_failure(self._now.failure)
        if state == "running":
            await agent_runs.set_state(self._db, self._thread.id, "ready")
        return await self._position(retrying=state == "retry")

    async def start(self, input_id: int, text: str) -> Position:
        key = self._agent.input
        said = [HumanMessage(text, id=input_key(input_id))] if key == "messages" else text
        return await self._run({key: said}, input_id)

    async def resume(self, answers: dict[str, Any]) -> Position:
        if (answer_id := f"answer:{self._now.checkpoint}") in answers:
            await self._post_answer(answers[answer_id], [answer_id])
            return await self._position()
        return await self._run(Command(resume=answers) if self._now.interrupts else None, self._now.fed, list(answers))

    async def carry_on(self) -> Position:
        if self._now.busy:
            return await self._follow(self._engine.join(), self._now.fed)
        return await self._run(None, self._now.fed)

    async def forget(self) -> None:
        """Deletes nothing, because a later mention in the Slack thread continues from this history."""

    async def _run(self, input: Input, fed: int, answered: Sequence[str] = ()) -> Position:
        async with self._db.transaction() as sql:
            await agent_runs.set_state(sql, self._thread.id, "running")
            await cards.delivered(sql, self._thread, answered)
        await self._progress.show(fed, {} if isinstance(input, dict) else self._now.values, "working")
        return await self._follow(self._engine.run(input, fed), fed)

    async def _follow(self, states: AsyncIterator[dict[str, Any]], fed: int) -> Position:
        failure = ""
        try:
            await self._progress.follow(fed, states)
        except RunFailed as error:
            failure = str(error)
        except Unreachable:
            await self._wait_for_the_server()
        await self._refresh()
        if failure := failure or self._now.failure:
            return await self._after_failure(failure)
        await agent_runs.set_state(self._db, self._thread.id, "ready")
        return await self._position()

    async def _refresh(self) -> None:
        try:
            self._now = await self._engine.look()
        except Unreachable:
            await self._wait_for_the_server()
        except RunFailed as error:
            await self._fail(str(error))
        if self._engine.outlives_us:
            await agent_runs.set_paused_at(self._db, self._thread.id, self._now.paused_at)

    async def _position(self, *, retrying: bool = False) -> Position:
        now = self._now
        position = Position(fed=now.fed, takes_held_words=False)
        if now.busy or (retrying and now.next and not now.interrupts):
            return replace(position, unfinished=True)
        requests = [read_interrupt(interrupt) for interrupt in now.interrupts]
        if now.next and not requests:
            requests = [read_breakpoint(now.pause, now.next)]
        requests = requests or await self._finish()
        await self._progress.rest(now.fed, now.values, "waiting" if requests else "done")
        async with self._db.transaction() as sql:
            await cards.close_overtaken(sql, self._thread, [request.interrupt_id for request in requests])
        context = ToolDetails(agent=self._name, transcript=plain_data(transcript(now.values)) if requests else [])
        return replace(position, requests=[_with_details(request, context) for request in requests])

    async def _finish(self) -> list[Request]:
        """Post the final answer or, if `review_answer` is set, return a request to approve it."""
        now, run = self._now, await agent_runs.get(self._db, self._thread.id)
        if not now.checkpoint or not now.ours or run.answered == now.checkpoint:
            return []
        text = final_answer(now.values, self._agent.output)
        if text and self._agent.review_answer:
            action = Action(
                kind="answer", name="final_answer", args={"answer": text}, allowed=["approve", "edit", "reject"]
            )
            return [Request(f"answer:{now.checkpoint}", [action], lambda decisions: _to_post(text, decisions[0]))]
        await self._post_answer(text or ("" if self._agent.progress else "Done."))
        return []

    async def _post_answer(self, text: str, answered: Sequence[str] = ()) -> None:
        async with self._db.transaction() as sql:
            await cards.delivered(sql, self._thread, answered)
            await agent_runs.set_answered(sql, self._thread.id, self._now.checkpoint)
            for place, message in enumerate(notes.answer(text)):
                await say_in_thread(sql, self._thread, f"answer:{self._now.checkpoint}:{place}", message)

    async def _after_failure(self, problem: str) -> Position:
        async with self._db.transaction() as sql:
            if reopened := await cards.reopen(sql, self._thread, self._now.refused_edits):
                # "retry" lets the next decision through, although the server's last run is still marked failed.
                await agent_runs.set_state(sql, self._thread.id, "retry")
        if not reopened:
            await self._fail(problem)
        return await self._position()

    async def _fail(self, problem: str) -> NoReturn:
        await self._progress.rest(self._now.fed, self._now.values, "stopped")
        thread = self._thread
        async with self._db.transaction() as sql:
            run = await agent_runs.set_state(sql, thread.id, "failed")
            await audit.record(sql, thread.team_id, "run_failed", desk_id=thread.desk_id, thread_id=thread.id)
            message = notes.failed(self._name, problem, thread.id, run.failures)
            await say_in_thread(sql, thread, notes.failure_key(run.failures), message)
        raise Halted

    async def _wait_for_the_server(self) -> NoReturn:
        """Reruns the job shortly, and says in the Slack thread, at most once a day, that the server is down."""
        async with self._db.transaction() as sql:
            key = f"unreachable:{datetime.now(UTC):%F}"
            await say_in_thread(sql, self._thread, key, notes.unreachable(self._name))
        raise Later(_LOOK_AGAIN_AFTER)


def _with_details(request: Request, details: ToolDetails) -> Request:
    actions = [action.with_details(details).model_dump() for action in request.actions]
    return replace(request, actions=[Action.model_validate(plain_data(action)) for action in actions])


def _to_post(text: str, decision: Decision) -> str:
    if isinstance(decision, Edit):
        return str(decision.action.args["answer"])
    return text if isinstance(decision, Approve) else ""
