"""A waiting card's timers: a reminder, an escalation, expiry, and the end of the undo window."""

from datetime import UTC, datetime

from bot.approvals.cards import load_card
from bot.approvals.permissions import announce, authority
from bot.approvals.policy import tally, terms_for
from bot.approvals.reconcile import retire, settle
from bot.services import Services
from bot.setup.rules import is_group
from bot.setup.timers import Timers
from bot.slack.card import Card
from bot.teams import views
from store import approvals, audit, desks, posts, queue, threads
from store.approvals import Approval
from store.database import Sql


async def start_timers(services: Services, sql: Sql, approval: Approval) -> None:
    timers = Timers.model_validate((await desks.get(sql, approval.team_id, approval.desk_id)).timers)
    await _plan(sql, approval, timers, datetime.now(UTC) if approval.version == 1 else approval.created_at)


async def keep_time(services: Services, approval_id: int) -> None:
    """Does whatever is due under the desk's settings as they are now, so a stale job does nothing."""
    async with services.db.transaction() as sql:
        if not (found := await approvals.get(sql, services.team_id, approval_id)):
            return
        await threads.lock(sql, found.thread_id)
        await approvals.lock_thread(sql, found.thread_id)
        card = await load_card(sql, services.team_id, approval_id)
        if not card or card.approval.state == "settled":
            return
        timers = Timers.model_validate(card.desk.timers)
        if card.approval.state == "decided":
            # It may open again, after an undo.
            if card.approval.send_at:
                await queue.enqueue(sql, "keep_time", after=timers.undo_for or 1, approval_id=approval_id)
            return
        post = await posts.get(sql, services.team_id, posts.card_key(approval_id))
        # A card that is being held back has not begun to wait.
        since = post.attempted_at if post and post.ts and post.attempted_at else datetime.now(UTC)
        due = [step for step, wait in _steps(card.approval, timers, since).items() if wait <= 0]
        if "expire" in due:
            await _expire(sql, card)
            return
        if "escalate" in due and timers.escalate_to:
            await _escalate(services, sql, card, timers.escalate_to)
        elif "remind" in due:
            await _remind(services, sql, card)
        after = await approvals.get(sql, services.team_id, approval_id)
        assert after
        await _plan(sql, after, timers, since)


async def release(services: Services, approval_id: int, version: int) -> None:
    async with services.db.transaction() as sql:
        approval = await approvals.lock(sql, services.team_id, approval_id)
        if approval and approval.send_at and approval.version == version:
            await approvals.hold(sql, approval_id, None)
            await announce(services, sql, approval)
            await threads.wake(sql, approval.thread_id)
            await posts.refresh_card(sql, approval_id)


def _steps(approval: Approval, timers: Timers, since: datetime) -> dict[str, float]:
    """Seconds until each step that is still to come. Nobody is chased about a notice."""
    chase = approval.action.kind != "notice" and not approval.escalated_to
    waits = {
        "remind": timers.remind_after if chase and not approval.reminded_at else None,
        "escalate": timers.escalate_after if chase else None,
        "expire": timers.expire_after,
    }
    age = (datetime.now(UTC) - since).total_seconds()
    return {step: wait - age for step, wait in waits.items() if wait}


async def _plan(sql: Sql, approval: Approval, timers: Timers, since: datetime) -> None:
    if steps := _steps(approval, timers, since):
        await queue.enqueue(sql, "keep_time", after=min(steps.values()), approval_id=approval.id)


async def _remind(services: Services, sql: Sql, card: Card) -> None:
    approval, who = card.approval, authority(services, max_age=300)
    terms = await terms_for(sql, who, card.desk, approval, card.action)
    needs = (await tally(who, terms, approval.voters)).missing
    awaited = [id for need in needs for id in need.approvers if id not in approval.voters] or approval.voters
    content = views.reminder([approval.claimed_by] if approval.claimed_by else awaited).payload()
    await approvals.mark_reminded(sql, approval.id)
    await audit.about(sql, approval, "reminded")
    await posts.note_under_card(sql, approval.team_id, approval.id, f"remind:{approval.id}", content)


async def _escalate(services: Services, sql: Sql, card: Card, to: str) -> None:
    approval = card.approval
    await approvals.escalate(sql, approval.id, to)
    await audit.about(sql, approval, "escalated", to=to)
    await posts.refresh_card(sql, approval.id)
    key, title = f"escalate:{approval.id}", services.parts.kinds[card.action.kind].title(card)
    if is_group(to) and card.desk.channel:
        await posts.note_under_card(sql, approval.team_id, approval.id, key, views.reminder([to]).payload())
        return
    who = authority(services, max_age=60)
    content = views.for_you("Nobody has decided this, so it comes to you.", title, card.ref).payload()
    for person in await who.directory.members(to) if is_group(to) else [to]:
        if await who.admits([to], person):
            await posts.note(sql, approval.team_id, f"{key}:{person}", content, recipient=person)


async def _expire(sql: Sql, card: Card) -> None:
    if card.thread.mailbox_id:
        await retire(sql, card.thread.id, "expired")
    else:
        # Another team's agent hears it as a rejection, and its Slack thread can go on.
        await settle(sql, card.approval, "closed", "expired")
        await threads.wake(sql, card.thread.id)
