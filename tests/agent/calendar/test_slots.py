from datetime import UTC, date, datetime, time, timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agent.calendar.announcements import states_dropped_time
from agent.calendar.meeting import Meeting
from agent.calendar.mentions import names_length, names_time
from agent.calendar.slots import Rules, free_spans, objection, starts
from agent.connectors.calendar import Busy

BERLIN = ZoneInfo("Europe/Berlin")
NOW = datetime(2027, 3, 1, 8, tzinfo=BERLIN)
EVERY_DAY = tuple(range(7))


def on(day, hour, minute=0):
    return datetime(2027, 3, day, hour, minute, tzinfo=BERLIN)


def free(day, events, rules, minutes=30, not_before=NOW):
    spans = free_spans(date(2027, 3, day), events, rules, minutes, not_before)
    return [f"{start.astimezone(BERLIN):%H:%M}-{end.astimezone(BERLIN):%H:%M}" for start, end in spans]


def test_free_time_is_working_hours_less_events_and_buffers():
    rules = Rules(BERLIN, time(9), time(17), (0, 1, 2, 3, 4), buffer=10)
    events = [Busy(on(2, 10), on(2, 13)), Busy(on(2, 11), on(2, 12)), Busy(on(2, 13, 45), on(2, 15))]
    assert free(2, events, rules) == ["09:00-09:50", "15:15-17:00"]
    assert free(2, events, rules, minutes=60) == ["15:15-17:00"]
    assert free(2, events, rules, not_before=on(2, 16, 1)) == ["16:15-17:00"]
    assert free(6, [], rules) == []
    reasons = [objection(at, at + timedelta(minutes=30), events, rules) for at in (on(2, 11), on(2, 15), on(2, 17))]
    assert reasons == ["is taken", "is less than 10 minutes from another event", "is outside the owner's meeting hours"]


def test_a_night_shift_is_an_hour_short_when_the_clocks_change():
    rules = Rules(BERLIN, time(22), time(6), EVERY_DAY)
    assert free(27, [], rules, minutes=7 * 60) == ["22:00-06:00"]
    assert free(27, [], rules, minutes=8 * 60) == []


@settings(deadline=None, max_examples=60, database=None)
@given(
    st.lists(st.tuples(st.integers(0, 2880), st.integers(1, 300)), max_size=8),
    st.integers(5, 120),
    st.integers(0, 30),
    st.integers(0, 23),
    st.integers(0, 23),
)
def test_every_time_offered_would_be_accepted(spans, minutes, buffer, opens, closes):
    midnight = on(27, 0).astimezone(UTC)
    events = [Busy(midnight + timedelta(minutes=a), midnight + timedelta(minutes=a + b)) for a, b in spans]
    rules = Rules(BERLIN, time(opens), time(closes), EVERY_DAY, buffer=buffer)
    for at in starts(free_spans(date(2027, 3, 27), events, rules, minutes, NOW), minutes):
        assert objection(at, at + timedelta(minutes=minutes), events, rules) is None


@pytest.mark.parametrize(
    ("words", "named"),
    [
        ("make it 3pm", True),
        ("Tuesday at 3", True),
        ("tomorrow, 15:00.", True),
        ("2 March at 3 p.m.", True),
        ("March 2nd, 3:00", True),
        ("Dienstag um 15 Uhr", True),
        ("mardi à 15h00", True),
        ("2027-03-02T15:00", True),
        ("Wednesday at 3pm", False),
        ("Tuesday 9 March at 3pm", False),
        ("3am", False),
        ("15:30", False),
        ("find 15 minutes for the 3 of us", False),
        ("it costs 15.00", False),
    ],
)
def test_whether_words_name_a_time(words, named):
    assert names_time(words, on(2, 15), NOW) == named


def test_whether_words_name_a_length():
    assert all(map(names_length, ["half an hour", "45 min", "eine Stunde", "2-3pm", "from 14:00 to 15:30", "1h"]))
    assert not any(map(names_length, ["Can we meet on 2027-03-02 at 3pm?", "the 3 of us"]))


@pytest.mark.parametrize(
    ("body", "booked", "stale"),
    [
        ("See you on Tuesday at 10am.", on(2, 14), True),
        ("See you on Tuesday at 2pm.", on(2, 14), False),
        ("See you Tuesday, 9:30 to 10:00.", on(2, 9, 30), False),
        ("See you on Tuesday at 10:00.", on(3, 10), True),
        ("Let us meet on Tuesday.", on(3, 10), True),
        ("See you on Wednesday at 10:00. I will send the slides on Tuesday.", on(3, 10), False),
        ("See you on Tuesday 2 March at 10:00.", on(9, 10), True),
        ("See you on Tuesday 9 March at 10:00.", on(9, 10), False),
        ("Bis Dienstag, 2. März, um 10 Uhr.", None, True),
        ("10:00 suits me.", None, True),
        ("Would Thursday at 10:00 suit you?", None, False),
    ],
)
def test_whether_a_reply_states_the_time_that_was_dropped(body, booked, stale):
    meetings = [Meeting(title="Plan", start=booked, attendees=[])] if booked else []
    assert states_dropped_time(body, on(2, 10), meetings, NOW) == stale
