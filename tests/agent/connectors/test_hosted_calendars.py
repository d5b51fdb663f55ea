"""The calendars that come with Gmail and Microsoft mailboxes."""

from datetime import date, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from agent.connectors.calendar import Invitation
from agent.connectors.errors import OutcomeUnknown, ReconnectNeeded
from agent.connectors.providers import open_account
from agent.mail.message import Address

pytestmark = pytest.mark.parametrize("box", ["gmail", "microsoft", "microsoft-shared"], indirect=True)


def at(day, hour=0):
    return datetime(2027, 3, day, hour, tzinfo=ZoneInfo("America/Los_Angeles"))


INVITATION = Invitation("0123456789abcdef" * 2, "Plan", at(15, 9), at(15, 10), Address(), ["ben@partner.example"])


async def test_busy_time_leaves_out_what_is_free_declined_or_cancelled(box):
    add, calendar = box.server.add_event, box.account.calendar()
    for trait in ("free", "declined", "cancelled"):
        add(trait, at(14, 9), at(14, 10), **{trait: True})
    add("Doctor", at(14, 15), at(14, 16), private=True)
    add("Night train", at(13, 22), at(14, 6))
    add("Ends at the start", at(13, 20), at(14))
    add("Holiday", date(2027, 3, 14), date(2027, 3, 15))
    add("Next day's holiday", date(2027, 3, 15), date(2027, 3, 16))

    await calendar.check()
    busy = await calendar.events(at(14), at(15))

    # The clocks go forward on this day, and the holiday still runs from midnight to midnight.
    assert [(each.title, each.start, each.end) for each in busy] == [
        ("Night train", at(13, 22), at(14, 6)),
        ("Holiday", at(14), at(15)),
        ("", at(14, 15), at(14, 16)),
    ]
    assert [each.title for each in await calendar.events(at(14, 20), at(14, 21))] == ["Holiday"]


async def test_a_meeting_is_made_once_even_when_the_answer_is_lost(box):
    calendar = box.account.calendar()
    assert not await calendar.exists(INVITATION.uid)
    box.server.fail("POST .*/events", "lost")
    with pytest.raises(OutcomeUnknown):
        await calendar.create(INVITATION)

    assert (await calendar.create(INVITATION)).server_invites
    assert box.server.invited == ["ben@partner.example"]
    [busy] = await calendar.events(at(15), at(16))
    assert (busy.uid, busy.start, busy.end) == (INVITATION.uid, at(15, 9), at(15, 10))

    for _ in range(2):
        await calendar.remove(INVITATION.uid)
    assert not await calendar.exists(INVITATION.uid)
    assert await calendar.events(at(15), at(16)) == []


async def test_what_cannot_be_read_is_never_taken_for_free_time(box):
    if box.server.provider == "gmail":
        mail_only = box.server.signed_in(box.server.every_scope.split()[0])
        with pytest.raises(ReconnectNeeded, match="tick every box"):
            await open_account("gmail", box.address, {}, mail_only, box.access).calendar().events(at(1), at(2))
        return
    windows, custom = (box.server.add_event("", at(day, 9), at(day, 10)) for day in (10, 20))
    for edge in ("start", "end"):
        windows[edge]["timeZone"], custom[edge]["timeZone"] = "Pacific Standard Time", "Customized Time Zone"
    known, unknown = await box.account.calendar().events(at(1), at(28))
    assert (known.start, known.problem) == (at(10, 17), "")
    assert unknown.problem and unknown.end - unknown.start > timedelta(days=1)
