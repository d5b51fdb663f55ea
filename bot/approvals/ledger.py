"""Carries out an approved action at most once.

It acts on the stored version, never on the model's arguments, and writes a ledger row before acting. A row found
still started, after a crash, is never acted on again: the provider is asked, and failing that the outcome is unknown.
"""

import asyncio
import logging
from contextlib import suppress
from typing import Any

from agent.connectors.errors import ConnectorError, OutcomeUnknown
from agent.core.context import Performed
from bot.approvals.reconcile import retire, settle
from bot.services import Performer, Prepared, Services
from store import approvals, audit, effects, mailboxes, posts, threads
from store.approvals import Approval
from store.database import OUTAGES, Sql
from store.effects import Effect, State
from store.threads import Thread

log = logging.getLogger(__name__)

_SHOW_SENDING_AFTER = 0.5


async def perform(services: Services, thread: Thread, call_id: str) -> Performed:
    db = services.db
    approval = next((a for a in await approvals.of_thread(db, thread.id) if a.action.call_id == call_id), None)
    if not approval or approval.decision not in ("approve", "edit"):
        return Performed("withdrawn")
    assert thread.mailbox_id
    action = approval.action
    mailbox = await mailboxes.get(db, thread.team_id, thread.mailbox_id)
    performer = services.parts.performers[action.name](services, mailbox, approval, action)
    state: State | None
    if not (effect := await effects.get(db, approval.id, approval.version)):
        slow = asyncio.create_task(_show_that_it_is_under_way(services, approval))
        try:
            state = await _attempt(services, performer, approval, mailbox.id) if approval.state == "decided" else None
        finally:
            slow.cancel()
    elif effect.state == "started":
        state = await _find_out(services, performer, effect, "I was restarted in the middle of it.")
    else:
        state = effect.state
    return Performed("done" if state == "done" else "failed", action) if state else Performed("withdrawn")


async def _show_that_it_is_under_way(services: Services, approval: Approval) -> None:
    await asyncio.sleep(_SHOW_SENDING_AFTER)
    with suppress(*OUTAGES, OSError):
        async with services.db.transaction() as sql:
            await posts.refresh_card(sql, approval.id)


async def _attempt(services: Services, performer: Performer, approval: Approval, mailbox_id: int) -> State | None:
    problem = None
    try:
        prepared = await performer.prepare()
    except ConnectorError as error:
        prepared, problem = Prepared("", {}), {"problem": str(error), "cause": type(error).__name__}
    async with services.db.transaction() as sql:
        now = await approvals.lock(sql, approval.team_id, approval.id)
        if not now or (now.state, now.version) != ("decided", approval.version):
            return None
        effect = await effects.start(
            sql, approval.id, approval.version, mailbox_id, prepared.external_id, prepared.ticket, prepared.payload
        )
        if problem:
            await effects.finish(sql, effect, "failed", problem)
            await audit.about(sql, approval, "failed")
            return "failed"
    # Once begun it runs to its end, even if this job is cancelled: a send cut short has no known outcome.
    acting = asyncio.create_task(_act(services, performer, effect))
    services.in_flight.add(acting)
    acting.add_done_callback(services.in_flight.discard)
    return await asyncio.shield(acting)


async def _act(services: Services, performer: Performer, effect: Effect) -> State:
    try:
        report = await performer.act(effect)
    except OutcomeUnknown as error:
        return await _find_out(services, performer, effect, str(error))
    except ConnectorError as error:
        return await _keep(services, effect, "failed", {"problem": str(error), "cause": type(error).__name__})
    return await _keep(services, effect, "done", report)


async def _find_out(services: Services, performer: Performer, effect: Effect, problem: str) -> State:
    try:
        happened = await performer.happened(effect)
    except ConnectorError:
        happened = None
    if happened:
        return await _keep(services, effect, "done", {})
    return await _keep(services, effect, "unknown" if happened is None else "failed", {"problem": problem})


async def _keep(services: Services, effect: Effect, state: State, report: dict[str, Any]) -> State:
    """Only this process knows the outcome, so it waits out a database restart to record it."""
    while True:
        try:
            async with services.db.transaction() as sql:
                return await record(services, sql, effect, state, report)
        except (*OUTAGES, OSError):
            log.warning("Waiting for Postgres, to record the outcome of approval %s", effect.approval_id)
            await asyncio.sleep(0.5)


async def record(services: Services, sql: Sql, effect: Effect, state: State, report: dict[str, Any]) -> State:
    """Record an effect's outcome, and return the one that stands."""
    approval = await approvals.get(sql, services.team_id, effect.approval_id)
    assert approval
    await threads.lock(sql, approval.thread_id)
    approval = await approvals.lock(sql, services.team_id, effect.approval_id)
    assert approval
    if not await effects.finish(sql, effect, state, report):
        return "done"
    # A provider may have given it another id as it sent it.
    effect = await effects.get(sql, effect.approval_id, effect.version) or effect
    await audit.about(sql, approval, state, version=effect.version, external_id=effect.external_id)
    if state == "done":
        await settle(sql, approval, "done")
        if approval.version != effect.version:
            # It turned out to have gone, after the card had offered to send it again.
            await retire(sql, approval.thread_id, "answered")
        for hook in services.parts.on_done:
            await hook(services, sql, approval, effect)
    return state
