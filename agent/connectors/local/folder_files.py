"""Lists the mail in a Maildir, an mbox or a folder of .eml files, opening everything for reading only."""

import hashlib
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import lru_cache
from itertools import chain, pairwise
from pathlib import Path

from agent.connectors.found import HEADER_BYTES, headers_of, written_at
from agent.mail.limits import MAX_BYTES

# What mail clients rewrite in an mbox as a mail is read and flagged.
_STATE_HEADERS = re.compile(
    rb"^(?:status|content-length|x-(?:status|keywords|uid|imap\w*|mozilla-[\w-]+)):.*\n", re.I | re.M
)
_SEPARATOR = re.compile(rb"From .{0,300} \d\d?:\d\d.{0,30} \d{4}")
_HEADER = re.compile(rb"[\w-]{1,80}:")


@dataclass(frozen=True)
class Entry:
    file: Path
    start: int
    size: int
    modified: float
    seen: bool = False
    trashed: bool = False

    def read(self, most: int = MAX_BYTES + 1) -> bytes:
        with self.file.open("rb") as opened:
            opened.seek(self.start)
            raw = opened.read(min(self.size, most))
        return re.sub(rb"(?m)^>(>*From )", rb"\1", raw) if self.start else raw

    @property
    def date(self) -> datetime:
        """The mail's Date header, or else its file's modification time."""
        return _date(self) or datetime.fromtimestamp(self.modified, UTC)


def list_mail(path: Path, wanted: Collection[str] | None = None) -> dict[str, Entry]:
    """Each mail at `path`, in the order of filing, under a key that stays the same while the mail does.

    With `wanted`, files that cannot hold one of those keys are passed over, which is far quicker.
    """
    if not path.is_dir():
        return _in_file(_whole(path))
    if (path / "cur").is_dir() or (path / "new").is_dir():
        # A mail client moves a file from new to cur, and adds flags after a colon.
        named = (file for part in ("cur", "new") for file in (path / part).glob("[!.]*"))
        files = _existing(file for file in named if wanted is None or file.name.partition(":")[0] in wanted)
        return {entry.file.name.partition(":")[0]: entry for entry in files}
    if wanted is not None and all(":" in key for key in wanted):
        named = (path / Path(key.rpartition(":")[0]).name for key in wanted)
    else:
        named = path.iterdir()
    files = _existing(file for file in named if file.suffix.lower() in (".eml", ".mbox"))
    return {key: entry for file in files for key, entry in _in_file(file).items()}


def split_mbox(file: Path) -> list[Entry]:
    spans: list[list[int]] = []
    modified = file.stat().st_mtime
    with file.open("rb") as opened:
        at = blank = 0
        for line, following in pairwise(chain(opened, [b""])):
            # Not every program escapes a paragraph that starts with "From ".
            if line.startswith(b"From ") and (
                not at or (_HEADER.match(following) and (_SEPARATOR.match(line) or (blank and len(line.split()) < 3)))
            ):
                spans.append([at + len(line), at + len(line)])
            at += len(line)
            blank = 0 if line.strip(b"\r\n") else len(line)
            if spans:
                spans[-1][1] = at - blank
    return [Entry(file, start, end - start, modified) for start, end in spans]


def digest(raw: bytes) -> str:
    return hashlib.sha256(raw).hexdigest()[:16]


def _existing(files: Iterator[Path]) -> list[Entry]:
    entries = []
    for file in files:
        with suppress(FileNotFoundError):
            if file.is_file():
                entries.append(_whole(file))
    return sorted(entries, key=lambda entry: (entry.modified, entry.file.name))


def _whole(file: Path) -> Entry:
    status, flags = file.stat(), file.name.partition(":2,")[2]
    return Entry(file, 0, status.st_size, status.st_mtime, "S" in flags, "T" in flags)


def _in_file(whole: Entry) -> dict[str, Entry]:
    if whole.file.suffix.lower() != ".eml" and whole.read(5) in (b"From ", b""):
        return _in_mbox(whole)
    # With the size in its key, a file that was read while still being written is read again.
    return {f"{whole.file.name}:{whole.size}": whole} if whole.size else {}


@lru_cache(32)
def _in_mbox(whole: Entry) -> dict[str, Entry]:
    """The mails in an mbox, cached until the file changes. `mailbox.mbox` is avoided: it opens the file for writing."""
    entries = {}
    for entry in split_mbox(whole.file):
        raw = entry.read()
        seen = bool(re.search(rb"(?im)^status: *O?R", headers_of(raw)))
        entries[digest(_STATE_HEADERS.sub(b"", raw).rstrip())] = replace(entry, seen=seen)
    return entries


@lru_cache(100_000)
def _date(entry: Entry) -> datetime | None:
    try:
        return written_at(entry.read(HEADER_BYTES))
    except OSError:
        return None
