"""Times on a person's own clock. Moments go in with the person's zone, and come out in UTC."""

from collections.abc import Collection
from datetime import UTC, datetime, time, timedelta

from store.preferences import Preferences

_EVERY_DAY = range(7)


def next_at(at: time, after: datetime, days: Collection[int] = _EVERY_DAY) -> datetime:
    """The next time that the clock shows `at`. When the clocks change, a repeated time counts only the first time,
    and a skipped one comes later by the size of the jump."""
    dates = (after.date() + timedelta(days=ahead) for ahead in range(9))
    moments = (datetime.combine(day, at, after.tzinfo).astimezone(UTC) for day in dates if day.weekday() in days)
    return next(moment for moment in moments if moment > after)


def later(now: datetime, wait: timedelta) -> datetime:
    """Adds real elapsed time to `now`, keeping its zone. Plain addition would be wrong across a clock change."""
    return (now.astimezone(UTC) + wait).astimezone(now.tzinfo)


def paused_until(preferences: Preferences, now: datetime) -> datetime | None:
    return preferences.paused_until if preferences.paused_until and preferences.paused_until > now else None


def quiet_until(preferences: Preferences, now: datetime) -> datetime | None:
    """When the quiet hours end, if they are on now."""
    if preferences.quiet_from is None or preferences.quiet_to is None:
        return None
    end = next_at(preferences.quiet_to, now)
    return end if end <= next_at(preferences.quiet_from, now) else None


def next_morning(preferences: Preferences, now: datetime) -> datetime:
    """The start of work on the next working day. In the small hours, that is today."""
    night_is_over = now.time() >= min(preferences.work_from, time(5))
    after = datetime.combine(now.date(), time.max, now.tzinfo) if night_is_over else now
    return next_at(preferences.work_from, after, preferences.work_days or _EVERY_DAY)


def next_week(preferences: Preferences, now: datetime) -> datetime:
    """The start of work on the first day of the next working week. With no days off, that is Monday."""
    days = preferences.work_days
    firsts = [day for day in days if (day - 1) % 7 not in days][:1] or [0]
    return next_at(preferences.work_from, datetime.combine(now.date(), time.max, now.tzinfo), firsts)
