"""Routes a request to a waiting card, or else to a thread of its own, so that no waiting card holds it up."""

import json
import re
from datetime import timedelta

from agent.conversation.addressee import Meant, share_out
from agent.conversation.lookup import Lookup
from agent.memory.signals import learn_from_words
from agent.model.client import ModelFailed
from bot.approvals.cards import load_card
from bot.approvals.permissions import may_read
from bot.approvals.thread_replies import reply_to_card
from bot.approvals.typed_words import meaning
from bot.conversation import answers
from bot.services import Services
from bot.slack.blocks import Message
from bot.slack.card import Card
from bot.slack.payloads import Said
from bot.slack.text import one_line
from store import approvals, posts, requests, threads
from store.database import Sql
from store.mailboxes import Mailbox
from store.requests import Request

GRAPH = "conversation"

_STILL_THE_TOPIC = timedelta(hours=1)


async def take_request(services: Services, request_id: int) -> None:
    db = services.db
    request = await requests.get(db, services.team_id, request_id)
    if not request or request.state != "new":
        return
    waiting = await _cards_in_view(services, request)
    agrees = meaning(request.text) != "feedback"
    if not waiting:
        meant: Meant | None = Meant(new_request=request.text)
    else:
        meant = Meant(for_a_card=request.text) if agrees else await _share_out(services, request, waiting)
    async with db.transaction() as sql:
        if not await requests.is_still_new(sql, request.id):
            return
        if not meant:
            await ask_which(services, sql, request, waiting, or_new=True)
            return
        if meant.new_request:
            await begin(services, sql, await requests.take(sql, request.id, meant.new_request))
            if not meant.for_a_card:
                return
            request = await requests.add_beside(sql, request.id, meant.for_a_card)
        # A "send it" that the model cut out of a longer message may have had a condition, so it never approves.
        agrees = meaning(request.text) != "feedback"
        if agrees and (meant.new_request or not waiting[1:]):
            await requests.take(sql, request.id, request.text)
            await requests.note_card(sql, request.id, waiting[-1])
            await show(sql, request, answers.NOT_FROM_HERE)
        elif waiting[1:]:
            await ask_which(services, sql, request, waiting, or_new=True)
        else:
            await pass_to_card(services, sql, await requests.take(sql, request.id, request.text), waiting[0])


async def begin(services: Services, sql: Sql, request: Request) -> None:
    boxes = [*(await Lookup.of(sql, services.accounts, request)).mailboxes.values()]
    if not boxes:
        await show(sql, request, answers.NO_MAILBOX)
        return
    typed = re.findall(r"[\w.+-]+@[\w.-]*\w", request.text.lower())
    mailbox = next((each for each in boxes if each.address.lower() in typed), boxes[0])
    await start_thread(sql, request, mailbox)
    await learn_from_words(
        *(sql, request.team_id, request.person, request.text),
        key=_as_said(request).key,
        channel=request.channel,
        thread_ts=request.answer_under,
        mailbox=mailbox,
    )


async def start_thread(sql: Sql, request: Request, mailbox: Mailbox) -> None:
    thread = await threads.create(
        sql, mailbox, GRAPH, channel=request.channel, thread_ts=request.answer_under, start_after=0
    )
    await requests.give_to(sql, request.id, thread.id)


async def pass_to_card(services: Services, sql: Sql, request: Request, approval_id: int) -> None:
    await requests.note_card(sql, request.id, approval_id)
    await show(sql, request, answers.FOR_THE_CARD)
    await reply_to_card(services, sql, _as_said(request), approval_id)


async def ask_which(services: Services, sql: Sql, request: Request, waiting: list[int], *, or_new: bool) -> None:
    cards = [card for card in await _load(services, sql, waiting) if await may_read(services, request.person, card)]
    if not cards:
        await requests.change_state(sql, request.id, "new", "taken")
        await reply_to_card(services, sql, _as_said(request), waiting[-1])
    elif await requests.change_state(sql, request.id, "new", "asking"):
        titles = {card.approval.id: one_line(card.title, 70) for card in cards}
        await show(sql, request, answers.which_card(request.id, titles, or_new=or_new))


async def show(sql: Sql, request: Request, message: Message, step: int = 0) -> None:
    """Posts or updates the request's message for `step`. Step 0 replaces the "Working on it" note."""
    place = {"channel": request.channel, "thread_ts": request.answer_under}
    await posts.note(sql, request.team_id, request.note_key(step), message.payload(), **place)


async def unsettled(services: Services, sql: Sql, approval_ids: list[int]) -> list[int]:
    found = [await approvals.get(sql, services.team_id, id) for id in approval_ids]
    return [each.id for each in found if each and each.state != "settled"]


async def _cards_in_view(services: Services, request: Request) -> list[int]:
    """The waiting cards that a message may mean: those in its Slack thread or, in a DM, of a recent last request."""
    db = services.db
    if request.thread_ts:
        ids = await posts.cards_in_thread(db, request.team_id, request.channel, request.thread_ts)
        if ids:
            return await unsettled(services, db, ids)
    for last in [] if request.shared else (await requests.before(db, request))[-1:]:
        if not last.thread_ts and request.created_at - last.created_at < _STILL_THE_TOPIC:
            made = await approvals.of_thread(db, last.thread_id) if last.thread_id else []
            return await unsettled(services, db, [last.approval_id] if last.approval_id else [a.id for a in made])
    return []


async def _share_out(services: Services, request: Request, waiting: list[int]) -> Meant | None:
    """Asks the model to split a message into card feedback and a new request. None if it cannot tell."""
    cards = await _load(services, services.db, waiting)
    shown = [
        f"{one_line(card.title, 200)}\n{card.action.name} {json.dumps(card.action.args, ensure_ascii=False)}"
        for card in cards
    ]
    try:
        return await share_out(services.models("triage"), request.text, shown)
    except ModelFailed:
        return None


async def _load(services: Services, sql: Sql, approval_ids: list[int]) -> list[Card]:
    return [card for id in approval_ids if (card := await load_card(services, sql, id))]


def _as_said(request: Request) -> Said:
    assert request.ts
    return Said(request.person, request.text, request.channel, request.ts, request.thread_ts, not request.shared, False)
