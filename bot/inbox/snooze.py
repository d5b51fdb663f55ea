"""How a snoozed card looks, and the job that brings it back."""

from bot.approvals import lifecycle
from bot.inbox.action_ids import InboxAction
from bot.inbox.list_views import back_from_snooze, expired_in_snooze, snoozed_card
from bot.services import Services
from bot.slack.card import Card, Extras
from store import listings, posts
from store.database import Sql
from store.follow_ups import seconds_until
from store.queue import Later

# A job that is early by up to this many seconds waits, as clocks differ. Any earlier, and the snooze was extended.
_CLOCKS_DIFFER_BY = 60


def offer_snooze(card: Card) -> Extras:
    if card.approval.state != "open" or not (listing := card.listing):
        return Extras()
    if listing.snoozed_until and listing.snoozed_by:
        return Extras(replacement=snoozed_card(card, listing.snoozed_until, listing.snoozed_by))
    return Extras(menu={InboxAction.SNOOZE: "Snooze"})


async def end_snooze(services: Services, approval_id: int) -> None:
    async with services.db.transaction() as sql:
        card = await lifecycle.lock(services, sql, approval_id)
        if not card or not (listing := card.listing) or not listing.snoozed_until:
            return
        if card.approval.state == "settled" and card.approval.reason != "expired":
            return
        if (wait := seconds_until(listing.snoozed_until)) > _CLOCKS_DIFFER_BY:
            return
        if wait > 0:
            raise Later(wait)
        await wake_card(sql, approval_id)
        # Slack notifies nobody of a changed message, so post a line in the card's thread as well.
        says = expired_in_snooze if card.approval.state == "settled" else back_from_snooze
        note = says(card.title, listing.snoozed_by or "")
        key = f"unsnoozed:{approval_id}:{listing.snoozed_until.timestamp()}"
        await posts.note_under_card(sql, services.team_id, approval_id, key, note.payload())


async def wake_card(sql: Sql, approval_id: int) -> None:
    """Ends a snooze and shows the card. The person chose this moment, so quiet hours and other holds do not apply."""
    await listings.end_snooze(sql, approval_id)
    await listings.let_through(sql, approval_id)
    await posts.refresh_card(sql, approval_id)
