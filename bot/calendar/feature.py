"""Calendars and invitations."""

from agent.calendar.announcements import CheckAnnouncement
from agent.calendar.meeting import SCHEDULE_MEETING
from agent.calendar.offer import OfferCalendar
from agent.calendar.propose import propose_meeting
from bot.calendar.card import MEETING, aftermath
from bot.calendar.schedule import MeetingSchedule, file_invitation
from bot.services import Extras, Services
from bot.slack.card import Card

_PROPOSING_ROLES = ("draft", "chat")


def install(services: Services) -> None:
    parts = services.parts
    parts.kit.gates[SCHEDULE_MEETING] = propose_meeting
    parts.kit.outer.append(lambda role: [OfferCalendar(with_check=role == "draft")] if role in _PROPOSING_ROLES else [])
    parts.kit.inner.append(lambda role: [CheckAnnouncement()] if role in _PROPOSING_ROLES else [])
    parts.kinds[SCHEDULE_MEETING.kind] = MEETING
    parts.performers[SCHEDULE_MEETING.name] = MeetingSchedule
    parts.on_done.append(file_invitation)
    parts.card_extras.append(_aftermath)


async def _aftermath(services: Services, card: Card) -> Extras:
    return Extras(aftermath(card))
