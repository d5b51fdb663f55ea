"""Meetings that an earlier thread booked, so that a mail about one of them does not make a second."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from agent.calendar.availability import events_on
from agent.calendar.meeting import Meeting
from agent.connectors.errors import ConnectorError
from agent.core.context import Context
from store import approvals, mails

_MOST = 3


@dataclass(frozen=True)
class Booked:
    meeting: Meeting
    mail_id: int | None

    async def is_the_subject(self, context: Context) -> bool:
        """Whether the thread's mail goes on from the mail that asked for this meeting, or from its invitation."""
        if not context.stored:
            return False
        asked = await mails.get(context.db, context.mailbox.id, self.mail_id) if self.mail_id else None
        return (
            bool(asked and asked.conversation == context.stored.conversation)
            or self.meeting.title in context.mail.subject
        )


async def booked_with(context: Context, people: Sequence[str]) -> list[Booked]:
    """The coming meetings with any of these people, unless the owner has since moved or deleted them."""
    wanted, now, found = {each.lower() for each in people}, await context.now(), list[Booked]()
    assert now.tzinfo
    for approval in await approvals.meetings(context.db, context.mailbox.id, booked=True) if wanted else []:
        if approval.thread_id == context.thread.id or "start" not in approval.action.args or len(found) == _MOST:
            continue
        meeting = Meeting.model_validate(approval.action.args)
        if meeting.start < now or not wanted & {each.lower() for each in meeting.attendees}:
            continue
        day = meeting.start.astimezone(now.tzinfo).date()
        with suppress(ConnectorError):
            events = await events_on(context.accounts, context.mailbox, day, day, now.tzinfo)
            if all(event.start.timestamp() != meeting.start.timestamp() for event in events):
                continue
        found.append(Booked(meeting, approval.action.details.mail_id))
    return found
