"""The account's primary Google calendar. We choose each event's id, so a repeated `create` adds no second event."""

from contextlib import suppress
from datetime import UTC, date, datetime, timedelta, tzinfo

from agent.calendar.zones import moment
from agent.connectors.calendar import Busy, CalendarAccount, Created, Invitation
from agent.connectors.errors import Refused
from agent.connectors.hosted.rest import Json, Missing, Rejected, Rest


class GoogleCalendar(CalendarAccount):
    def __init__(self, rest: Rest, url: str) -> None:
        self._rest = rest
        self._url = f"{url}/calendars/primary/events"

    async def check(self) -> None:
        await self._rest.call("GET", self._url, params={"maxResults": 1})

    async def events(self, start: datetime, end: datetime) -> list[Busy]:
        # Google places all-day events in the calendar's zone, which need not be the owner's.
        first, last = start.astimezone(UTC) - timedelta(days=1), end.astimezone(UTC) + timedelta(days=1)
        params = {"timeMin": first.isoformat(), "timeMax": last.isoformat(), "singleEvents": "true", "maxResults": 250}
        events = [event async for page in self._rest.google_pages(self._url, params) for event in page.get("items", [])]
        busy = (_busy(event, start.tzinfo or UTC) for event in events if _takes_time(event))
        return sorted((each for each in busy if each.overlaps(start, end)), key=lambda each: each.start.timestamp())

    async def create(self, invitation: Invitation) -> Created:
        event = {
            "id": invitation.uid,
            "summary": invitation.title,
            "location": invitation.location,
            "description": invitation.description,
            "start": {"dateTime": invitation.start.isoformat()},
            "end": {"dateTime": invitation.end.isoformat()},
            "attendees": [{"email": address} for address in invitation.attendees],
        }
        # Google does not promise to catch every repeated id, so look first.
        if not await self.exists(invitation.uid):
            try:
                await self._rest.call("POST", self._url, params={"sendUpdates": "all"}, json=event, repeat="if refused")
            except Rejected as refusal:
                if refusal.status != 409:
                    raise
                if not await self.exists(invitation.uid):
                    raise Refused("This meeting was made before, and has since been deleted.") from refusal
        return Created(server_invites=True)

    async def exists(self, uid: str) -> bool:
        event = await self._rest.find(f"{self._url}/{uid}")
        return bool(event and event.get("status") != "cancelled")

    async def remove(self, uid: str) -> None:
        with suppress(Missing):
            await self._rest.request("DELETE", f"{self._url}/{uid}", params={"sendUpdates": "all"})


def _takes_time(event: Json) -> bool:
    declined = any(each.get("self") and each.get("responseStatus") == "declined" for each in event.get("attendees", []))
    return not declined and event.get("status") != "cancelled" and event.get("transparency") != "transparent"


def _busy(event: Json, zone: tzinfo) -> Busy:
    def at(time: Json) -> datetime:
        at = datetime.fromisoformat(time["dateTime"]) if "dateTime" in time else date.fromisoformat(time["date"])
        return moment(at, zone)

    private = event.get("visibility") in ("private", "confidential")
    title = "" if private else event.get("summary", "")
    return Busy(at(event["start"]), at(event["end"]), title, event["id"], shared_id=event.get("iCalUID", ""))
