"""The rules of deciding: votes on versions, settled under the approval's row lock."""

from dataclasses import dataclass
from typing import Literal, assert_never

from agent.core.interrupts import Approve, Decision, Edit, Reject, Respond
from bot.approvals.policy import Authority, Tally, Terms, Unverified, tally, terms_for
from bot.setup.timers import Timers
from store import approvals, audit, desks, posts, queue, threads
from store.actions import DecisionKind
from store.approvals import Approval
from store.database import Sql
from store.desks import Desk

Why = Literal[
    "gone", "not_permitted", "not_counted", "unverified", "decided", "old_version", "voted", "not_offered", "claimed"
]

_KINDS: dict[type, DecisionKind] = {Approve: "approve", Edit: "edit", Reject: "reject", Respond: "respond"}


@dataclass(frozen=True)
class Refusal:
    why: Why
    approval: Approval | None = None
    desk: Desk | None = None
    who: tuple[str, ...] = ()
    """Those who could do it instead."""


async def refusal_for(
    sql: Sql, authority: Authority, desk: Desk, approval: Approval, actor: str, version: int, *, changing: bool = False
) -> Refusal | None:
    """Why this person cannot act on that version now. A claim stops only those who are `changing` it."""
    terms = await terms_for(sql, authority, desk, approval, approval.action)
    try:
        if not await authority.admits(terms.handlers, actor):
            return Refusal("not_permitted", approval, desk, terms.handlers)
    except Unverified:
        return Refusal("unverified", approval, desk)
    if approval.state != "open":
        return Refusal("decided", approval, desk)
    if approval.version != version:
        return Refusal("old_version", approval, desk)
    if changing and approval.claimed_by not in (None, actor):
        return Refusal("claimed", approval, desk)
    return None


async def decide(
    sql: Sql, authority: Authority, actor: str, approval_id: int, version: int, decision: Decision
) -> Approval | Refusal:
    """Record one person's decision on one version. A refusal changes nothing but the audit record."""
    if not (approval := await approvals.lock(sql, authority.team_id, approval_id)):
        return Refusal("gone")
    desk = await desks.get(sql, authority.team_id, approval.desk_id)
    action = approval.action
    if isinstance(decision, Edit) and decision.action.digest == action.digest and "approve" in action.allowed:
        decision = Approve()
    changing = isinstance(decision, Edit | Respond)
    refusal = await refusal_for(sql, authority, desk, approval, actor, version, changing=changing)
    if not refusal and _KINDS[type(decision)] not in action.allowed:
        refusal = Refusal("not_offered", approval, desk)
    try:
        refusal = refusal or await _apply(sql, authority, desk, approval, actor, decision)
    except Unverified:
        refusal = Refusal("unverified", approval, desk)
    if refusal:
        await audit.about(sql, approval, "refused", actor=actor, version=version, why=refusal.why)
        return refusal
    after = await approvals.get(sql, authority.team_id, approval_id)
    assert after
    # A mail's card goes straight to "Sent", with one update. The ledger shows "Sending" if that takes a while.
    if after.decision not in ("approve", "edit") or after.send_at or after.action.kind != "draft":
        await posts.refresh_card(sql, approval_id)
    return after


async def _apply(
    sql: Sql, authority: Authority, desk: Desk, approval: Approval, actor: str, decision: Decision
) -> Refusal | None:
    """Everything that asks the directory comes before the first write."""
    match decision:
        case Approve():
            terms = await terms_for(sql, authority, desk, approval, approval.action)
            count = await tally(authority, terms, list(dict.fromkeys([*approval.voters, actor])))
            if actor not in count.counted:
                return Refusal("not_counted", approval, desk, _still_needed(count, terms))
            if actor in approval.voters and count.missing:
                return Refusal("voted", approval, desk)
            for lapsed in set(approval.voters) - set(count.counted):
                await approvals.withdraw_vote(sql, approval.id, approval.version, lapsed)
                await audit.about(sql, approval, "lapsed", actor=lapsed)
            await _vote(sql, desk, approval, approval.version, actor, count, "edit" if approval.author else "approve")
        case Edit(edited):
            count = await tally(authority, await terms_for(sql, authority, desk, approval, edited), [actor])
            version = await approvals.add_version(
                sql, approval.id, approval.interrupt_id, approval.index, edited, actor
            )
            await approvals.claim(sql, approval.id, None)
            await audit.about(sql, approval, "edited", actor=actor, version=version, digest=edited.digest)
            if count.counted:
                await _vote(sql, desk, approval, version, actor, count, "edit")
        case Reject(message) | Respond(message):
            kind = _KINDS[type(decision)]
            await approvals.decide(sql, approval.id, approval.version, kind, actor, message)
            await audit.about(sql, approval, "decided", actor=actor, kind=kind)
            await threads.wake(sql, approval.thread_id)
        case _:
            assert_never(decision)
    return None


async def _vote(
    sql: Sql, desk: Desk, approval: Approval, version: int, actor: str, count: Tally, kind: DecisionKind
) -> None:
    await approvals.vote(sql, approval.id, version, actor)
    if count.missing:
        await audit.about(sql, approval, "voted", actor=actor, version=version)
        return
    await approvals.decide(sql, approval.id, version, kind, actor)
    await audit.about(sql, approval, "decided", actor=actor, version=version, kind=kind, voters=count.counted)
    is_retry = kind == "approve" and approval.action.kind == "trouble"
    if (window := Timers.model_validate(desk.timers).undo_for) and not is_retry:
        await approvals.hold(sql, approval.id, window)
        await queue.enqueue(sql, "release", after=window, approval_id=approval.id, version=version)
    else:
        await threads.wake(sql, approval.thread_id)


def _still_needed(count: Tally, terms: Terms) -> tuple[str, ...]:
    return tuple(dict.fromkeys(id for need in count.missing or terms.needs for id in need.approvers))


async def waive(sql: Sql, authority: Authority, approval: Approval) -> None:
    """Approve a new proposal in the name of a rule, if one says that it needs nobody."""
    desk, action = await desks.get(sql, approval.team_id, approval.desk_id), approval.action
    if not desk.rules or approval.state != "open" or "approve" not in action.allowed:
        return
    if rule := (await terms_for(sql, authority, desk, approval, action)).waived_by:
        await approvals.decide(sql, approval.id, approval.version, "approve", f"rule:{rule}")
        await audit.about(sql, approval, "decided", actor=f"rule:{rule}", kind="approve")
        await threads.wake(sql, approval.thread_id)


async def undo(sql: Sql, authority: Authority, actor: str, approval_id: int, version: int) -> Refusal | None:
    """Take back a decision that is still in its window. The same text opens again, with no votes."""
    if not (approval := await approvals.lock(sql, authority.team_id, approval_id)):
        return Refusal("gone")
    desk = await desks.get(sql, authority.team_id, approval.desk_id)
    refusal = await refusal_for(sql, authority, desk, approval, actor, version) or Refusal(
        "not_offered", approval, desk
    )
    if refusal.why != "decided" or approval.state != "decided" or not approval.send_at or approval.version != version:
        await audit.about(sql, approval, "refused", actor=actor, version=version, why=refusal.why)
        return refusal
    await approvals.hold(sql, approval.id, None)
    await approvals.add_version(
        sql, approval.id, approval.interrupt_id, approval.index, approval.action, approval.author
    )
    await audit.about(sql, approval, "undone", actor=actor)
    await posts.refresh_card(sql, approval.id)
    return None
