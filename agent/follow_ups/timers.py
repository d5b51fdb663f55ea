"""Sets and cancels reminders and nudges. Asking twice for the same one changes its time, so a tool may run twice."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

from agent.core.context import Context
from agent.follow_ups.answers import about, as_sent, attach, is_answer, is_mail
from agent.mail.addresses import parse_addresses
from agent.mail.message import Mail
from store import approvals, effects, follow_ups, homes, preferences
from store.database import Sql
from store.follow_ups import FollowUp, Kind
from store.requests import Request

_FURTHEST = timedelta(days=731)
_LONGEST_NOTE = 1000


class CannotFollowUp(Exception):
    """Nothing was set. The message says why, in words for the model or the person."""


async def set_follow_up(
    context: Context,
    person: str,
    kind: Kind,
    due_at: datetime,
    *,
    note: str = "",
    unless_answered: bool = True,
    who: Sequence[str] = (),
    mail: Mail | None = None,
    ref: str = "",
    approval_id: int | None = None,
    next_draft: bool = False,
) -> FollowUp:
    """Sets a reminder or nudge about `mail`, the draft on card `approval_id`, this thread's next draft, or nothing."""
    due_at = _checked(due_at, await context.now())
    note = " ".join(note.replace("\0", "").encode(errors="ignore").decode().split())[:_LONGEST_NOTE]
    try:
        awaited = [address.lower() for address in parse_addresses("\n".join(who))]
    except ValueError as error:
        raise CannotFollowUp(str(error)) from None
    has_subject = bool(mail or approval_id or next_draft)
    if kind == "nudge" and not has_subject:
        raise CannotFollowUp("A nudge follows a mail. Say which one.")
    if not (has_subject or awaited or note):
        raise CannotFollowUp("Say what the reminder is about.")
    async with context.db.transaction() as sql:
        await preferences.lock(sql, context.mailbox.team_id, person)
        if approval_id and not mail:
            mail = await _sent_from_card(sql, context, approval_id)
        follow_up = await follow_ups.add(
            sql,
            context.mailbox,
            person,
            kind,
            due_at,
            note=note,
            unless_answered=kind == "nudge" or (unless_answered and bool(has_subject or awaited)),
            awaited=awaited,
            approval_id=approval_id,
            drafting_thread=context.thread.id if next_draft and not (mail or approval_id) else None,
            set_by=context.thread.id,
        )
        if mail:
            follow_up = await attach(sql, follow_up, context.mailbox, mail, ref)
            await _check_unanswered(sql, context, follow_up)
        for other in await follow_ups.waiting(sql, follow_up.team_id, person):
            if other.id != follow_up.id and _identity(other) == _identity(follow_up):
                await follow_ups.end(sql, other.team_id, person, other.id, "cancelled")
        await homes.changed(sql, follow_up.team_id, person=person)
    return follow_up


async def cancel_follow_up(context: Context, person: str, follow_up_id: int) -> bool:
    """False if this person has no such follow-up waiting."""
    async with context.db.transaction() as sql:
        cancelled = await follow_ups.end(sql, context.mailbox.team_id, person, follow_up_id, "cancelled")
        await homes.changed(sql, context.mailbox.team_id, person=person)
    return cancelled


async def cancel_those_set_by(sql: Sql, request: Request) -> bool:
    """Cancels the follow-ups that a request set. False if it has none waiting."""
    waiting = await follow_ups.waiting(sql, request.team_id, request.person)
    if own := [each for each in waiting if request.thread_id and each.set_by == request.thread_id]:
        await homes.changed(sql, request.team_id, person=request.person)
    return any([await follow_ups.end(sql, each.team_id, each.person, each.id, "cancelled") for each in own])


async def describe(sql: Sql, follow_up: FollowUp) -> str:
    """Describes a follow-up in one line, without its due time. It may hold a mail's subject, which is untrusted."""
    mail, awaited = about(follow_up), follow_up.awaited
    topic = f" “{mail.subject or '(no subject)'}”" if mail else " your draft" if follow_up.unsent else ""
    card = await approvals.get(sql, follow_up.team_id, follow_up.approval_id) if follow_up.approval_id else None
    if card and not mail and is_mail(card.action):
        topic += f" “{card.action.args['subject'] or '(no subject)'}”"
        awaited = awaited or card.action.args["to"]
    who = ", ".join(awaited) or "the recipient"
    if follow_up.kind == "nudge":
        words = f"Nudge {who} if there is no answer to{topic}"
    elif follow_up.unless_answered:
        words = f"Remind you if {who} has not {f'answered{topic}' if topic else 'written'}"
    else:
        words = f"Remind you{f' of{topic}' if topic else ''}"
    return f"{words}: {follow_up.note}" if follow_up.note else words


def _checked(due_at: datetime, now: datetime) -> datetime:
    due_at = (due_at if due_at.tzinfo else due_at.replace(tzinfo=now.tzinfo)).replace(microsecond=0)
    if due_at <= now:
        raise CannotFollowUp(f"That time has passed: it is now {now:%A %d %B %Y, %H:%M}. Name a later one.")
    if due_at - now > _FURTHEST:
        raise CannotFollowUp("That is more than two years away. Name an earlier time.")
    return due_at.astimezone(UTC)


async def _sent_from_card(sql: Sql, context: Context, approval_id: int) -> Mail | None:
    # Lock the approval, so that a send that is finishing now is either seen here or sees the new follow-up.
    await approvals.lock(sql, approval_id)
    approval = await approvals.get(sql, context.mailbox.team_id, approval_id)
    if not approval or approval.desk_id != context.mailbox.desk_id or "from" not in approval.action.details.stored():
        raise CannotFollowUp("This mailbox has no such draft.")
    if approval.state != "settled":
        return None
    done = [effect for effect in await effects.of_approval(sql, approval_id) if effect.state == "done"]
    if not done or not is_mail(approval.action):
        raise CannotFollowUp("That draft was never sent, so no answer can come.")
    return await as_sent(sql, context.mailbox, approval, done[0])


async def _check_unanswered(sql: Sql, context: Context, follow_up: FollowUp) -> None:
    if follow_up.unless_answered and not follow_up.awaited:
        raise CannotFollowUp("That mail names nobody else who could answer it.")
    for content in await follow_ups.mail_since(sql, follow_up):
        if is_answer(later := Mail.model_validate(content), follow_up, context.me):
            raise CannotFollowUp(f"{later.sender.address} has already answered that mail.")


def _identity(follow_up: FollowUp) -> tuple[object, ...]:
    mail = about(follow_up)
    topic = (mail.message_id or mail.fingerprint) if mail else (follow_up.approval_id, follow_up.drafting_thread)
    # Two unconditional reminders are duplicates only if they have the same note and the same time.
    plain = None if follow_up.unless_answered else (follow_up.note, follow_up.due_at)
    return follow_up.mailbox_id, follow_up.kind, topic, sorted(follow_up.awaited), plain
