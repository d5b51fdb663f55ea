"""The invented mailbox in tests/week, as real mail."""

import json
import mimetypes
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime
from pathlib import Path

from tests.support.mail_servers import ImapBox
from tests.support.mails import attaching, mail

WEEK = Path(__file__).parents[1] / "week"
ADDRESS = "robin@example.com"


def rows(name):
    return [json.loads(line) for line in (WEEK / f"{name}.jsonl").read_text().splitlines()]


def written():
    """Each past and new mail as (row, raw bytes, time), oldest first."""
    raws, now = {}, datetime.now(UTC)
    for row in (*rows("past"), *rows("new")):
        at = now - timedelta(days=row.get("days_ago", 0))
        raw = mail(
            row["body"],
            sender=row["from"],
            to=", ".join(row["to"]),
            subject=row["subject"],
            answering=raws.get(row["in_reply_to"]),
            date=format_datetime(at),
            **({"cc": ", ".join(row["cc"])} if row["cc"] else {}),
        )
        for name in row["files"]:
            kind = mimetypes.guess_type(name)[0] or "application/octet-stream"
            raw = attaching(raw, name, (WEEK / "files" / name).read_bytes(), kind)
        raws[row["id"]] = raw
        yield row, raw, at


async def robin_with_a_past(world):
    """Connects the mailbox with its past mail in it. Returns its owner, and the new mails as (row, raw bytes)."""
    robin = world.person("Robin Vale")
    robin.imap, mails = ImapBox(world.imap_port), [*written()]
    robin.imap.client.create_folder("Archive")
    for row, raw, at in mails:
        if "folder" in row:
            robin.imap.client.append(row["folder"], raw, msg_time=at)
    await robin.connects(ADDRESS)
    await world.settle(within=1)
    return robin, [(row, raw) for row, raw, _ in mails if "folder" not in row]
