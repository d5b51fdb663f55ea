"""A mailbox is connected from Slack or a terminal, loses its sign-in, and is disconnected."""

import asyncio
import html
import logging
import re
from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial
from zoneinfo import ZoneInfo

import aiohttp
import pytest

from agent.connectors.account import Query
from agent.connectors.errors import ReconnectNeeded
from agent.connectors.hosted.tokens import StoredLogin
from agent.mail.addresses import AddressList
from bot.cli.sign_in import sign_in
from bot.mail.excluded_senders import screened
from bot.mailboxes.connect import update_mailbox
from bot.server import build_http, serving
from bot.setup.settings import SetupError
from store import mailboxes
from tests.support.google_server import GoogleServer
from tests.support.mail_servers import PASSWORD, ImapBox
from tests.support.mails import mail
from tests.support.microsoft_server import MicrosoftServer
from tests.support.model import DRAFT, calls, text_of
from tests.support.providers import id_of
from tests.support.screen import controls
from tests.support.world import eventually

BEN = "ben@partner.example"
PASTE = "Paste that page's address"
both = pytest.mark.parametrize("provider", [GoogleServer, MicrosoftServer], ids=["gmail", "microsoft"], indirect=True)
gmail = pytest.mark.parametrize("provider", [GoogleServer], ids=["gmail"], indirect=True)
microsoft = pytest.mark.parametrize("provider", [MicrosoftServer], ids=["microsoft"], indirect=True)


@pytest.fixture
async def provider(request, unstarted_world):
    async with request.param().running() as server:
        unstarted_world.environment |= server.environment
        (await unstarted_world.start()).accounts.access.clock = server.clock
        yield server
        await unstarted_world.stop()


@pytest.fixture
def world(unstarted_world):
    return unstarted_world


@pytest.fixture
def robin(world):
    return world.person("Robin Hale")


def link_on(shown):
    return next(element["url"] for _, _, element, _ in controls(shown.blocks) if "url" in element)


async def starts(person, way, address=None):
    await person.runs("/inbox connect")
    fields = {"Mail address": address or person.address} | ({"Where is it?": way} if way else {})
    return await person.submits(fields)


async def signs_in(person, provider, **choices):
    """Follow the open form's link, and paste where it ends. Returns what the bot then says."""
    assert await person.submits({PASTE: provider.sign_in(link_on(person.modal), **choices)}) == {}
    person.member.cancel()
    return about_connecting(person)


def about_connecting(person):
    return [each for each in person.sees() if re.search("is connected|not connect|enter the code", each.text)][-1]


async def connects(person, provider):
    await starts(person, provider.provider)
    assert "is connected" in (await signs_in(person, provider)).text
    return await stored(person.world)


async def stored(world):
    return next(iter(await mailboxes.connected(world.db, world.services.team_id)), None)


async def sees(person, words):
    return await eventually(lambda: next((each for each in person.sees() if words in each.text), None))


async def everything_stored(world):
    tables = await world.db.fetch("SELECT tablename FROM pg_tables WHERE schemaname = 'public'")
    rows = [row for (table,) in tables for row in await world.db.fetch(f'SELECT * FROM "{table}"')]
    return repr([tuple(row) for row in rows])


@both
async def test_from_connecting_to_a_sent_reply(robin, world, provider):
    provider.deliver(mail(subject="From before"))
    mailbox = await connects(robin, provider)
    assert (mailbox.owner, mailbox.name) == (robin.id, "Robin Hale")

    original = provider.deliver(mail())
    card = await sees(robin, DRAFT)
    assert re.search(r"<https://(mail\.google|outlook\.office)\.com/\S+\|Open in (Gmail|Outlook)>", card.text)
    provider.fail(provider.send_request, "lost")
    await robin.clicks(card, "Approve")

    [sent] = provider.sent
    assert (sent.sender, sent.to, sent.body) == (robin.address, ["ben@partner.example"], DRAFT)
    assert provider.with_id(id_of(sent.raw)).thread == original.thread
    assert "*Sent*" in card.text
    assert provider.drafts == []
    assert await world.db.fetchval("SELECT external_id FROM effects") == id_of(sent.raw)
    assert not any("From before" in each.text for each in robin.sees())
    kept = await everything_stored(world)
    assert not any(token in kept for token in (*provider.refresh_tokens, *provider.access_tokens))


@both
async def test_a_meeting_is_booked_in_the_calendar_that_comes_with_the_sign_in(robin, world, provider):
    # The calendar must still be found behind the screen that keeps excluded senders out.
    world.services.accounts.wrap = partial(screened, AddressList("clinic.example"))
    await connects(robin, provider)
    today = datetime.now(ZoneInfo("Europe/London")).replace(hour=9, minute=0, second=0, microsecond=0)
    nine, hour = today + timedelta(days=8 - today.weekday()), timedelta(hours=1)
    provider.add_event("Dentist", nine, nine + hour)
    world.model.will(
        "tools",
        calls("check_calendar_availability", first_day=str(nine.date()), last_day=str(nine.date())),
        calls("schedule_meeting", title="Lunch", start=(nine + 3 * hour).isoformat(), attendees=[BEN]),
    )
    provider.deliver(mail("Could we meet next week?"))
    card = await sees(robin, "Lunch")
    assert ": 10:00–" in text_of(world.model.asked("tools")[1]) and provider.invited == []

    provider.fail("POST .*/events", "lost")
    await robin.clicks(card, "Approve")
    assert "Scheduled" in card.text
    assert (provider.invited, len(provider.events), provider.sent) == ([BEN], 2, [])


@both
async def test_a_revoked_sign_in_offers_reconnect_and_then_catches_up(robin, world, provider):
    await connects(robin, provider)
    provider.revoke()
    notice = await sees(robin, "I cannot log in")
    provider.deliver(mail(subject="Came meanwhile"))

    stranger = world.person("Sam Ito")
    assert "Only its owner" in (await stranger.clicks(notice, "Reconnect")).text
    await robin.clicks(notice, "Reconnect")
    assert "connected again" in (await signs_in(robin, provider)).text

    await sees(robin, "Came meanwhile")
    await eventually(lambda: "working again" in notice.text)


@gmail
async def test_gmails_aliases_and_signature_are_picked_up(robin, world, provider):
    provider.send_as[0]["signature"] = "<div>Robin Hale</div><div><b>Acme</b> &amp; Co</div>"
    provider.send_as += [
        {"sendAsEmail": "sales@acme.example", "verificationStatus": "accepted"},
        {"sendAsEmail": "ceo@acme.example", "verificationStatus": "pending"},
    ]
    assert (await connects(robin, provider)).aliases == ["sales@acme.example"]
    provider.deliver(mail(to="sales@acme.example"))
    await robin.clicks(card := await sees(robin, DRAFT), "Approve")
    assert "*Sent*" in card.text
    assert provider.sent[0].sender == "sales@acme.example"
    assert provider.sent[0].body.endswith("Robin Hale\nAcme & Co")


@gmail
async def test_a_sign_in_works_once_for_the_person_who_began_it(robin, world, provider):
    sam = world.person("Sam Ito")
    await starts(sam, "gmail")
    await starts(robin, "gmail")
    ended_on = provider.sign_in(link_on(robin.modal))
    assert "not yours" in (await sam.submits({PASTE: ended_on}))[PASTE]
    for wrong in ("hello", link_on(robin.modal), "http://[", ended_on.replace("state=", "state=x")):
        assert PASTE in await robin.submits({PASTE: wrong})

    await world.db.execute("UPDATE sign_ins SET expires_at = now()")
    assert "expired" in (await robin.submits({PASTE: ended_on}))[PASTE]
    await world.db.execute("UPDATE sign_ins SET expires_at = now() + interval '1 minute'")
    assert await robin.submits({PASTE: ended_on.removeprefix("http://")}) == {}
    assert (await stored(world)).owner == robin.id

    await starts(robin, "gmail")
    assert "was used" in (await robin.submits({PASTE: ended_on}))[PASTE]
    assert "Someone else" in (await starts(sam, "gmail", robin.address))["Mail address"]
    assert "another way" in (await starts(robin, "imap"))["Mail address"]

    await world.db.execute("UPDATE pgqueuer SET execute_after = now() WHERE entrypoint = 'expire_sign_in'")
    await world.settle()
    assert await world.db.fetchval("SELECT count(*) FROM sign_ins") == 0


@gmail
async def test_a_sign_in_that_goes_wrong_says_why_and_can_be_tried_again(robin, world, provider):
    await starts(robin, "gmail")
    failure = await signs_in(robin, provider, refuse=True)
    assert "did not allow the sign-in" in failure.text

    await robin.clicks(failure, "Try again")
    failure = await signs_in(robin, provider, allow=lambda scope: "gmail" not in scope)
    assert "tick every box" in failure.text

    await robin.clicks(failure, "Try again")
    provider.send_as[0]["sendAsEmail"] = "robin@home.example"
    assert "You signed in as robin@home.example" in (await signs_in(robin, provider)).text
    assert await stored(world) is None
    assert await world.db.fetchval("SELECT count(secret) FROM sign_ins") == 0


@gmail
async def test_with_a_public_url_nothing_is_pasted(robin, world, provider):
    await world.restart(countersign_public_url="https://countersign.example/")
    await starts(robin, "gmail")
    assert robin.modal.inputs == {}
    ended_on = provider.sign_in(link_on(robin.modal))
    assert ended_on.startswith("https://countersign.example/oauth/callback?")

    async with serving(build_http(world.services, slack_events=False), "127.0.0.1", 0) as port:

        async def visit(query):
            async with aiohttp.request("GET", f"http://127.0.0.1:{port}/oauth/callback?{query}") as page:
                return page.status, await page.text()

        _, question = await visit(ended_on.partition("?")[2])
        assert "Robin Hale" in question
        await world.settle()
        assert await stored(world) is None
        confirmed = html.unescape(re.search(r'href="\?([^"]+)', question)[1])
        assert [(await visit(query))[0] for query in (confirmed, confirmed, "state=x&code=y", "")] == [
            200,
            400,
            400,
            400,
        ]
    await sees(robin, "is connected")


@microsoft
async def test_a_shared_mailbox_is_connected_by_device_code_and_sends_as_itself(robin, world, provider):
    provider.shared = "support@acme.example"

    async def enters_code(address, verdict="approved"):
        await starts(robin, "microsoft shared", address)
        await robin.clicks(robin.modal, "Use a code instead")
        robin.member.cancel()
        note = await sees(robin, "enter the code")
        provider.enter_code(re.search(r"code (\w+)", note.text)[1], verdict)
        await eventually(lambda: "enter the code" not in note.text)
        return note.text

    assert "declined" in await enters_code(provider.shared, "authorization_declined")
    assert "Full Access" in await enters_code("board@acme.example")
    assert "is connected" in await enters_code(provider.shared)

    provider.access_tokens.clear()
    provider.deliver(mail(to=provider.shared))
    await robin.clicks(await sees(robin, DRAFT), "Approve")
    assert provider.sent[0].message["From"] == "Support <support@acme.example>"


@microsoft
async def test_processes_share_one_rotation_which_never_undoes_a_reconnect(robin, world, provider):
    mailbox = await connects(robin, provider)
    await world.stop()
    replicas = [await world.start(work=False) for _ in range(3)]
    accounts = [await each.accounts.of(mailbox) for each in replicas]
    provider.access_tokens.clear()

    await asyncio.gather(*(account.search(Query(limit=1)) for account in accounts))

    services = world.services
    assert provider.refreshes == 1
    assert services.accounts.secrets_of(await stored(world))["refresh_token"] == list(provider.refresh_tokens)[-1]
    assert (await stored(world)).revision == mailbox.revision

    async def reconnected_meanwhile(secrets):
        await update_mailbox(services, await stored(world), secrets=fresh)
        return secrets | {"refresh_token": "stale"}

    login, fresh = StoredLogin(services.db, services.locks, services.vault, mailbox.id), provider.signed_in()
    await login.renew(reconnected_meanwhile)
    assert services.accounts.secrets_of(await stored(world))["refresh_token"] == fresh["refresh_token"]
    await mailboxes.remove(services.db, mailbox.id)
    with pytest.raises(ReconnectNeeded):
        await login.renew(reconnected_meanwhile)


@gmail
async def test_the_command_line_takes_a_pasted_address(robin, world, provider):
    command = await world.spawn("mailbox", "add", robin.address, "--owner", robin.id, "--gmail")
    while not (line := (await command.stdout.readline()).decode()).startswith("http"):
        assert line, await command.stderr.read()
    out, err = await command.communicate(f"oops\n{provider.sign_in(line.strip())}\n".encode())
    assert (command.returncode, err) == (0, b"")
    assert b"That is not where this sign-in ended" in out
    provider.deliver(mail())
    await sees(robin, DRAFT)


@microsoft
async def test_the_command_line_takes_a_device_code(robin, world, provider):
    provider.shared = "support@acme.example"
    flags = ("--owner", robin.id, "--microsoft", "--shared", "--device-code")
    command = await world.spawn("mailbox", "add", provider.shared, *flags)
    provider.enter_code((await command.stdout.readline()).decode().split()[-1])
    _, err = await command.communicate()
    assert (command.returncode, err) == (0, b"")
    assert (await stored(world)).config == {"shared": True}

    for way, address, problem in [
        ("gmail", robin.address, "--shared goes with --microsoft"),
        ("imap", robin.address, "--password-stdin"),
        ("microsoft", "robin", "not a mail address"),
    ]:
        with pytest.raises(SetupError, match=problem):
            await sign_in(world.services, way, address, shared=True, device_code=False)


async def test_imap_is_connected_reconnected_and_disconnected_from_slack(robin, world, caplog):
    caplog.set_level(logging.INFO)
    await world.start(countersign_allow_private_hosts=True)
    robin.imap = ImapBox(world.imap_port)
    assert "not a mail address" in (await starts(robin, None, "robin"))["Mail address"]
    assert "no password" in (await robin.submits({"Mail address": "robin@outlook.com"}))["Mail address"]
    await robin.submits({"Mail address": robin.address})
    assert robin.modal.fields["IMAP server"] == "imap.acme.example:993"
    assert "Slack cannot hide" in robin.modal.text and "--password-stdin" in robin.modal.text

    servers = {"IMAP server": f"imap://127.0.0.1:{world.imap_port}", "SMTP server": world.smtp.url}
    servers["User name"] = robin.imap.user
    assert "IMAP server" in await robin.submits(servers | {"IMAP server": "two words"}, Password="x")
    await world.restart(work=False, countersign_allow_private_hosts=True)
    await robin.submits(servers, Password="not-the-password", settle=False)
    assert "not-the-password" not in await everything_stored(world)
    await world.restart(countersign_allow_private_hosts=True)
    failure = await sees(robin, "refused the IMAP login")

    robin.member.cancel()
    assert (await robin.clicks(failure, "Try again")).fields == servers | {"Password": ""}
    await robin.submits(Password=PASSWORD)
    robin.member.cancel()
    robin.mailbox = await stored(world)
    card = await robin.receives()

    async with world.db.transaction() as sql:
        await mailboxes.save(sql, replace(robin.mailbox, secret=world.services.vault.seal({"password": "changed"})))
    notice = await sees(robin, "I cannot log in")
    assert list((await robin.clicks(notice, "Reconnect")).inputs) == ["Password"]
    await robin.submits(Password=PASSWORD)
    robin.member.cancel()
    await eventually(lambda: "working again" in notice.text)
    assert "not-the-password" not in caplog.text + await everything_stored(world)

    assert "not yours" in (await world.person("Sam Ito").runs(f"/inbox disconnect {robin.address}")).text
    await robin.runs("/inbox disconnect")
    assert await stored(world)
    await robin.submits()
    assert "the mailbox was disconnected" in card.text
    assert await world.db.fetchval("SELECT secret FROM mailboxes") is None
    await sees(robin, "its login is deleted")
    assert "no mailbox" in (await robin.runs("/inbox disconnect")).text


async def test_a_login_that_is_refused_only_for_sending_offers_reconnect_on_the_card(robin, world):
    await world.start()
    card = await (await robin.connects()).receives()
    assert "Reconnect" not in card.buttons
    world.smtp.password = "changed"
    await robin.clicks(card, "Approve")
    assert list((await robin.clicks(card, "Reconnect")).inputs) == ["Password"]


async def test_a_host_typed_in_slack_may_not_be_private_and_a_guest_may_not_connect(robin, world, monkeypatch):
    access, dialled = (await world.start()).accounts.access, []
    access.network = replace(access.network, resolve=lambda host: ["10.1.2.3"], dial=lambda *to: dialled.append(to))
    monkeypatch.setattr("socket.create_connection", access.network.dial)  # IMAPClient opens its own socket.
    await starts(robin, None)
    await robin.submits(Password=PASSWORD)
    assert "imap.acme.example is on a private network" in about_connecting(robin).text
    assert (dialled, await stored(world)) == ([], None)

    guest = world.person("Gus Guest", is_restricted=True)
    await starts(guest, None)
    assert "Only full members" in guest.modal.text
