"""Adds the meeting action: its gate, its card and its booking."""

from bot.calendar.schedule import MEETING
from bot.services import Feature

CALENDAR = Feature(actions=(MEETING,))
