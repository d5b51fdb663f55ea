from datetime import UTC, datetime, time, timedelta
from zoneinfo import ZoneInfo

import pytest

from agent.follow_ups.clock import later, next_at, next_morning, next_week, quiet_until
from store.preferences import Preferences


def at(zone, text):
    return datetime.fromisoformat(text).replace(tzinfo=ZoneInfo(zone))


def utc(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


@pytest.mark.parametrize(
    ("zone", "after", "wanted", "expected"),
    [
        ("Europe/London", "2027-03-27 08:30", "08:30", "2027-03-28 07:30"),
        ("Europe/London", "2027-10-30 08:30", "08:30", "2027-10-31 08:30"),
        ("Australia/Sydney", "2027-04-03 09:00", "08:30", "2027-04-03 22:30"),
        ("America/New_York", "2027-03-13 12:00", "02:30", "2027-03-14 07:30"),  # skipped
        ("America/New_York", "2027-11-06 12:00", "01:30", "2027-11-07 05:30"),  # repeated
        ("Asia/Kathmandu", "2027-01-01 08:29", "08:30", "2027-01-01 02:45"),
    ],
)
def test_a_time_of_day_follows_the_clock(zone, after, wanted, expected):
    assert next_at(time.fromisoformat(wanted), at(zone, after)) == utc(expected)


@pytest.mark.parametrize("zone", ["America/New_York", "Europe/London", "Australia/Lord_Howe", "America/Santiago"])
@pytest.mark.parametrize("wanted", ["00:00", "01:30", "02:15", "08:30"])
def test_each_day_of_a_year_has_one_occurrence(zone, wanted):
    moment, days = at(zone, "2026-12-31 23:59"), []
    for _ in range(365):
        moment = next_at(time.fromisoformat(wanted), moment).astimezone(ZoneInfo(zone))
        days.append(moment.timetuple().tm_yday)
    assert days == list(range(1, 366))


@pytest.mark.parametrize(
    ("start", "end", "now", "expected"),
    [
        (19, 8, "2027-01-04 18:59", None),
        (19, 8, "2027-01-04 19:00", "2027-01-05 08:00"),
        (19, 8, "2027-01-05 07:59", "2027-01-05 08:00"),
        (19, 8, "2027-01-05 08:00", None),
        (12, 14, "2027-01-05 13:00", "2027-01-05 14:00"),
        (12, 14, "2027-01-05 23:00", None),
        (19, 8, "2027-03-27 23:00", "2027-03-28 07:00"),
    ],
)
def test_quiet_hours(start, end, now, expected):
    wishes = Preferences(quiet_from=time(start), quiet_to=time(end))
    assert quiet_until(wishes, at("Europe/London", now)) == (expected and utc(expected))


def test_tomorrow_and_next_week_are_working_days():
    usual, sunday_to_thursday = Preferences(), Preferences(work_days=(0, 1, 2, 3, 6))
    assert next_morning(usual, at("UTC", "2027-01-08 08:00")) == utc("2027-01-11 09:00")
    assert next_morning(usual, at("UTC", "2027-01-08 01:00")) == utc("2027-01-08 09:00")
    assert next_week(usual, at("UTC", "2027-01-04 08:00")) == utc("2027-01-11 09:00")
    assert next_week(sunday_to_thursday, at("UTC", "2027-01-05 12:00")) == utc("2027-01-10 09:00")


def test_hours_are_real_hours():
    assert later(at("Europe/London", "2027-03-28 00:00"), timedelta(hours=6)).hour == 7
