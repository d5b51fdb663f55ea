"""Finds new mail in an IMAP folder. The cursor holds, for each folder, its UIDVALIDITY and the next UID to read.

A new UIDVALIDITY voids the UIDs, and the folder is then read again from `start`. Mail from before `start` is left out.
A move between servers can give such mail a new arrival time, so it is recognised by its Date, or by a hash of its
headers in `old`.
"""

import hashlib
from datetime import UTC, datetime, timedelta
from typing import Any

from imapclient.exceptions import IMAPClientError

from agent.connectors.account import WATCHED, Arrival, Cursor, Watched
from agent.connectors.errors import Failing
from agent.connectors.found import written_at
from agent.connectors.imap.folders import Folders, Ref, Status
from agent.connectors.imap.session import Client, body_of, fetch_in_batches, is_about_one_mail
from agent.mail.limits import MAX_BYTES

_NAMING_HEADERS = "BODY.PEEK[HEADER.FIELDS (MESSAGE-ID FROM DATE SUBJECT)]"
_REMEMBERED_OLD_MAILS = 200
_SLOWEST_DELIVERY = timedelta(days=5)


def first_cursor(folders: Folders, since: datetime | None, client: Client) -> Cursor:
    start = (since or datetime.now(UTC)).astimezone(UTC)
    cursor: Cursor = {"start": start.replace(microsecond=0).isoformat(), "old": []}
    if not since:
        for folder in WATCHED:
            if status := folders.open(client, folder):
                cursor[folder] = [status[b"UIDVALIDITY"], _end(client, status)]
        newest = sorted(client.search("ALL"))[-_REMEMBERED_OLD_MAILS:]
        cursor["old"] = [_mark(data) for data in client.fetch(newest, [_NAMING_HEADERS]).values()]
    return cursor


def new_uids(folders: Folders, folder: Watched, cursor: Cursor, client: Client) -> tuple[int, list[int], int]:
    """The folder's UIDVALIDITY, the UIDs to read, and the UID after them."""
    if not (status := folders.open(client, folder)):
        return 0, [], 0
    validity, end = status[b"UIDVALIDITY"], _end(client, status)
    known_validity, first = cursor.get(folder, (None, 1))
    start = datetime.fromisoformat(cursor["start"])
    if validity == known_validity:
        # "n:*" always includes the newest mail, even when its UID is below n.
        uids = [uid for uid in client.search(["UID", f"{first}:*"]) if uid >= first] if end > first else []
        # Old mail that is imported or moved here gets a new UID, and keeps its arrival time.
        floor = start - _SLOWEST_DELIVERY
        dated = fetch_in_batches(client, uids, ["INTERNALDATE"])
        new = [uid for uid, data in dated if (data.get(b"INTERNALDATE") or start) >= floor]
        # UIDNEXT can run ahead of what a search finds, so the cursor moves only past mail that was found.
        return validity, sorted(new), max([first, *(uid + 1 for uid in uids)])

    def is_new(data: dict[bytes, Any]) -> bool:
        if (data.get(b"INTERNALDATE") or start) < start or _mark(data) in cursor["old"]:
            return False
        return not known_validity or (written_at(body_of(data) or b"") or start) >= start - _SLOWEST_DELIVERY

    recent = sorted(client.search(["SINCE", (start - timedelta(days=1)).date()]))
    uids = [uid for uid, data in fetch_in_batches(client, recent, ["INTERNALDATE", _NAMING_HEADERS]) if is_new(data)]
    return validity, sorted(uids), max([end, *(uid + 1 for uid in recent)])


def arrival(folders: Folders, folder: Watched, validity: int, uid: int, client: Client) -> Arrival | None:
    status = folders.open(client, folder)
    if not status or status[b"UIDVALIDITY"] != validity:
        return None
    ref = str(Ref(folder, validity, uid))
    try:
        too_large = client.fetch([uid], ["RFC822.SIZE"]).get(uid, {}).get(b"RFC822.SIZE", 0) > MAX_BYTES
        part = "HEADER" if too_large or folder == "sent" else ""
        raw = body_of(client.fetch([uid], [f"BODY.PEEK[{part}]"]).get(uid, {}))
    except IMAPClientError as error:
        if not is_about_one_mail(error):
            raise
        raise Failing(f"The mail server cannot produce a mail: {error}") from error
    return None if raw is None else Arrival(folder, ref, raw, too_large)


def _end(client: Client, status: Status) -> int:
    return int(status.get(b"UIDNEXT") or max(client.search("ALL"), default=0) + 1)


def _mark(data: dict[bytes, Any]) -> str:
    return hashlib.sha256(b" ".join(sorted((body_of(data) or b"").split()))).hexdigest()[:10]
