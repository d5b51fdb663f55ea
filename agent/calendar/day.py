"""One day of a calendar file, as `countersign read` shows it."""

from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta, tzinfo
from typing import Any

from agent.calendar.busy import busy_time, in_order
from agent.calendar.zones import moment
from agent.connectors.calendar import Busy


@dataclass(frozen=True)
class Day:
    start: datetime
    end: datetime
    events: list[Busy]
    """The day's events, cut off at midnight on both sides."""

    @property
    def is_known(self) -> bool:
        return not any(event.problem for event in self.events)

    def as_json(self) -> dict[str, Any]:
        def spans(*, unknown: bool) -> list[list[str]]:
            return [[e.start.isoformat(), e.end.isoformat()] for e in self.events if bool(e.problem) == unknown]

        day, zone = self.start.date().isoformat(), str(self.start.tzinfo)
        return {"day": day, "zone": zone, "busy": spans(unknown=False), "unknown": spans(unknown=True)}

    def as_text(self) -> str:
        lines = [f"  {self._hours(event):<11}  {_label(event)}" for event in self.events] or ["  Free all day"]
        return "\n".join([f"{self.start:%A} {self.start.day} {self.start:%B %Y} ({self.start.tzinfo})", *lines])

    def _hours(self, event: Busy) -> str:
        if (event.start, event.end) == (self.start, self.end):
            return "All day"
        return f"{event.start:%H:%M}–{'24:00' if event.end == self.end else format(event.end, '%H:%M')}"


def read_day(raw: bytes, day: date, zone: tzinfo) -> Day:
    """The busy time on one day of a calendar file. Raises `UnreadableCalendar`."""
    start, end = moment(day, zone), moment(day + timedelta(days=1), zone)
    events = busy_time(raw, start, end)
    return Day(start, end, in_order(replace(e, start=max(e.start, start), end=min(e.end, end)) for e in events))


def _label(event: Busy) -> str:
    title = "".join(filter(str.isprintable, event.title))
    if event.problem:
        return f"Unknown: {f'“{title}”' if title else 'an event'} cannot be read, as {event.problem}"
    return title or "Busy"
