"""Searching and summarising download only the mail that they use."""

from bot.mailboxes.connect import Login, connect_mailbox
from tests.support.imap_relay import ImapRelay
from tests.support.mail_servers import PASSWORD, ImapBox, imap_server
from tests.support.mails import mail
from tests.support.talking import ALICE, use_the_offline_model


async def test_no_request_reads_through_a_mailbox_of_20000_mails(unstarted_world):
    world = unstarted_world
    use_the_offline_model(world)
    # A server of its own, which takes the mail with it when it stops.
    with imap_server() as port:
        box = ImapBox(port)
        # Copying into the selected folder would take ten times as long.
        box.client.create_folder("Filler")
        box.client.multiappend("Filler", [mail("x", subject=f"Filler {number}") for number in range(100)])
        box.client.select_folder("Filler")
        filler = box.client.search("ALL")
        for _ in range(200):
            box.client.copy(filler, "INBOX")
        box.client.select_folder("Sent")
        box.client.delete_folder("Filler")
        box.add(first := mail("It is 40,000.", sender=ALICE, subject="Q3 budget"))
        box.add(mail("It is now 38,000.", sender=ALICE, subject="Re: Q3 budget", answering=first))
        assert box.client.select_folder("INBOX")[b"EXISTS"] == 20_002

        async with ImapRelay(port).running() as relay:
            robin, services = (
                world.person("Robin Hale"),
                await world.start(countersign_poll_seconds=60, countersign_index_days=0),
            )
            config = {"imap": f"imap://{box.user}@127.0.0.1:{relay.port}", "smtp": world.smtp.url}
            await connect_mailbox(
                services, Login("imap", robin.address, config, {"password": PASSWORD}), owner=robin.id
            )
            assert "2. Q3 budget" in (await robin.runs("/inbox search subject:budget")).text
            assert relay.downloads == 2

            await robin.says("summarise the Q3 budget thread")
            assert "40,000" in robin.sees()[-1].text and "38,000" in robin.sees()[-1].text
            assert relay.downloads == 2 + 4

            await robin.says("what needs me today?")
            assert "newest 20 mails" in robin.sees()[-1].text
            assert relay.downloads == 6 + 20

            assert "newest 40 mails" in (await robin.runs("/inbox summary week")).text
            assert relay.downloads == 26 + 40
            await world.stop()
