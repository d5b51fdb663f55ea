"""Who can read a channel, and whether the bot may post there."""

from dataclasses import dataclass

from bot.slack.client import SlackRefused
from bot.slack.people import People
from store.desks import Audience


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


def is_wider(audience: Audience, than: Audience) -> bool:
    order = ("private", "public", "external")
    return order.index(audience) > order.index(than)
