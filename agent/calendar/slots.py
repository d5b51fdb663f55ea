"""Free time, worked out from events and the owner's rules. No model has a part in it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta, tzinfo

from agent.calendar.busy import in_order
from agent.connectors.calendar import Busy

Span = tuple[datetime, datetime]

_QUARTER, _HALF_HOUR = 15 * 60, 30 * 60


@dataclass(frozen=True)
class Rules:
    zone: tzinfo
    opens: time
    closes: time
    """At or before `opens` when the working hours run through midnight."""
    days: tuple[int, ...]
    minutes: int | None = None
    """The length that the owner prefers, if they have shown one."""
    buffer: int = 0
    """Minutes kept clear on each side of an event."""

    def hours(self, day: date) -> Span | None:
        """The day's working hours, or None on a day off. They are in UTC, so clock changes do not upset arithmetic."""
        if day.weekday() not in self.days:
            return None
        last = day if self.closes > self.opens else day + timedelta(days=1)
        opens, closes = datetime.combine(day, self.opens, self.zone), datetime.combine(last, self.closes, self.zone)
        return opens.astimezone(UTC), closes.astimezone(UTC)

    def within_hours(self, start: datetime, end: datetime) -> bool:
        day = start.astimezone(self.zone).date()
        spans = filter(None, (self.hours(day - timedelta(days=1)), self.hours(day)))
        return any(opens <= start and end <= closes for opens, closes in spans)


def free_spans(day: date, events: Sequence[Busy], rules: Rules, minutes: int, not_before: datetime) -> list[Span]:
    """The stretches of a working day that hold a meeting of this length. Each starts on a quarter hour."""
    if not (hours := rules.hours(day)):
        return []
    buffer, length = timedelta(minutes=rules.buffer), timedelta(minutes=minutes)
    at, closes = max(hours[0], not_before.astimezone(UTC)), hours[1]
    gaps = []
    for event in in_order(events):
        gaps.append((at, min(closes, event.start.astimezone(UTC) - buffer)))
        at = max(at, event.end.astimezone(UTC) + buffer)
    rounded = ((_round_up(start, _QUARTER), end) for start, end in [*gaps, (at, closes)])
    return [(start, end) for start, end in rounded if start + length <= end]


def starts(spans: Sequence[Span], minutes: int) -> Iterator[datetime]:
    """Possible start times: the start of each span, then every half hour at which the meeting still fits."""
    for at, end in spans:
        while at + timedelta(minutes=minutes) <= end:
            yield at
            at = _round_up(at + timedelta(seconds=1), _HALF_HOUR)


def objection(start: datetime, end: datetime, events: Sequence[Busy], rules: Rules) -> str | None:
    """Why this time is not free, if it is not."""
    buffer = timedelta(minutes=rules.buffer)
    if overlapping := [event for event in events if event.overlaps(start, end)]:
        return "cannot be checked" if all(event.problem for event in overlapping) else "is taken"
    if any(event.overlaps(start.astimezone(UTC) - buffer, end.astimezone(UTC) + buffer) for event in events):
        return f"is less than {rules.buffer} minutes from another event"
    return None if rules.within_hours(start, end) else "is outside the owner's meeting hours"


def _round_up(at: datetime, seconds: int) -> datetime:
    return datetime.fromtimestamp(-(-at.timestamp() // seconds) * seconds, UTC)
