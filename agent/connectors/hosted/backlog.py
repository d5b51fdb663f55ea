"""The cursor of a Gmail or Microsoft mailbox, besides the provider's own position in its list of changes.

`waiting` holds the mail that is listed and not yet read, so a long catch-up goes on from where it stopped. `seen`
holds what has been listed since `start`, so neither a full resync nor a repeated change announces a mail twice.
`earliest` is what `start` was when the oldest of the waiting mail was listed.
"""

import hashlib
from collections.abc import AsyncGenerator, Awaitable, Callable, Iterable
from datetime import UTC, datetime, timedelta

from agent.connectors.account import Arrival, Change, Cursor, Watched
from agent.connectors.errors import ROUNDS_FOR_A_FAILING_MAIL, Failing
from agent.connectors.found import moved_up
from agent.connectors.hosted.rest import Missing, Rejected

Listed = tuple[Watched, str]

# Mail just before connecting is listed as seen, so our clock need not agree with the provider's.
_CLOCKS_DIFFER = timedelta(minutes=10)


def empty(since: datetime | None) -> Cursor:
    start = since or datetime.now(UTC) - _CLOCKS_DIFFER
    return {"start": start.astimezone(UTC).replace(microsecond=0).isoformat(), "seen": {}, "waiting": [], "failures": 0}


def start_of(cursor: Cursor) -> datetime:
    return datetime.fromisoformat(cursor["start"])


def with_listed(cursor: Cursor, listed: Iterable[Listed]) -> Cursor:
    """Adds the unseen mails of a complete listing, given oldest first, to the cursor's backlog."""
    new = {key: list(each) for each in listed if (key := _key(each)) not in cursor["seen"]}
    waiting = sorted([*cursor["waiting"], *new.values()], key=lambda each: each[0] != "sent")
    earliest = cursor["earliest" if cursor["waiting"] else "start"]
    cursor = moved_up(cursor)
    first_day, today = start_of(cursor).toordinal() - 1, datetime.now(UTC).toordinal()
    seen = {key: day for key, day in cursor["seen"].items() if day >= first_day} | dict.fromkeys(new, today)
    return {**cursor, "seen": seen, "waiting": waiting, "earliest": earliest}


async def work_off(
    cursor: Cursor, download: Callable[[Watched, str, datetime], Awaitable[Arrival | None]]
) -> AsyncGenerator[Change, None]:
    while cursor["waiting"]:
        (folder, ref), *rest = cursor["waiting"]
        try:
            arrival = await download(folder, ref, datetime.fromisoformat(cursor["earliest"]))
        except Missing:
            arrival = None
        except (Rejected, Failing):
            if cursor["failures"] + 1 < ROUNDS_FOR_A_FAILING_MAIL:
                yield Change(None, {**cursor, "failures": cursor["failures"] + 1})
                raise
            arrival = Arrival(folder, ref, b"")
        cursor = {**cursor, "waiting": rest, "failures": 0}
        yield Change(arrival, cursor)


def _key(listed: Listed) -> str:
    return hashlib.sha256(" ".join(listed).encode()).hexdigest()[:14]
