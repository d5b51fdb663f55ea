"""What the databases in tests/fixtures were written with. Every one of them relies on these staying as they are."""

import base64
from pathlib import Path

from bot.playground.slack.workspace import BOT_USER_ID
from tests.support.agents import Team
from tests.support.calendars import ics
from tests.support.mail_servers import parse

FIXTURES = Path(__file__).parents[1] / "fixtures"
KEY = base64.urlsafe_b64encode(b"an example key for fixtures only").decode()
MEMORY = "My office is in Leeds"

# By folder and file name. The mailboxes are folders, named relative to the working one.
MAILS = {
    "robin/draft.eml": ("robin@acme.example", "The plan"),
    "robin/question.eml": ("robin@acme.example", "The offsite"),
    "support/order.eml": ("support@acme.example", "My order"),
}
BUSY_MAILS = {
    "robin/answered.eml": ("robin@acme.example", "The figures"),
    "robin/meeting.eml": ("robin@acme.example", "The kick-off"),
    "robin/snoozed.eml": ("robin@acme.example", "The lease"),
    "robin/long.eml": ("robin@acme.example", "The report"),
    "robin/notice.eml": ("robin@acme.example", "The parking"),
    "robin/outage.eml": ("robin@acme.example", "The budget"),
    "robin/approved.eml": ("robin@acme.example", "The invoice"),
    "robin/reworded.eml": ("robin@acme.example", "The venue"),
    "support/undo.eml": ("support@acme.example", "My refund"),
    "support/claimed.eml": ("support@acme.example", "My parcel"),
    "lost/unchecked.eml": ("lost@acme.example", "The keys"),
    "eve/erased.eml": ("eve@acme.example", "The gift"),
}
TO_DANA = "Hi Dana,\n\nI am in.\n\nRobin"
MEETING_AT = "2199-03-12T11:00:00+00:00"


def deliver(name):
    to, subject = (MAILS | BUSY_MAILS)[name]
    path = Path(name)
    path.parent.mkdir(exist_ok=True)
    path.with_suffix(".part").write_text(
        f"From: Ben Okafor <ben@partner.example>\nTo: {to}\nSubject: {subject}\n"
        f"Message-ID: <{path.stem}@partner.example>\nDate: Mon, 07 Dec 2026 09:00:00 +0000\n\n"
        f"Could you tell me about {subject.lower()}?\n"
    )
    path.with_suffix(".part").replace(path)


def cast(world):
    robin, ana = world.person("Robin Hale"), world.person("Ana Reyes")
    world.slack.space.add_channel("C0SUPPORT", "support", [robin.id, ana.id, BOT_USER_ID])
    return robin, ana


def busy_cast(world):
    """Robin, Ana, Gus and the people around an outside agent, which this also puts in countersign.yml."""
    robin, ana = cast(world)
    team = Team(world)
    team.configure(agents={"helper": team.agent("per_call")})
    Path("robin.ics").write_bytes(ics())
    world.environment |= {"COUNTERSIGN_SECRET_KEY": KEY, "COUNTERSIGN_ADMINS": robin.id}
    return robin, ana, world.person("Gus Moss"), team


def sent_by(mailbox):
    """The text of each mail that a folder mailbox has sent, without what it quotes."""
    mails = (parse(file.read_bytes()).get_body(["plain"]) for file in Path(f"{mailbox}-sent").glob("*.eml"))
    return sorted(each.get_content().replace("\r\n", "\n").split("\n\nOn ")[0].strip() for each in mails)
