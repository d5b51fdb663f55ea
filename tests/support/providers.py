"""Each provider behind one face, so that one suite can hold them all to the same contract."""

import os
import re
from contextlib import aclosing, asynccontextmanager
from datetime import UTC, datetime
from urllib.parse import unquote

from agent.connectors.access import Access
from agent.connectors.providers import open_account
from agent.mail.compose import compose
from agent.mail.draft import Draft
from agent.mail.message import Address
from agent.mail.reader import read_mail
from tests.support.google_server import GoogleServer
from tests.support.hosted_server import Held
from tests.support.imap_relay import ImapRelay
from tests.support.mail_servers import PASSWORD, ImapBox, Sent, SmtpServer, parse
from tests.support.microsoft_server import MicrosoftServer

ROBIN = "robin@acme.example"


def id_of(raw):
    return str(parse(raw)["Message-ID"]).strip()


class Box:
    """`account` is the product's view of a mailbox, and `server` is what the provider holds."""

    def __init__(self, account, server, address=ROBIN):
        self.account, self.server, self.address = account, server, address
        self.cursor = None

    async def connect(self, since=None):
        self.cursor = await self.account.connect(since)

    async def arrivals(self, most=None):
        """Take in what is new, as intake does. With `most`, stop short as a crash would."""
        taken = []
        async with aclosing(self.account.changes(self.cursor)) as changes:
            async for change in changes:
                if change.arrival and len(taken) == most:
                    break
                taken += filter(None, [change.arrival])
                self.cursor = change.cursor
        return taken

    async def subjects(self, most=None):
        return [str(parse(each.raw)["Subject"]) for each in await self.arrivals(most)]

    async def received(self, raw):
        """Deliver a mail and take it in. Returns its ref."""
        if self.cursor is None:
            await self.connect()
        self.server.deliver(raw)
        [arrival] = await self.arrivals()
        return arrival.ref

    def outgoing(self, original=None, ref=None, *, to=("ben@partner.example",), sender=None, body="Yes.", **fields):
        draft = Draft(to=list(to), subject="Re: The plan", body=body, **fields)
        sender = Address(name="Robin Hale", address=sender or self.address)
        return compose(draft, sender, original and read_mail(original), datetime.now(UTC), parent_ref=ref)


class ImapServers:
    def __init__(self, imap, relay, smtp):
        self.imap, self.relay, self.smtp = imap, relay, smtp
        self.url = f"imap://{imap.user}@127.0.0.1:{relay.port}"

    sent = property(lambda self: self.smtp.sent)
    downloads = property(lambda self: self.relay.downloads)

    @property
    def drafts(self):
        return [message.as_bytes() for message, flags in self.imap.read("Drafts") if b"\\Draft" in flags]

    def deliver(self, raw, folder="inbox", at=None):
        self.imap.add(raw, self._made(folder), at)

    def move(self, message_id, folder):
        self.imap.client.select_folder("INBOX")
        self.imap.client.move(self.imap.client.search(["HEADER", "Message-ID", message_id]), self._made(folder))

    def delete(self, message_id):
        """As many mail programs do, this flags the mail and leaves it in its folder."""
        self.imap.client.select_folder("INBOX")
        self.imap.client.add_flags(self.imap.client.search(["HEADER", "Message-ID", message_id]), [b"\\Deleted"])

    def labels_of(self, message_id):
        [flags] = [flags for message, flags in self.imap.read() if message["Message-ID"].strip() == message_id]
        return sorted(flag.decode().replace("_", " ") for flag in flags if flag[:1] != b"\\")

    def fill(self, mails, times):
        client = self.imap.client
        client.multiappend(self._made("filler"), mails)
        client.select_folder("Filler")
        for _ in range(times):
            client.copy("1:*", "INBOX")

    def _made(self, folder):
        name = "INBOX" if folder == "inbox" else folder.title()
        if not self.imap.client.folder_exists(name):
            self.imap.client.create_folder(name)
        return name


class LocalFolder:
    def __init__(self, root):
        self.path, self.outbox, self.count = root / "mail", root / "replies", 0
        self.path.mkdir()
        self.outbox.mkdir()

    @property
    def sent(self):
        def sent(raw):
            return Sent(parse(raw)["From"].addresses[0].addr_spec, Held("", raw, "").recipients, raw)

        return [sent(file.read_bytes()) for file in self.outbox.glob("*-*.eml")]

    @property
    def drafts(self):
        return [file.read_bytes() for file in self.outbox.glob("Drafts/*.eml")]

    def deliver(self, raw, folder="inbox", at=None):
        if folder != "junk":
            self.count += 1
            file = (self.outbox if folder == "sent" else self.path) / f"{self.count:05}.eml"
            file.write_bytes(raw)
            os.utime(file, at and (at.timestamp(), at.timestamp()))

    def move(self, message_id, folder):
        self.delete(message_id)

    def delete(self, message_id):
        next(file for file in self.path.iterdir() if message_id.encode() in file.read_bytes()).unlink()

    def labels_of(self, message_id):
        return sorted(unquote(re.sub(r".*?label-", "", file.name)) for file in self.outbox.glob(".marks/*.label-*"))


@asynccontextmanager
async def imap_box(imap_port):
    imap = ImapBox(imap_port)
    async with ImapRelay(imap_port).running() as relay, SmtpServer().running() as smtp:
        servers = ImapServers(imap, relay, smtp)
        account = open_account("imap", ROBIN, {"imap": servers.url, "smtp": smtp.url}, {"password": PASSWORD}, Access())
        yield Box(account, servers)
        await account.close()
    imap.client.shutdown()


@asynccontextmanager
async def folder_box(root):
    folder = LocalFolder(root)
    yield Box(open_account("folder", ROBIN, {"path": folder.path, "outbox": folder.outbox}, {}, Access()), folder)


@asynccontextmanager
async def hosted_box(name):
    shared = "support@acme.example" if name == "microsoft-shared" else None
    async with (GoogleServer() if name == "gmail" else MicrosoftServer(shared)).running() as server:
        access, address = Access({server.provider: server.app}, clock=server.clock), shared or ROBIN
        box = Box(
            open_account(server.provider, address, {"shared": shared}, server.signed_in(), access), server, address
        )
        box.access = access
        yield box
        await access.close()
