"""Loads a card from the database and draws it, with what each feature adds."""

from dataclasses import replace

from bot.approvals.frame import closed_card, open_card
from bot.approvals.permissions import authority
from bot.approvals.policy import terms_for
from bot.services import Services
from bot.slack.blocks import Block, Message, button
from bot.slack.card import Card, CardAction
from bot.slack.forms import modal
from store import snapshots
from store.database import Sql
from store.snapshots import CardSnapshot


async def load_card(services: Services, sql: Sql, approval_id: int) -> Card | None:
    snapshot = await snapshots.of_card(sql, services.team_id, approval_id)
    return as_card(services, snapshot) if snapshot else None


def as_card(services: Services, snapshot: CardSnapshot) -> Card:
    return Card(**vars(snapshot), type=services.routes.action_types[snapshot.approval.action.kind])


async def with_terms(services: Services, sql: Sql, card: Card) -> Card:
    """The card, knowing whether one vote is enough. Load it this way before labelling a button that approves."""
    return replace(card, takes_one_vote=(await terms_for(sql, authority(services), card)).take_one_vote)


async def draw_card(
    services: Services, card: Card, *, short: bool = False, in_modal: bool = False
) -> tuple[Message, bool]:
    """The message, and whether it shows the whole of an open version."""
    extras = await services.reactions.card_extras(services, card)
    if replacement := next((each.replacement for each in extras if each.replacement), None):
        return replacement, False
    blocks = [block for each in extras for block in each.blocks]
    menu = {action_id: label for each in extras for action_id, label in each.menu.items()}
    if card.approval.state != "open":
        return closed_card(card, blocks, menu), False
    face = card.type.face(await with_terms(services, services.db, card), short)
    if in_modal and face.hint:
        # A modal has no thread to reply in.
        ask = [button("Ask for a change", CardAction.RESPOND, card.ref)] if "respond" in card.action.allowed else []
        has_one = any(each["action_id"] == CardAction.RESPOND for each in face.buttons)
        face = replace(face, hint="", buttons=face.buttons if has_one else [*face.buttons, *ask])
    return open_card(card, face, blocks, menu), face.whole


async def card_modal(services: Services, card: Card) -> Block:
    message, _ = await draw_card(services, card, in_modal=True)
    return modal("Countersign", message.blocks)
