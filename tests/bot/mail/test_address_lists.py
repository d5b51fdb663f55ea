"""The operator's lists: allowed domains and excluded senders."""

from types import SimpleNamespace

import pytest

from agent.connectors.account import Query
from agent.connectors.calendars import has_calendar
from agent.connectors.screening import Screen, ScreenedAccount
from agent.mail.addresses import AddressList
from agent.mail.draft import Identity
from bot.mailboxes.connect import Login, connect_mailbox, update_mailbox
from bot.setup.settings import SetupError
from store import mailboxes
from tests.support.data import asked_of_the_model, card_about, holding, in_slack
from tests.support.mail_servers import ImapBox, parse
from tests.support.mails import mail
from tests.support.talking import use_the_offline_model

LAWYER = "Lee Marsh <lee@counsel.example>"
ROBIN = "Robin Hale <robin@acme.example>"
SCREEN = Screen(AddressList("counsel.example, hr@acme.example"), Identity("Robin", "robin@acme.example", ()))


def test_a_list_takes_subdomains_tags_and_any_spelling_but_no_lookalikes():
    listed = AddressList("@Counsel.example, HR@acme.example;*.bücher.example")
    for address in ("a@counsel.example", "a@EU.counsel.example.", "hr+pay@acme.example", "a@xn--bcher-kva.example"):
        assert address in listed
    for address in ("a@notcounsel.example", "a@counsel.example.org", "chr@acme.example", "ana@acme.example", ""):
        assert address not in listed
    with pytest.raises(ValueError, match="“counsel” is neither"):
        AddressList("acme.example counsel")


@pytest.mark.parametrize(
    ("raw", "stopped"),
    [
        (mail(sender=LAWYER), True),
        (mail(reply_to=LAWYER), True),
        (mail(cc="hr@acme.example"), True),
        (mail(sender=ROBIN, to=LAWYER), True),
        (mail(f"FYI\n\n---------- Forwarded message ---------\nFrom: {LAWYER}\n\nSettle."), True),
        (mail("Look.\n\nOn Monday, Lee Marsh <\nlee@counsel.example> wrote:\n> Settle."), True),
        (mail("Ask hr@acme.example about leave."), False),
        (mail(), False),
    ],
    ids=["from", "reply-to", "cc", "sent", "forwarded", "quoted", "mentioned", "other"],
)
def test_what_is_held_back(raw, stopped):
    assert SCREEN.stops_raw(raw) is stopped


async def test_the_mailbox_itself_is_never_excluded_and_keeps_its_calendar():
    own_firm = Screen(AddressList("acme.example"), SCREEN.me)
    assert not own_firm.stops_raw(mail()) and own_firm.stops_raw(mail(sender="ana@acme.example"))
    for inner, expected in (
        (SimpleNamespace(skimming=None, calendar=dict), True),
        (SimpleNamespace(skimming=None), False),
    ):

        async def of(mailbox, inner=inner):
            return ScreenedAccount(inner, SCREEN)

        assert await has_calendar(SimpleNamespace(of=of), SimpleNamespace(secret=b"x", config={})) is expected


async def test_excluded_mail_reaches_neither_the_model_nor_slack_by_any_path(unstarted_world, monkeypatch):
    world = unstarted_world
    await world.start(countersign_excluded_senders="counsel.example")
    use_the_offline_model(world)
    robin = world.person("Robin Hale")
    robin.imap = box = ImapBox(world.imap_port)
    box.add(mail("Lunch about the plan?", subject="Lunch"))
    for _ in range(3):
        box.add(mail("Hi Lee,\n\nWe accept Zebra.\n\nRobin", sender=ROBIN, to=LAWYER, subject="Zebra"), "Sent")
    await robin.connects()

    advice = mail("Settle the plan for Zebra.", sender=LAWYER)
    assert await robin.receives(advice) is None
    monkeypatch.setattr("agent.connectors.imap.changes.MAX_BYTES", 2000)
    assert await robin.receives(mail("Zebra " * 2000, sender=LAWYER, subject="Zebra")) is None
    assert "could not be read" in (await robin.receives(mail("Big " * 2000, subject="Big"))).text
    monkeypatch.undo()
    question = mail(answering=advice)
    card = await robin.receives(question)
    for words in ("what needs me today?", "summarise the plan thread"):
        await robin.says(words)
    for command in ("/inbox search plan", "/inbox summary week"):
        await robin.runs(command)
    assert in_slack(world, "Lunch")

    for _ in range(3):
        box.add(mail("Zebra again.", sender=LAWYER))
    account = await world.services.accounts.of(robin.mailbox)
    assert [found.mail.subject for found in await account.search(Query(limit=2))] == ["The plan", "Big"]
    assert await account.fetch("", parse(advice)["Message-ID"]) is None
    assert await account.fetch("", parse(question)["Message-ID"])

    await robin.receives(
        mail("Zebra says no.", sender=ROBIN, to="ben@partner.example", cc=LAWYER, answering=question), "Sent"
    )
    assert "Answered outside this card" in card.text
    for marker in ("Zebra", "counsel.example"):
        assert not asked_of_the_model(world, marker) and not in_slack(world, marker)
    assert await holding(world.db, "Zebra") == set()


async def test_mail_that_was_stored_before_its_sender_was_excluded_is_withdrawn(robin, world):
    theirs, other = await card_about(world, robin, "zebra"), await card_about(world, robin, "otter")
    await world.restart(countersign_excluded_senders="zebra@partner.example")
    await world.settle()
    assert "no longer kept" in theirs.text and not theirs.buttons and "Approve" in other.buttons
    assert await holding(world.db, "zebra") == set() and not in_slack(world, "zebra")


async def test_only_allowed_domains_can_be_connected(unstarted_world):
    world = unstarted_world
    with pytest.raises(SetupError, match="COUNTERSIGN_ALLOWED_DOMAINS is wrong: “acme”"):
        await world.start(countersign_allowed_domains="acme")
    services = await world.start(countersign_allowed_domains="acme.example")
    robin, refused = world.person("Robin Hale"), "robin@home.example cannot be connected: only acme.example may be"
    with pytest.raises(SetupError, match=refused):
        await robin.connects(aliases=["robin@home.example"])
    with pytest.raises(SetupError, match=refused):
        config = {"imap": f"imap://robin%40home.example@127.0.0.1:{world.imap_port}", "smtp": world.smtp.url}
        await connect_mailbox(services, Login("imap", robin.address, config, {}), owner=robin.id)
    code, said = await world.run(
        *("mailbox", "add", "robin@home.example", "--owner", robin.id, "--password-stdin"),
        *("--imap", robin.imap.url, "--smtp", world.smtp.url),
        stdin="pw",
        COUNTERSIGN_ALLOWED_DOMAINS="acme.example",
    )
    assert code == 1 and refused in said
    await robin.runs("/inbox connect")
    (label,) = (name for name in robin.modal.inputs if "address" in name.lower())
    assert refused in (await robin.submits({label: "robin@home.example"}))[label]
    assert await mailboxes.connected(world.db, services.team_id) == []

    await robin.connects(aliases=["robin@eu.acme.example"])
    with pytest.raises(SetupError, match=refused):
        await update_mailbox(services, robin.mailbox, aliases=["robin@home.example"])
