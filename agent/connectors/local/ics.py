"""A calendar in a local .ics file. What other programs wrote there is kept byte for byte."""

import asyncio
import fcntl
import os
import re
import shutil
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

from agent.calendar.busy import UnreadableCalendar, busy_time, parse
from agent.calendar.ical import as_event
from agent.connectors.calendar import Busy, CalendarAccount, Created, Invitation
from agent.connectors.errors import Refused

_EVENT = re.compile(rb"^BEGIN:VEVENT\r?\n.*?^END:VEVENT\r?\n", re.M | re.S)


class IcsCalendar(CalendarAccount):
    def __init__(self, path: Path, owner: Collection[str]) -> None:
        self._path = path
        self._owner = owner

    async def check(self) -> None:
        with self._parsing():
            await asyncio.to_thread(lambda: parse(self._read()))

    async def events(self, start: datetime, end: datetime) -> list[Busy]:
        with self._parsing():
            return await asyncio.to_thread(lambda: busy_time(self._read(), start, end, self._owner))

    async def create(self, invitation: Invitation) -> Created:
        def add(raw: bytes) -> bytes:
            if _holds(raw, invitation.uid):
                return raw
            with self._parsing():
                parse(raw)
            if (at := raw.upper().rfind(b"END:VCALENDAR")) < 0:
                raise Refused(f"Cannot add to {self._path.name}. Save it as UTF-8.")
            return raw[:at] + bytes(as_event(invitation).to_ical()) + raw[at:]

        await asyncio.to_thread(self._rewrite, add)
        return Created(server_invites=False)

    async def exists(self, uid: str) -> bool:
        return _holds(await asyncio.to_thread(self._read), uid)

    async def remove(self, uid: str) -> None:
        await asyncio.to_thread(
            self._rewrite, lambda raw: _EVENT.sub(lambda e: b"" if _holds(e[0], uid) else e[0], raw)
        )

    def _read(self) -> bytes:
        try:
            return self._path.read_bytes()
        except OSError as error:
            raise Refused(f"Cannot read the calendar file {self._path}: {error.strerror}.") from error

    @contextmanager
    def _parsing(self) -> Iterator[None]:
        try:
            yield
        except UnreadableCalendar as error:
            raise Refused(f"Cannot read {self._path.name}. {error}") from error

    def _rewrite(self, change: Callable[[bytes], bytes]) -> None:
        path = self._path.resolve()
        draft = path.with_name(f".{path.name}.new")
        try:
            # The file is replaced whole, so the lock is on its folder.
            folder = os.open(path.parent, os.O_RDONLY)
            try:
                fcntl.flock(folder, fcntl.LOCK_EX)
                with draft.open("wb") as file:
                    shutil.copymode(path, draft)
                    file.write(change(self._read()))
                    file.flush()
                    os.fsync(file.fileno())
                draft.replace(path)
            finally:
                draft.unlink(missing_ok=True)
                os.close(folder)
        except OSError as error:
            raise Refused(f"Cannot write the calendar file {self._path}: {error.strerror}.") from error


def _holds(raw: bytes, uid: str) -> bool:
    return bool(re.search(rb"^UID:%s\r?$" % re.escape(uid.encode()), raw, re.M))
