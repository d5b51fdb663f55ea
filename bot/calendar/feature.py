"""Meetings."""

from bot.calendar.schedule import MEETING
from bot.services import Feature

CALENDAR = Feature(actions=(MEETING,))
