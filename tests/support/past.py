"""For stories about past mail."""

from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

from tests.support.mail_servers import ImapBox
from tests.support.mails import mail
from tests.support.model import text_of

ROBIN, DANA = "Robin Hale <robin@acme.example>", "Dana Lee <dana@client.example>"
QUESTION = "Hi Robin,\n\nWhat does the Team plan cost?\n\nBen"


def days_ago(days):
    return datetime.now(UTC) - timedelta(days=days)


def keeps(person, body, days=30, folder="INBOX", **headers):
    """Puts an old mail into the person's mailbox, and returns it."""
    person.imap = person.imap or ImapBox(person.world.imap_port)
    return files(person, mail(body, date=format_datetime(days_ago(days)), **headers), days, folder)


def files(person, raw, days=30, folder="INBOX"):
    person.imap = person.imap or ImapBox(person.world.imap_port)
    if not person.imap.client.folder_exists(folder):
        person.imap.client.create_folder(folder)
    person.imap.client.append(folder, raw, msg_time=days_ago(days))
    return raw


def told_dana_the_price(person, price="$18", days=40):
    asked = keeps(person, "Hi Robin,\n\nHow much is the Team plan?\n\nDana", days, sender=DANA, subject="Pricing")
    reply = f"Hi Dana,\n\nThe Team plan costs {price} a seat.\n\nBest,\nRobin"
    keeps(person, reply, days, "Sent", sender=ROBIN, to=DANA, subject="Re: Pricing", answering=asked)


async def briefing_for(person, raw=None):
    """All the text of the first request to draft a reply to this mail."""
    model = person.world.model
    asked = len(model.asked("tools"))
    await person.receives(raw or mail(QUESTION, to=person.mailbox.address))
    return text_of(model.asked("tools")[asked])


def deletes(person, folder, words):
    client = person.imap.client
    client.select_folder(folder)
    client.delete_messages(found := client.search(["BODY", words]))
    client.expunge()
    assert found
