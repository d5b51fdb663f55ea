"""What every calendar provider offers. Calls raise the errors in `agent.connectors.errors`."""

from dataclasses import dataclass
from datetime import datetime
from typing import Protocol

from agent.mail.message import Address


@dataclass(frozen=True)
class Busy:
    """One occurrence of an event that takes the owner's time. The end is exclusive."""

    start: datetime
    end: datetime
    title: str = ""
    """Written by whoever made the event, so untrusted. Empty for a private event."""
    uid: str = ""
    """For an event that `create` made, its `Invitation.uid`."""
    problem: str = ""
    """Why the event could not be read. If set, the span is all the time that it might take."""
    shared_id: str = ""
    """The id that every attendee's copy has, if that is not `uid`."""

    def is_from(self, uid: str) -> bool:
        """Whether an invitation with this UID made it. Microsoft wraps a foreign UID in a longer hexadecimal id."""
        return uid in (self.uid, self.shared_id) or (len(uid) > 7 and uid.encode().hex() in self.shared_id.lower())

    def overlaps(self, start: datetime, end: datetime) -> bool:
        # Two times in one zone compare by the wall clock, which repeats an hour each autumn.
        return self.start.timestamp() < end.timestamp() and start.timestamp() < self.end.timestamp()


@dataclass(frozen=True)
class Invitation:
    uid: str
    """32 hexadecimal digits, which every provider takes as an id."""
    title: str
    start: datetime
    end: datetime
    organizer: Address
    attendees: list[str]
    location: str = ""
    description: str = ""


@dataclass(frozen=True)
class Created:
    server_invites: bool
    """Whether the server tells the attendees. If not, we mail them."""


class CalendarAccount(Protocol):
    async def check(self) -> None:
        """Check the login, and that there is a calendar to read."""

    async def events(self, start: datetime, end: datetime) -> list[Busy]:
        """The events that overlap the span, except those that are cancelled, declined or marked free.

        All-day events run from midnight to midnight in the zone of `start`.
        """

    async def create(self, invitation: Invitation) -> Created:
        """Add the event. If its uid is there already, change nothing, invite nobody and give the same answer."""

    async def exists(self, uid: str) -> bool: ...

    async def remove(self, uid: str) -> None:
        """Delete an event that `create` made, if it is there. A server that invited people tells them."""

    async def close(self) -> None:
        """Only a calendar with a connection of its own has anything to close."""
        return
