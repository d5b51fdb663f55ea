"""The changes made to an IMAP mailbox. Each is safe to repeat, since a dropped connection repeats it."""

import re

from imapclient import imap_utf7

from agent.connectors.errors import Refused
from agent.connectors.imap.folders import Folders, Role
from agent.connectors.imap.search import locate, uids_with_id
from agent.connectors.imap.session import Client


def put(folders: Folders, role: Role, raw: bytes, message_id: str, client: Client) -> None:
    name = folders.make(client, role)
    if not (folders.select(client, name) and uids_with_id(client, message_id)):
        flags = [b"\\Seen", b"\\Draft"] if role == "drafts" else [b"\\Seen"]
        client.append(folders.make(client, role), raw, flags=flags)


def label(folders: Folders, ref: str, message_id: str | None, name: str, client: Client) -> None:
    if not (here := locate(folders, ref, message_id, client, write=True)):
        return
    mail, status = here
    if client.has_capability("X-GM-EXT-1"):
        client.add_gmail_labels([mail.uid], [name], silent=True)
    elif b"\\*" in status.get(b"PERMANENTFLAGS", [b"\\*"]):
        client.add_flags([mail.uid], [re.sub(rb'[ (){%*"\\\]\x7f]', b"_", imap_utf7.encode(name))], silent=True)
    else:
        raise Refused("This mail server does not keep labels.")


def mark_read(folders: Folders, ref: str, message_id: str | None, client: Client) -> None:
    if here := locate(folders, ref, message_id, client, write=True):
        client.add_flags([here[0].uid], [b"\\Seen"], silent=True)


def archive(folders: Folders, ref: str, message_id: str | None, client: Client) -> None:
    here = locate(folders, ref, message_id, client, write=True)
    if not here or here[0].place != "inbox":
        return
    uids, target = [here[0].uid], folders.make(client, "archive")
    if client.has_capability("MOVE"):
        client.move(uids, target)
        return
    client.copy(uids, target)
    client.add_flags(uids, [b"\\Deleted"], silent=True)
    # A bare EXPUNGE would also remove whatever else the person has flagged as deleted.
    if client.has_capability("UIDPLUS"):
        client.uid_expunge(uids)
