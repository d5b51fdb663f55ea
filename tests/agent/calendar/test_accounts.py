import asyncio
import ssl
import uuid
from contextlib import asynccontextmanager
from dataclasses import replace
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
import trustme
from aiohttp import web

from agent.connectors.caldav.calendar import CalDavCalendar
from agent.connectors.caldav.session import DavSession
from agent.connectors.calendar import Invitation
from agent.connectors.calendars import check_calendar
from agent.connectors.errors import ConnectorError, OutcomeUnknown, ReconnectNeeded, Refused, RetryLater
from agent.connectors.local.ics import IcsCalendar
from agent.connectors.server import system_tls
from agent.mail.message import Address
from tests.support.calendars import DavProxy, event, ics, radicale
from tests.support.mail_servers import PASSWORD

ROBIN = "robin@acme.example"
MONDAY = datetime(2027, 3, 1, tzinfo=ZoneInfo("Pacific/Auckland"))
DAY = (MONDAY, MONDAY + timedelta(days=1))
WEEKLY = event("DTSTART;TZID=Pacific/Auckland:20260105T090000", "DURATION:PT1H", "RRULE:FREQ=WEEKLY", "SUMMARY:Sync")
INVITATION = Invitation(
    uid=uuid.uuid4().hex,
    title="Plan; part 2, Zürich",
    start=MONDAY.replace(hour=14),
    end=MONDAY.replace(hour=15),
    organizer=Address(name='Robin "R" Hale', address=ROBIN),
    attendees=["ben@partner.example"],
    description="One\nEND:VEVENT\nATTENDEE:mailto:eve@other.example",
)


@pytest.fixture(scope="module")
def server():
    with radicale() as running:
        yield running


@pytest.fixture
def account(server):
    return server.account().make()


@pytest.fixture
async def proxy(server):
    async with DavProxy(server.port).running() as running:
        yield running


@asynccontextmanager
async def caldav(url, tls=None):
    calendar = CalDavCalendar(DavSession(url, ROBIN, PASSWORD, tls or system_tls()), [ROBIN])
    yield calendar
    await calendar.close()


async def titles(calendar):
    return [each.title for each in await calendar.events(*DAY)]


@pytest.mark.parametrize("kind", ["caldav", "ics"])
async def test_an_event_is_created_once_and_can_be_removed(kind, account, tmp_path):
    account.add(WEEKLY)
    (path := tmp_path / "robin.ics").write_bytes(ics(WEEKLY))
    async with caldav(account.url(f"{account.user}/team/")) as remote:
        calendar = remote if kind == "caldav" else IcsCalendar(path, [ROBIN])
        assert not await calendar.exists(INVITATION.uid)
        answers = await asyncio.gather(*(calendar.create(INVITATION) for _ in range(3)))
        await calendar.create(replace(INVITATION, title="Changed"))
        assert [answer.server_invites for answer in answers] == [False] * 3
        assert await calendar.exists(INVITATION.uid)
        sync, made = await calendar.events(*DAY)
        assert sync.start == MONDAY.replace(hour=9)
        assert (made.start, made.title, made.uid) == (INVITATION.start, INVITATION.title, INVITATION.uid)
        for _ in range(2):
            await calendar.remove(INVITATION.uid)
        assert await titles(calendar) == ["Sync"]
    assert path.read_bytes() == ics(WEEKLY)


async def test_an_accounts_url_finds_all_its_calendars(server):
    account = server.account().make("a-tasks", holds="VTODO").make("home").make("team")
    account.add(WEEKLY)
    account.add(event("DTSTART;VALUE=DATE:20270301", "SUMMARY:Holiday"), name="home")
    account.add(
        event(
            "DTSTART;VALUE=DATE:20270301", "ORGANIZER:mailto:b@b.example", f"ATTENDEE;PARTSTAT=DECLINED:mailto:{ROBIN}"
        )
    )
    for path in ("", account.user, f"{account.user}/"):
        async with caldav(account.url(path)) as calendar:
            assert await titles(calendar) == ["Holiday", "Sync"]
            await calendar.create(replace(INVITATION, start=MONDAY - timedelta(2), end=MONDAY - timedelta(1)))
    [made] = [each for each in account.events("home") if each["UID"] == INVITATION.uid]
    assert made["ATTENDEE"] == "mailto:ben@partner.example"


async def test_the_servers_default_calendar_is_used_behind_a_digest_login(account, proxy):
    account.make("home")
    inbox = (
        f"<response><href>/{account.user}/inbox/</href><propstat><status>HTTP/1.1 200 OK</status><prop>"
        f"<schedule-default-calendar-URL xmlns='urn:ietf:params:xml:ns:caldav'><href xmlns='DAV:'>/{account.user}/team/"
        "</href></schedule-default-calendar-URL></prop></propstat></response></multistatus>"
    )
    proxy.wants_digest, proxy.rewrite = True, lambda body: body.replace(b"</multistatus>", inbox.encode())
    async with caldav(account.url(port=proxy.port)) as calendar:
        await calendar.create(INVITATION)
    assert (len(account.events("team")), len(account.events("home"))) == (1, 0)


async def test_a_server_invites_only_for_an_organizer_it_knows(account, proxy):
    async with caldav(account.url(port=proxy.port)) as calendar:
        proxy.invites_for = "someone.else@acme.example"
        assert not (await calendar.create(INVITATION)).server_invites
        assert proxy.invited == []
        proxy.invites_for = ROBIN
        assert (await calendar.create(replace(INVITATION, uid=uuid.uuid4().hex))).server_invites
        assert len(proxy.invited) == 1


async def test_trouble_is_never_an_empty_calendar(account, proxy):
    account.add(WEEKLY)
    async with caldav(account.url(port=proxy.port)) as calendar:
        await calendar.check()
        proxy.rewrite = lambda body: body.replace(b"END:VEVENT", b"")
        [unknown] = await calendar.events(*DAY)
        assert unknown.problem and (unknown.start, unknown.end) == DAY
        proxy.rewrite = lambda body: b"<html>Sign in</html>"
        with pytest.raises(Refused, match="no CalDAV calendar"):
            await calendar.events(*DAY)
    proxy.rewrite, proxy.faults = lambda body: body, ["fatal"]
    async with caldav(account.url(port=proxy.port)) as calendar:
        with pytest.raises(OutcomeUnknown):
            await calendar.create(INVITATION)
        with pytest.raises(RetryLater, match="503"):
            await calendar.events(*DAY)


async def test_checking_a_login_names_what_is_wrong(server, account, proxy, tmp_path):
    (tmp_path / "notes.ics").write_text("Buy milk")
    proxy.redirects_to = f"http://127.0.0.1:{server.port}/"
    await check_calendar(ROBIN, {"caldav": account.url()}, {"password": "for mail", "caldav_password": PASSWORD})
    with pytest.raises(ReconnectNeeded, match=f"refused the CalDAV login of {account.user}"):
        await check_calendar(ROBIN, {"caldav": account.url()}, {"password": "wrong"})
    for config, words in [
        ({"caldav": account.url(f"{account.user}/missing/")}, "no CalDAV calendar at"),
        ({"caldav": server.account().url()}, "has no calendar"),
        ({"caldav": account.url(port=proxy.port)}, "points to http://127.0.0.1"),
        ({"ics": str(tmp_path / "missing.ics")}, "No such file"),
        ({"ics": str(tmp_path / "notes.ics")}, "not an iCalendar file"),
    ]:
        with pytest.raises(ConnectorError, match=words):
            await check_calendar(ROBIN, config, {"password": PASSWORD})


@pytest.mark.parametrize(
    ("url", "words"),
    [
        ("http://dav.example/", "must start with https"),
        ("https://robin:pw@dav.example/", "Leave the password out"),
        ("dav.example", "not a CalDAV URL"),
        ("https://dav.example:port/", "host or port"),
    ],
)
def test_a_bad_url_is_refused_before_any_request(url, words):
    with pytest.raises(Refused, match=words):
        DavSession(url, ROBIN, PASSWORD, system_tls())


async def test_the_certificate_is_verified(account, proxy):
    authority, ours, trusting = (
        trustme.CA(),
        ssl.create_default_context(ssl.Purpose.CLIENT_AUTH),
        ssl.create_default_context(),
    )
    authority.issue_cert("127.0.0.1").configure_cert(ours)
    authority.configure_trust(trusting)
    await (runner := web.AppRunner(proxy.app)).setup()
    await web.TCPSite(runner, "127.0.0.1", 0, ssl_context=ours).start()
    url = account.url(port=runner.addresses[0][1]).replace("http:", "https:")
    async with caldav(url, trusting) as trusted, caldav(url) as untrusted:
        await trusted.check()
        with pytest.raises(RetryLater, match="CERTIFICATE_VERIFY_FAILED"):
            await untrusted.check()
    await runner.cleanup()
