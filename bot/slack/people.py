"""Slack's people, groups and channels, remembered for a few minutes."""

import re
import time
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, tzinfo
from typing import Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from bot.slack.client import SLACK_ERRORS, Slack, SlackRefused
from store.desks import Audience

_FRESH_FOR = 600
# What `payloads.plain` makes of a mention that came without a name.
NAMED_BY_ID = re.compile(r"(?<![\w.])(?:@[UW]|#[CG])[A-Z0-9]{2,}\b")


@dataclass(frozen=True)
class Person:
    id: str
    name: str
    title: str
    team_id: str
    teams: tuple[str, ...]
    """Their own workspace, and on Enterprise Grid the others that they belong to."""
    zone: tzinfo
    is_admin: bool
    is_guest: bool
    is_bot: bool
    deactivated: bool


class People:
    """A cache of Slack's users, groups and channels. Pass `max_age=0` when the answer grants a permission."""

    def __init__(self, slack: Slack) -> None:
        self._slack = slack
        self._known: dict[str, tuple[float, dict[str, Any]]] = {}
        self._dms: dict[str, str] = {}

    async def get(self, user_id: str, *, max_age: float = _FRESH_FOR) -> Person:
        return _person((await self._ask("users.info", "user", user_id, max_age))["user"])

    async def group(self, group_id: str, *, max_age: float = _FRESH_FOR) -> list[str]:
        return list((await self._ask("usergroups.users.list", "usergroup", group_id, max_age))["users"])

    async def channel(self, channel_id: str, *, max_age: float = _FRESH_FOR) -> dict[str, Any]:
        return dict((await self._ask("conversations.info", "channel", channel_id, max_age))["channel"])

    async def admins(self) -> list[str]:
        found: list[str] = []
        cursor = None
        while True:
            page = await self._slack.call("users.list", limit=500, cursor=cursor)
            found += [each.id for each in map(_person, page["members"]) if each.is_admin and not each.deactivated]
            if not (cursor := page.get("response_metadata", {}).get("next_cursor")):
                return found

    def forget(self, id: str) -> bool:
        """Drop the cached answer for this id. True if there was one."""
        return self._known.pop(id, None) is not None

    async def _ask(self, method: str, argument: str, id: str, max_age: float) -> dict[str, Any]:
        known = self._known.get(id)
        if not known or time.monotonic() - known[0] >= max_age:
            known = self._known[id] = (time.monotonic(), await self._slack.call(method, **{argument: id}))
        return known[1]

    async def zone(self, user_id: str) -> tzinfo:
        return (await self._as_last_known(user_id)).zone

    async def title(self, user_id: str) -> str:
        return (await self._as_last_known(user_id)).title

    async def _as_last_known(self, user_id: str) -> Person:
        """If Slack cannot be asked, its last answer or else an empty profile in UTC, so that no mail is held up."""
        try:
            return await self.get(user_id)
        except SLACK_ERRORS:
            return _person(self._known[user_id][1]["user"] if user_id in self._known else {"id": user_id})

    async def now(self, user_id: str) -> datetime:
        return datetime.now(await self.zone(user_id))

    async def dm(self, user_id: str) -> str:
        if user_id not in self._dms:
            self._dms[user_id] = (await self._slack.call("conversations.open", users=user_id))["channel"]["id"]
        return self._dms[user_id]


def _person(user: dict[str, Any]) -> Person:
    try:
        zone: tzinfo = ZoneInfo(user.get("tz") or "UTC")
    except (ZoneInfoNotFoundError, ValueError):
        zone = UTC
    return Person(
        id=user["id"],
        name=user.get("real_name") or user.get("profile", {}).get("real_name") or user.get("name", ""),
        title=user.get("profile", {}).get("title") or "",
        team_id=user.get("team_id", ""),
        teams=(user.get("team_id", ""), *(user.get("enterprise_user") or {}).get("teams", [])),
        zone=zone,
        is_admin=bool(user.get("is_admin") or user.get("is_owner")),
        is_guest=bool(user.get("is_restricted") or user.get("is_ultra_restricted")),
        is_bot=bool(user.get("is_bot")),
        deactivated=bool(user.get("deleted")),
    )


@dataclass(frozen=True)
class ChannelFacts:
    audience: Audience
    has_the_bot: bool


async def channel_facts(people: People, channel: str, *, max_age: float = 0) -> ChannelFacts | None:
    """None for a channel that the bot cannot see: a private one that it is not in, or none at all."""
    try:
        info = await people.channel(channel, max_age=max_age)
    except SlackRefused as refusal:
        if refusal.code != "channel_not_found":
            raise
        return None
    outside = info.get("is_ext_shared") or info.get("is_pending_ext_shared")
    audience: Audience = "external" if outside else "private" if info.get("is_private") else "public"
    return ChannelFacts(audience, bool(info.get("is_member", True)) and not info.get("is_archived"))


async def with_names(people: People, text: str) -> str:
    """Puts names in place of the ids of mentioned people and channels. One that Slack will not tell stays."""
    names = {}
    for token in [*dict.fromkeys(NAMED_BY_ID.findall(text))][:20]:
        with suppress(*SLACK_ERRORS):
            id = token[1:]
            names[token] = (await people.get(id)).name if token[0] == "@" else f"#{(await people.channel(id))['name']}"
    return NAMED_BY_ID.sub(lambda found: names.get(found[0]) or found[0], text)


def is_wider(audience: Audience, than: Audience) -> bool:
    order = ("private", "public", "external")
    return order.index(audience) > order.index(than)
