"""Snoozing a card: it shrinks to one line and leaves every list, until its time or until it changes."""

from contextlib import suppress

from bot.approvals.cards import card_modal, load_card
from bot.approvals.clicks import refuse
from bot.approvals.decide import Refusal, refusal_to_act
from bot.approvals.refusals import explain
from bot.inbox.action_ids import InboxAction
from bot.inbox.preference_clicks import ask_when
from bot.inbox.snooze import wake_card
from bot.inbox.time_form import read_time
from bot.services import Services
from bot.slack.blocks import notice_modal, rich
from bot.slack.card import Card, FieldErrors, Ref
from bot.slack.client import SLACK_ERRORS
from bot.slack.payloads import Click, Payload, Submission, field_errors
from store import listings, posts, queue
from store.follow_ups import seconds_until


async def open_snooze(services: Services, click: Click) -> None:
    if card := await _clicked(services, click):
        title = card.title
        await ask_when(services, click, "Snooze", rich(title), InboxAction.SNOOZE)


async def snooze(services: Services, form: Submission) -> Payload | None:
    card = await _actionable(services, form.user, form.metadata["of"])
    if isinstance(card, Refusal):
        return {"response_action": "update", "view": notice_modal(explain(card, form.user))}
    try:
        until = read_time(form)
    except FieldErrors as wrong:
        return field_errors(form, wrong.errors)
    async with services.db.transaction() as sql:
        await listings.snooze(sql, card.approval.id, until, form.user)
        await queue.enqueue(sql, "end_snooze", after=seconds_until(until), approval_id=card.approval.id)
        await posts.refresh_card(sql, card.approval.id)
    # Clearing also closes the card's own modal, if the form was opened from there.
    return {"response_action": "clear"}


async def unsnooze(services: Services, click: Click) -> None:
    if card := await _clicked(services, click):
        async with services.db.transaction() as sql:
            await wake_card(sql, card.approval.id)
        if click.view and click.view["type"] == "modal":
            with suppress(*SLACK_ERRORS):
                await services.slack.call(
                    "views.update", view_id=click.view["id"], view=await card_modal(services, card)
                )


async def _clicked(services: Services, click: Click) -> Card | None:
    card = await _actionable(services, click.user, click.value)
    if isinstance(card, Card):
        return card
    async with services.db.transaction() as sql:
        await refuse(sql, click, card)
    return None


async def _actionable(services: Services, person: str, ref: str) -> Card | Refusal:
    """The card if the person may act on it, else the refusal. Snoozing approves nothing, so any version will do."""
    if not (card := await load_card(services, services.db, Ref.parse(ref).approval_id)):
        return Refusal("gone")
    return await refusal_to_act(services, services.db, person, card) or card
