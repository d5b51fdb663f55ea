"""Puts an approved meeting in the calendar, and mails the invitation if the calendar's server will not.

Creating the event can be repeated, because its uid stays the same. Mailing cannot, so the ledger row says `mailing`
first. Whoever looks into an interrupted attempt marks it `stopped`, and from then on that attempt cannot mail.
"""

import hashlib
import json
from contextlib import suppress
from datetime import datetime
from typing import Any

from agent.calendar.availability import look_at
from agent.calendar.ical import as_event, as_file
from agent.calendar.meeting import Meeting, in_words, last_look
from agent.calendar.propose import SCHEDULE_MEETING
from agent.connectors.calendar import CalendarAccount, Created, Invitation
from agent.connectors.calendars import open_calendar
from agent.connectors.errors import ConnectorError, OutcomeUnknown, Refused
from agent.core.gates import MailDetails
from agent.mail.compose import Outgoing, compose
from agent.mail.draft import Draft
from agent.mail.message import Attachment
from bot.calendar.card import meeting_face, meeting_title
from bot.calendar.form import meeting_form, read_meeting
from bot.mail.intake import take_in
from bot.services import ActionType, Performer, Prepared
from store import effects
from store.effects import Effect


class MeetingSchedule(Performer):
    outgoing: Outgoing | None = None

    async def prepare(self) -> Prepared:
        invitation, now = self._invitation, await self.services.people.now(self.mailbox.owner)
        if invitation.start <= now:
            raise Refused("That time has passed. Edit the meeting to choose another.")
        if self.action.details.mail_id:
            # Read new mail first: a newer mail from the sender, or a reply sent by hand, closes the approval.
            with suppress(ConnectorError):
                await take_in(self.services, self.mailbox.id)
        self.outgoing = _mail(invitation, now) if invitation.attendees else None
        return Prepared(self.outgoing.message_id if self.outgoing else invitation.uid, {"step": "calendar"})

    async def act(self, effect: Effect) -> dict[str, Any]:
        # Without this lock, two meetings approved at once would each find the time free.
        async with self.services.locks.hold(f"calendar:{self.mailbox.id}"):
            created = await self._check_and_create(effect)
        if created.server_invites or not self.outgoing:
            return {}
        await self._note(effect, {"placed": True})
        account = await self.account()
        ticket = await account.prepare(self.outgoing)
        await self._note(effect, ticket | {"step": "mailing"}, self.outgoing.raw)
        receipt = await account.send(self.outgoing, ticket)
        return {"refused": receipt.refused} if receipt.refused else {}

    async def happened(self, effect: Effect) -> bool | None:
        db = self.services.db
        if not await effects.note_step(db, effect, {"step": "stopped"}, unless="mailing"):
            mailing = await effects.get(db, effect.approval_id, effect.version)
            assert mailing
            return await (await self.account()).was_sent(mailing.ticket)
        async with open_calendar(self.services.accounts, self.mailbox) as calendar:
            if not await calendar.exists(self._invitation.uid):
                return False
            # The event exists, so `create` changes nothing and only reports whether the server sends invitations.
            if (await calendar.create(self._invitation)).server_invites or not self._meeting.attendees:
                return True
        await effects.note_step(db, effect, {"placed": True}, unless="mailing")
        return False

    async def _check_and_create(self, effect: Effect) -> Created:
        services, uid = self.services, self._invitation.uid
        attempts = await effects.of_approval(services.db, self.card.approval.id)
        tried = {each.ticket["event"] for each in attempts if "event" in each.ticket}
        now = await services.people.now(self.mailbox.owner)
        look, _ = await look_at(services.accounts, self.mailbox, self._meeting, now, ours=tried)
        await self._note(effect, {"look": look.model_dump(mode="json")})
        if look.has_news_since(last_look(self.action, attempts)):
            raise Refused("I checked the calendar again. Choose another time with Edit, or schedule it anyway.")
        async with open_calendar(services.accounts, self.mailbox) as calendar:
            # An attempt that failed half-way may have left an event whose time or people have since changed.
            for superseded in tried - {uid}:
                await calendar.remove(superseded)
            await self._note(effect, {"event": uid})
            return await self._create(calendar)

    async def _create(self, calendar: CalendarAccount) -> Created:
        try:
            return await calendar.create(self._invitation)
        except OutcomeUnknown as lost:
            try:
                return await calendar.create(self._invitation)
            except ConnectorError as error:
                raise lost from error

    async def _note(self, effect: Effect, news: dict[str, Any], payload: bytes | None = None) -> None:
        if not await effects.note_step(self.services.db, effect, news, unless="stopped", payload=payload):
            raise Refused("I was restarted in the middle of it.")

    @property
    def _meeting(self) -> Meeting:
        return Meeting.model_validate(self.action.args)

    @property
    def _invitation(self) -> Invitation:
        approval, meeting = self.card.approval, self._meeting
        identity = [approval.team_id, approval.id, approval.created_at.timestamp(), self.action.args]
        return Invitation(
            uid=hashlib.sha256(json.dumps(identity, sort_keys=True).encode()).hexdigest()[:32],
            title=meeting.title,
            start=meeting.start,
            end=meeting.end,
            organizer=MailDetails.of(self.action).sender,
            attendees=meeting.attendees,
            location=meeting.location,
            description=meeting.description,
        )


def _mail(invitation: Invitation, now: datetime) -> Outgoing:
    start, end = invitation.start.astimezone(now.tzinfo), invitation.end.astimezone(now.tzinfo)
    lines = [invitation.title, f"{in_words(start)}, until {end:%H:%M}", invitation.location]
    body = "\n\n".join(filter(None, ["\n".join(filter(None, lines)), invitation.description]))
    file = Attachment("invite.ics", "text/calendar; method=REQUEST", as_file(as_event(invitation), method="REQUEST"))
    draft = Draft(to=invitation.attendees, subject=f"Invitation: {invitation.title}", body=body)
    try:
        return compose(draft, invitation.organizer, None, now, attachments=[file])
    except ValueError as error:
        raise Refused("One of the addresses cannot be written in a mail. Edit the attendees.") from error


MEETING = ActionType(
    kind=SCHEDULE_MEETING.kind,
    gate=SCHEDULE_MEETING,
    performer=MeetingSchedule,
    face=meeting_face,
    title=meeting_title,
    edit_form=meeting_form,
    read_edit=read_meeting,
    wanted="Meeting to approve",
    doing="Scheduling",
    done="Scheduled",
)
