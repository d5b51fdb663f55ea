"""The default Outlook calendar of a mailbox.

An event that we make carries our uid twice: as its transactionId, which stops a quick repeat, and in an extended
property, by which it can be found at any time.
"""

from contextlib import suppress
from datetime import UTC, datetime, timedelta, tzinfo
from functools import partial

from agent.calendar.zones import moment, named_zone
from agent.connectors.calendar import Busy, CalendarAccount, Created, Invitation
from agent.connectors.hosted.rest import Json, Missing, Rest

_UID = "String {7c1f6a52-3d0b-4e8e-9a64-52c0de51b7a1} Name CountersignUid"
_FIELDS = "subject,start,end,isAllDay,isCancelled,showAs,sensitivity,responseStatus,transactionId,iCalUId"
_WIDEST_OFFSET = timedelta(hours=14)


class MicrosoftCalendar(CalendarAccount):
    def __init__(self, rest: Rest, url: str) -> None:
        self._rest = rest
        self._url = url

    async def check(self) -> None:
        await self._rest.call("GET", f"{self._url}/calendar", params={"$select": "id"})

    async def events(self, start: datetime, end: datetime) -> list[Busy]:
        # Graph places all-day events in UTC, not in the owner's zone, so ask for an extra day on each side.
        first, last = start.astimezone(UTC) - timedelta(days=1), end.astimezone(UTC) + timedelta(days=1)
        params = {"startDateTime": first.isoformat(), "endDateTime": last.isoformat(), "$select": _FIELDS, "$top": 250}
        pages = self._rest.graph_pages(f"{self._url}/calendarView", params)
        zone = start.tzinfo or UTC
        busy = [_busy(event, zone) async for page in pages for event in page["value"] if _takes_time(event)]
        return sorted((each for each in busy if each.overlaps(start, end)), key=lambda each: each.start.timestamp())

    async def create(self, invitation: Invitation) -> Created:
        event = {
            "subject": invitation.title,
            "body": {"contentType": "text", "content": invitation.description},
            "location": {"displayName": invitation.location},
            "start": _written(invitation.start),
            "end": _written(invitation.end),
            "attendees": [{"emailAddress": {"address": each}, "type": "required"} for each in invitation.attendees],
            "transactionId": invitation.uid,
            "singleValueExtendedProperties": [{"id": _UID, "value": invitation.uid}],
        }
        if not await self.exists(invitation.uid):
            await self._rest.call("POST", f"{self._url}/events", json=event, repeat="if refused")
        return Created(server_invites=True)

    async def exists(self, uid: str) -> bool:
        return bool(await self._ids(uid))

    async def remove(self, uid: str) -> None:
        for id in await self._ids(uid):
            with suppress(Missing):
                await self._rest.request("DELETE", f"{self._url}/events/{id}")

    async def _ids(self, uid: str) -> list[str]:
        ours = f"singleValueExtendedProperties/Any(ep: ep/id eq '{_UID}' and ep/value eq '{uid}')"
        found = await self._rest.call("GET", f"{self._url}/events", params={"$filter": ours, "$select": "id"})
        return [event["id"] for event in found["value"]]


def _written(at: datetime) -> Json:
    return {"dateTime": f"{at.astimezone(UTC):%Y-%m-%dT%H:%M:%S}", "timeZone": "UTC"}


def _takes_time(event: Json) -> bool:
    declined = (event.get("responseStatus") or {}).get("response") == "declined"
    return not declined and not event.get("isCancelled") and event.get("showAs") not in ("free", "workingElsewhere")


def _busy(event: Json, zone: tzinfo) -> Busy:
    title = "" if event.get("sensitivity") in ("private", "confidential") else event.get("subject") or ""
    busy = partial(Busy, title=title, uid=event.get("transactionId") or "", shared_id=event.get("iCalUId") or "")
    start, end = (datetime.fromisoformat(event[edge]["dateTime"]) for edge in ("start", "end"))
    if event.get("isAllDay"):
        # Round to the nearest midnight, in case the server has shifted the event into another zone.
        first, last = ((at + timedelta(hours=12)).date() for at in (start, end))
        return busy(moment(first, zone), moment(last, zone))
    start_zone, end_zone = (named_zone(event[edge]["timeZone"]) for edge in ("start", "end"))
    if start_zone and end_zone:
        start, end = start.replace(tzinfo=start_zone), end.replace(tzinfo=end_zone)
        return busy(moment(start, zone), moment(end, zone))
    start, end = start.replace(tzinfo=UTC) - _WIDEST_OFFSET, end.replace(tzinfo=UTC) + _WIDEST_OFFSET
    return busy(moment(start, zone), moment(end, zone), problem="its time zone is not known")
