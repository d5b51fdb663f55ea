"""Keeps a thread's approvals in step with its graph: one for each pending action, and none left hanging."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from agent.core.interrupts import Approve, Decision, Edit, Reject, Request, Respond
from bot.services import Services
from store import approvals, audit, desks, effects, posts, retention, threads
from store.actions import Action
from store.approvals import Approval, Outcome
from store.database import Sql
from store.threads import Thread

_OUTCOMES: dict[str | None, Outcome] = {"reject": "rejected", "respond": "answered"}


@dataclass
class Reconciled:
    answers: dict[str, Any] = field(default_factory=dict)
    """By interrupt id, for the interrupts whose every action is decided."""
    proposed: list[Approval] = field(default_factory=list)
    waiting: list[Approval] = field(default_factory=list)


async def reconcile(sql: Sql, thread_id: int, requests: Sequence[Request]) -> Reconciled:
    """`requests` must be all that the checkpoint lists as pending now."""
    thread = await threads.lock(sql, thread_id)
    known = {(a.interrupt_id, a.index): a for a in await approvals.lock_thread(sql, thread_id)}
    pending = {request.interrupt_id for request in requests}
    passed = [a for a in known.values() if a.interrupt_id not in pending and a.state != "settled"]
    result = Reconciled()
    for request in requests:
        decisions: list[Decision | None] = []
        for index, action in enumerate(request.actions):
            approval = known.get((request.interrupt_id, index))
            if not approval and not thread.closed:
                continued = await _take_continued(sql, passed)
                approval = await _propose(sql, thread, continued, request.interrupt_id, index, action)
                result.proposed.append(approval)
            if approval and approval.state == "open":
                result.waiting.append(approval)
            decisions.append(_decision(approval) if approval else Reject())
        if all(decisions):
            result.answers[request.interrupt_id] = request.answer([each for each in decisions if each])
    for approval in passed:
        await _settle_passed(sql, thread, approval)
    return result


async def retire(sql: Sql, thread_id: int, reason: str) -> None:
    """Stop a thread from outside. A send that has begun, or a rejection already made, keeps its own ending."""
    await threads.lock(sql, thread_id)
    await threads.close(sql, thread_id, reason)
    for approval in await approvals.lock_thread(sql, thread_id):
        if approval.state == "settled" or approval.decision == "reject":
            continue
        if not await effects.get(sql, approval.id, approval.version):
            await settle(sql, approval, "closed", reason)
    await threads.wake(sql, thread_id)


async def settle(sql: Sql, approval: Approval, outcome: Outcome, reason: str | None = None) -> None:
    await approvals.settle(sql, approval.id, outcome, reason)
    if outcome == "closed":
        await audit.about(sql, approval, "closed", reason=reason)
    await posts.refresh_card(sql, approval.id)


async def settle_decided(sql: Sql, approval: Approval) -> None:
    """Its decision has reached the graph."""
    await settle(sql, approval, _OUTCOMES.get(approval.decision, "approved"))


async def _settle_passed(sql: Sql, thread: Thread, approval: Approval) -> None:
    if approval.state == "open" or (thread.closed and approval.decision != "reject"):
        await settle(sql, approval, "closed", thread.closed or "withdrawn")
    else:
        await settle_decided(sql, approval)


async def _take_continued(sql: Sql, passed: list[Approval]) -> Approval | None:
    """The approval whose card goes on to show the next action: after words for the agent, a retry or a failed send."""
    for approval in passed:
        retried = approval.decision == "approve" and approval.action.kind == "trouble"
        if approval.decision == "respond" or retried or await effects.get(sql, approval.id, approval.version):
            passed.remove(approval)
            return approval
    return None


async def _propose(
    sql: Sql, thread: Thread, continued: Approval | None, interrupt_id: str, index: int, action: Action
) -> Approval:
    if continued:
        approval_id = continued.id
    else:
        desk = await desks.get(sql, thread.team_id, thread.desk_id)
        approval_id = await approvals.create(sql, thread.team_id, desk.id, thread.id)
        channel = thread.channel or desk.channel
        recipient = None if channel else desk.owner
        await posts.add_card(
            sql, thread.team_id, approval_id, recipient=recipient, channel=channel, thread_ts=thread.thread_ts
        )
    await approvals.add_version(sql, approval_id, interrupt_id, index, action, None)
    approval = await approvals.get(sql, thread.team_id, approval_id)
    assert approval
    await audit.about(sql, approval, "proposed", tool=action.name, digest=action.digest)
    await posts.refresh_card(sql, approval_id)
    return approval


def _decision(approval: Approval) -> Decision | None:
    if approval.state == "open" or approval.send_at:
        return None
    if approval.outcome == "closed":
        return Reject()
    match approval.decision:
        case "approve":
            return Approve()
        case "edit":
            return Edit(approval.action)
        case "respond" if approval.author:
            # The agent never saw the edit, and would otherwise redraft from its own text.
            edited = json.dumps(approval.action.args, ensure_ascii=False)
            return Respond(f"{approval.message}\n\nStart from their edited version: {edited}")
        case "respond":
            return Respond(approval.message or "")
    return Reject(approval.message or "")


async def erase_thread(services: Services, thread_id: int, reason: str) -> None:
    """End a thread without running its graph again, and remove its text. A send under way finishes first."""
    async with services.locks.hold(f"thread:{thread_id}"), services.db.transaction() as sql:
        await threads.lock(sql, thread_id)
        await threads.close(sql, thread_id, reason)
        for approval in await approvals.lock_thread(sql, thread_id):
            if approval.state != "settled":
                await settle(sql, approval, "closed", reason)
        while unread := await threads.next_input(sql, thread_id):
            await threads.input_done(sql, unread.id)
        await threads.finish(sql, thread_id)
        await retention.scrub_threads(sql, services.team_id, [thread_id])
