"""One mail can reach two mailboxes, or one by two routes. Each card then says what became of the other.

That must not give away a blind copy, so a card names another person's mailbox only if the mail's To or Cc does.
"""

from agent.connectors.providers import identity_of
from agent.mail.message import Mail
from bot.services import Services
from bot.slack.blocks import Block, warning
from bot.slack.card import Card, Extras
from store import posts, snapshots
from store.database import Sql
from store.snapshots import CardSnapshot

_MOST_SHOWN = 3


async def card_extras(services: Services, card: Card) -> Extras:
    if card.approval.state != "open":
        return Extras()
    # A mail's thread can have a meeting and then a reply. Its last card tells the most.
    latest = {other.thread.mail_id: other for other in await _copies(services.db, card) if _may_show(card, other)}
    return Extras([_line(card, other) for other in latest.values()][:_MOST_SHOWN])


async def notice_card(sql: Sql, card: Card) -> None:
    if card.approval.version == 1:
        await _redraw_the_others(sql, card)


async def notice_ending(services: Services, card: Card) -> None:
    if card.has_copies and card.approval.state == "settled":
        async with services.db.transaction() as sql:
            await _redraw_the_others(sql, card)


async def _redraw_the_others(sql: Sql, card: Card) -> None:
    for other in await _copies(sql, card):
        if other.approval.state == "open":
            await posts.refresh_card(sql, other.approval.id)


async def _copies(sql: Sql, card: Card) -> list[CardSnapshot]:
    if not card.has_copies or not card.stored or not card.mail:
        return []
    # Some senders give every mail the same Message-ID. A list changes the subject, the text and From, but not the date.
    return [
        other
        for other in await snapshots.of_copies(sql, card.approval.team_id, card.stored)
        if other.stored and Mail.model_validate(other.stored.content).date == card.mail.date
    ]


def _may_show(card: Card, other: CardSnapshot) -> bool:
    assert card.mail and other.mailbox
    if card.desk.channel:
        has_both = other.desk.channel == card.desk.channel
    else:
        has_both = card.desk.owner in (other.desk.owner, *other.desk.approvers)
    return has_both or any(identity_of(other.mailbox).owns(each.address) for each in (*card.mail.to, *card.mail.cc))


def _line(card: Card, other: CardSnapshot) -> Block:
    assert card.mailbox and other.mailbox
    approval = other.approval
    where = (
        "This mail came twice."
        if other.mailbox.id == card.mailbox.id
        else f"{other.mailbox.address} got this mail too."
    )
    if (approval.outcome == "done" and approval.action.kind == "draft") or approval.reason == "answered":
        return warning(where, "That copy has been answered, so yours would be a second reply.")
    if approval.reason == "replaced":
        return warning(where, "The sender wrote there again, so check whether that was answered.")
    if approval.state == "settled":
        return warning(where, "Its other card ended with no reply sent.")
    return warning(where, "Its other card is still waiting, so take care that it is answered only once.")
