from datetime import date, datetime
from zoneinfo import ZoneInfo

import pytest

from agent.calendar.busy import UnreadableCalendar, busy_time
from agent.calendar.day import read_day
from tests.support.calendars import event, ics

BERLIN = "TZID=Europe/Berlin"


def day_of(raw, day, zone="Europe/Berlin"):
    return read_day(raw, date.fromisoformat(day), ZoneInfo(zone))


def busy(raw, day, zone="Europe/Berlin"):
    found = day_of(raw, day, zone).as_json()
    assert found["unknown"] == []
    return " ".join(f"{start[11:16]}-{end[11:16]}" for start, end in found["busy"])


def at(start, end, *more, zone=BERLIN, uid=None):
    return event(f"DTSTART;{zone}:{start}00", f"DTEND;{zone}:{end}00", *more, uid=uid)


def daily(*more):
    return at("20270301T1000", "20270301T1100", "RRULE:FREQ=DAILY", *more, uid="series")


def custom_zone(name, winter, summer):
    return (
        f"BEGIN:VTIMEZONE\r\nTZID:{name}\r\nBEGIN:STANDARD\r\nDTSTART:16010101T030000\r\nTZOFFSETFROM:{summer}\r\n"
        f"TZOFFSETTO:{winter}\r\nRRULE:FREQ=YEARLY;BYDAY=-1SU;BYMONTH=10\r\nEND:STANDARD\r\nBEGIN:DAYLIGHT\r\n"
        f"DTSTART:16010101T020000\r\nTZOFFSETFROM:{winter}\r\nTZOFFSETTO:{summer}\r\n"
        "RRULE:FREQ=YEARLY;BYDAY=-1SU;BYMONTH=3\r\nEND:DAYLIGHT\r\nEND:VTIMEZONE"
    )


@pytest.mark.parametrize(
    ("zone", "day", "seen_in_utc"),
    [
        ("America/Chicago", "2027-03-08", "18:00-19:00"),
        ("America/Chicago", "2027-03-15", "17:00-18:00"),
        ("Australia/Sydney", "2027-03-29", "01:00-02:00"),
        ("Australia/Sydney", "2027-04-05", "02:00-03:00"),
        ("Australia/Lord_Howe", "2027-04-05", "01:30-02:30"),
        ("America/Santiago", "2027-04-05", "16:00-17:00"),
        ("AUS Eastern Standard Time", "2027-03-29", "01:00-02:00"),
        ("Pacific Standard Time", "2027-07-05", "19:00-20:00"),
        ("/example.org/20050126_1/America/Chicago", "2027-03-15", "17:00-18:00"),
    ],
)
@pytest.mark.filterwarnings("ignore:Timezone")
def test_a_series_keeps_its_own_clock(zone, day, seen_in_utc):
    weekly = at("20270104T1200", "20270104T1300", "RRULE:FREQ=WEEKLY", zone=f"TZID={zone}")
    assert busy(ics(weekly), day, "UTC") == seen_in_utc


@pytest.mark.parametrize(
    ("name", "nine_in_july"),
    [
        ("(UTC+01:00) Amsterdam, Berlin, Bern, Rome", "07:00-08:00"),
        ("(GMT-05:00) Eastern Time (US & Canada)", "13:00-14:00"),
        ("(UTC) Dublin, Edinburgh, Lisbon, London", "08:00-09:00"),
        ("(UTC+05:30) Chennai, Kolkata, Mumbai", "03:30-04:30"),
        ("tzone://Microsoft/Utc", "09:00-10:00"),
        ("america/new_york", "13:00-14:00"),
        ("(UTC+02:00) Berlin", None),
    ],
)
def test_a_zone_that_the_file_does_not_define_is_known_by_its_label_or_not_at_all(name, nine_in_july):
    raw = ics(at("20270701T0900", "20270701T1000", zone=f'TZID="{name}"'))
    assert (busy(raw, "2027-07-01", "UTC") if day_of(raw, "2027-07-01").is_known else None) == nine_in_july


def test_two_files_may_mean_different_zones_by_one_name():
    weekly = at("20270104T1200", "20270104T1300", "RRULE:FREQ=WEEKLY", zone='TZID="Customized Time Zone"')
    east = ics(custom_zone("Customized Time Zone", "+0300", "+0400"), weekly)
    west = ics(weekly, custom_zone("Customized Time Zone", "-0300", "-0200"))
    assert [busy(east, "2027-01-11", "UTC"), busy(east, "2027-07-05", "UTC")] == ["09:00-10:00", "08:00-09:00"]
    assert busy(west, "2027-01-11", "UTC") == "15:00-16:00"
    assert not day_of(ics(weekly), "2027-01-11").is_known


def test_a_time_with_no_zone_is_the_calendars_or_else_the_readers():
    floating = event("DTSTART:20270301T090000", "DTEND:20270301T100000")
    assert busy(ics(floating), "2027-03-01", "Asia/Tokyo") == "09:00-10:00"
    assert busy(ics("X-WR-TIMEZONE:Europe/London", floating), "2027-03-01", "Asia/Tokyo") == "18:00-19:00"


@pytest.mark.parametrize("end", [["DTEND;VALUE=DATE:20270329"], ["DTEND;VALUE=DATE:20270328"], ["DURATION:P1D"], []])
def test_an_all_day_event_runs_between_local_midnights(end):
    raw = ics(event("DTSTART;VALUE=DATE:20270328", *end))
    assert day_of(raw, "2027-03-28").as_json()["busy"] == [["2027-03-28T00:00:00+01:00", "2027-03-29T00:00:00+02:00"]]
    for zone in ("Pacific/Kiritimati", "Pacific/Pago_Pago"):
        assert [busy(raw, f"2027-03-{day}", zone) for day in (27, 28, 29)] == ["", "00:00-00:00", ""]


def test_a_day_with_no_midnight_starts_at_one():
    assert busy(ics(event("DTSTART;VALUE=DATE:20270905")), "2027-09-05", "America/Santiago") == "01:00-00:00"


def test_a_long_event_is_cut_at_each_midnight():
    trip = ics(at("20270301T1800", "20270311T0900"))
    assert [busy(trip, f"2027-03-{day:02}") for day in (1, 6, 11, 12)] == [
        "18:00-00:00",
        "00:00-00:00",
        "00:00-09:00",
        "",
    ]
    yearly = ics(event("DTSTART;VALUE=DATE:20200801", "DTEND;VALUE=DATE:20200815", "RRULE:FREQ=YEARLY"))
    assert [busy(yearly, f"2027-08-{day}") for day in (14, 15)] == ["00:00-00:00", ""]


@pytest.mark.parametrize(
    ("length", "ends"),
    [
        ("DURATION:PT8H", "07:00"),
        ("DURATION:PT24H", "23:00"),
        ("DURATION:P1D", "22:00"),
        ("DURATION:P1DT30M", "22:30"),
        (f"DTEND;{BERLIN}:20270328T060000", "06:00"),
        ("DTEND;TZID=Asia/Tokyo:20270328T170000", "10:00"),
    ],
)
def test_hours_are_exact_and_days_are_by_the_clock_when_clocks_change(length, ends):
    assert busy(ics(event(f"DTSTART;{BERLIN}:20270327T220000", length)), "2027-03-28") == f"00:00-{ends}"


@pytest.mark.parametrize(
    "gone",
    [f"EXDATE;{BERLIN}:20270302T100000,20270303T100000", "EXDATE:20270303T090000Z", "EXDATE;VALUE=DATE:20270303"],
)
def test_a_deleted_occurrence_is_free(gone):
    assert [busy(ics(daily(gone)), f"2027-03-0{day}") for day in (3, 4)] == ["", "10:00-11:00"]


def test_occurrences_can_be_moved_cancelled_and_added():
    raw = ics(
        at("20270420T1500", "20270420T1530", "RECURRENCE-ID:20270302T090000Z", uid="series"),
        daily(f"RDATE;VALUE=PERIOD;{BERLIN}:20270305T170000/PT15M"),
        at(
            "20270303T1000",
            "20270303T1100",
            f"RECURRENCE-ID;{BERLIN}:20270303T100000",
            "STATUS:CANCELLED",
            uid="series",
        ),
        event(f"RECURRENCE-ID;{BERLIN}:20270304T100000", "STATUS:cancelled", uid="series"),
        at(
            "20270501T1200",
            "20270501T1230",
            f"RECURRENCE-ID;RANGE=THISANDFUTURE;{BERLIN}:20270501T100000",
            uid="series",
        ),
    )
    assert [busy(raw, f"2027-03-0{day}") for day in (2, 3, 4, 5)] == ["", "", "", "10:00-11:00 17:00-17:15"]
    assert busy(raw, "2027-04-20") == "10:00-11:00 15:00-15:30"
    assert busy(raw, "2027-05-09") == "12:00-12:30"


def test_a_cancelled_series_takes_its_moved_occurrences_with_it():
    moved = at("20270302T1500", "20270302T1600", f"RECURRENCE-ID;{BERLIN}:20270302T100000", uid="series")
    assert busy(ics(daily("STATUS:CANCELLED"), moved), "2027-03-02") == ""
    assert busy(ics(moved), "2027-03-02") == "15:00-16:00"


@pytest.mark.parametrize("until", ["20270305", "20270305T100000", "20270305T090000Z"])
def test_the_last_occurrence_counts(until):
    raw = ics(at("20270301T1000", "20270301T1100", f"RRULE:FREQ=DAILY;UNTIL={until}"))
    assert [busy(raw, f"2027-03-0{day}") for day in (5, 6)] == ["10:00-11:00", ""]


@pytest.mark.parametrize(
    ("line", "takes_time"),
    [
        ("TRANSP:transparent", False),
        ("X-MICROSOFT-CDO-BUSYSTATUS:FREE", False),
        ("STATUS:CANCELLED", False),
        ("ATTENDEE;PARTSTAT=DECLINED:MAILTO:Robin@acme.example", False),
        ("ATTENDEE;PARTSTAT=DECLINED:mailto:ben@partner.example", True),
        ("ATTENDEE;PARTSTAT=NEEDS-ACTION:mailto:robin@acme.example", True),
        ("STATUS:TENTATIVE", True),
        ("CREATED:yesterday", True),
    ],
)
def test_what_takes_time(line, takes_time):
    start, end = (datetime(2027, 3, day, tzinfo=ZoneInfo("UTC")) for day in (2, 3))
    found = busy_time(ics(daily(line)), start, end, ["robin@acme.example"])
    assert [(each.start.hour, each.problem) for each in found] == ([(9, "")] if takes_time else [])


@pytest.mark.parametrize(
    ("lines", "known_a_month_on"),
    [
        (["DTSTART;TZID=Atlantis:20270301T100000", "DURATION:PT1H"], True),
        (["DTSTART:20270301T100000Z", "DTEND:soon"], False),
        (["DTSTART:20270301T100000Z", "DURATION:long"], False),
        (["DTSTART;TZID=Atlantis:20270201T100000", "RRULE:FREQ=DAILY;UNTIL=20270310"], True),
        (["DTSTART:soon"], False),
        (["SUMMARY:No start"], False),
        (["DTSTART:20270201T100000Z", "DURATION:PT1H", "RRULE:FREQ=SOMETIMES"], False),
        (["DTSTART:20270201T100000Z", "DURATION:PT1H", "RRULE:FREQ=SECONDLY"], False),
        (["DTSTART:20270201T100000Z", "DURATION:PT1H", "RRULE:FREQ=DAILY;INTERVAL=0"], False),
        (["DTSTART:20270201T100000Z", "DURATION:PT1H", "RRULE:FREQ=DAILY", "EXDATE:never"], False),
    ],
)
def test_a_broken_event_is_unknown_and_hides_no_other(lines, known_a_month_on):
    raw = ics(event(*lines), daily("SUMMARY:Stand-up"))
    day = day_of(raw, "2027-03-01")
    assert day.as_json()["unknown"] == [["2027-03-01T00:00:00+01:00", "2027-03-02T00:00:00+01:00"]]
    assert "Unknown" in day.as_text() and "10:00–11:00  Stand-up" in day.as_text()
    assert day_of(raw, "2027-04-01").is_known == known_a_month_on


@pytest.mark.parametrize("raw", [b"", b"<html>Sign in</html>", ics(daily())[:-30], ics(daily())[:-15]])
def test_a_broken_file_is_not_an_empty_calendar(raw):
    with pytest.raises(UnreadableCalendar):
        day_of(raw, "2027-03-01")


def test_files_as_programs_write_them():
    one = ics(daily("SUMMARY:Café"))
    for raw in (
        b"\xef\xbb\xbf" + one,
        one.replace(b"\r\n", b"\n"),
        one.decode().encode("utf-16"),
        one.replace(b"\xc3\xa9", b"\xc3\r\n \xa9"),
        ics() + one,
    ):
        assert day_of(raw, "2027-03-01").as_text() == "Monday 1 March 2027 (Europe/Berlin)\n  10:00–11:00  Café"
    assert "Secret" not in day_of(ics(daily("SUMMARY:Secret", "CLASS:PRIVATE")), "2027-03-01").as_text()
    published = "BEGIN:VFREEBUSY\r\nFREEBUSY:20270301T090000Z/PT1H,20270301T130000Z/20270301T133000Z\r\nEND:VFREEBUSY"
    assert busy(ics(published), "2027-03-01") == "10:00-11:00 14:00-14:30"


@pytest.mark.parametrize(
    "bend",
    [
        lambda raw: raw.replace(b"\r\n", b" \t\r\n"),
        lambda raw: raw.replace(b"\r\n", b"\r"),
        lambda raw: raw.replace(b"\r\n", b"\r\n\r\n"),
        lambda raw: raw.replace(b"\r\n", b"\r\n  "),
        lambda raw: raw.replace(b":VEVENT", b": vevent").replace(b"DTSTART", b"dtstart"),
        lambda raw: raw.replace(b"FREQ=DAILY", b"FREQ=WEEKLY; BYDAY=MO, tu;"),
        lambda raw: raw.replace(b"RRULE", b"EXDATE:20270308T090000Z, 20270309T090000Z\r\nRRULE"),
        lambda raw: raw.replace(b"DTSTART", b"LOCATION:Shed\nBack door; ring\n\nEnd: 5 pm\nDuration: an hour\nDTSTART"),
        lambda raw: raw.replace(b"DTSTART", b"DESCRIPTION:Notes\nStatus: cancelled\nTo do: weed\nDTSTART"),
    ],
)
def test_lines_that_bend_the_standard_still_read_as_busy(bend):
    assert busy(bend(ics(daily())), "2027-03-02") == "10:00-11:00"


def test_a_broken_rule_is_not_taken_for_more_of_a_description():
    assert not day_of(ics(at("20270301T1000", "20270301T1100", "SUMMARY:A", "RRULE FREQ=DAILY")), "2027-03-02").is_known


@pytest.mark.parametrize(
    "start", ["TZID=Atlantis:20270301", "TZID=Asia/Tokyo:20270301", "TZID=Atlantis;VALUE=DATE:20270301T000000"]
)
def test_a_date_needs_no_zone(start):
    assert busy(ics(event(f"DTSTART;{start}")), "2027-03-01") == "00:00-00:00"
