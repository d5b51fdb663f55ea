"""Keeps a thread's approvals in step with its graph: one for each pending action, and none left hanging."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Any

from agent.core.interrupts import Approve, Decision, Edit, Reject, Request, Respond
from bot.approvals import lifecycle
from bot.services import Services
from bot.slack.card import Card
from store import effects
from store.approvals import Approval
from store.database import Sql
from store.snapshots import ThreadSnapshot


@dataclass
class Reconciled:
    answers: dict[str, Any] = field(default_factory=dict)
    """By interrupt id, for the interrupts whose every action is decided."""
    proposed: list[Card] = field(default_factory=list)
    waiting: list[Approval] = field(default_factory=list)


async def reconcile(
    services: Services, sql: Sql, snapshot: ThreadSnapshot, requests: Sequence[Request], ready: Collection[int] = ()
) -> Reconciled:
    """`requests` must be all that the checkpoint lists as pending now.

    `ready` has the approvals that this job found approved and gave to the ledger. One that was approved since is left
    for the job that its click queued, so that the graph never hears of an action before it is carried out.
    """
    thread, all_of_them = await lifecycle.lock_thread(sql, snapshot.thread.id)
    known = {(each.interrupt_id, each.index): each for each in all_of_them}
    pending = {request.interrupt_id for request in requests}
    passed = [each for each in all_of_them if each.interrupt_id not in pending and each.state != "settled"]
    result = Reconciled()
    for request in requests:
        decisions: list[Decision | None] = []
        for index in range(len(request.actions)):
            approval = known.get((request.interrupt_id, index))
            if not approval and not thread.closed:
                continued = await _take_continued(services, sql, passed)
                result.proposed.append(await lifecycle.propose(services, sql, snapshot, request, index, continued))
                approval = result.proposed[-1].approval
            if approval and approval.state == "open":
                result.waiting.append(approval)
            is_early = approval and approval.state == "decided" and approval.id not in ready and approval.is_approved
            decisions.append(None if is_early else decision_of(approval) if approval else Reject())
        if all(decisions):
            result.answers[request.interrupt_id] = request.answer([each for each in decisions if each])
    for approval in passed:
        if approval.state == "open" or (thread.closed and approval.decision != "reject"):
            await lifecycle.close(sql, approval, thread.closed or "withdrawn")
        else:
            await lifecycle.settle(sql, approval)
    return result


def decision_of(approval: Approval) -> Decision | None:
    """What the graph is to be told. None while the approval is open, or its decision can still be undone."""
    if approval.state == "open" or approval.send_at:
        return None
    if approval.outcome == "closed":
        return Reject()
    match approval.decision:
        case "approve":
            return Approve()
        case "edit":
            return Edit(approval.action)
        case "respond":
            return Respond(approval.message or "", approval.action if approval.author else None)
    return Reject(approval.message or "")


async def _take_continued(services: Services, sql: Sql, passed: list[Approval]) -> Approval | None:
    """The approval whose card goes on to show the next action: after words for the agent, a retry or a failed send."""
    for approval in passed:
        retried = approval.decision == "approve" and services.routes.action_types[approval.action.kind].is_retry
        if approval.decision == "respond" or retried or await effects.get(sql, approval.id, approval.version):
            passed.remove(approval)
            return approval
    return None
