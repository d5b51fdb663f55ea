"""Describes cards and their state in text for a model."""

import json

from agent.conversation.lookup import Lookup
from agent.core.fence import fence
from store.found_mails import CardSeen

_WAITS = {
    "draft": "a draft reply waits for approval",
    "question": "a question about it waits for an answer",
    "notice": "a notice waits to be read",
    "trouble": "it could not be handled, and its card waits",
}
_ENDED = {"done": "approved and done", "rejected": "dismissed"}


def standing(card: CardSeen) -> str:
    if card.snoozed and not card.outcome:
        return "they snoozed its card, so it can wait"
    if not card.outcome:
        return _WAITS.get(card.action.kind, "a card waits for approval")
    replied = card.outcome == "done" and card.action.name == "write_email"
    return "already answered" if replied else _ENDED.get(card.outcome, "dealt with")


async def show_card(lookup: Lookup, card: CardSeen) -> str:
    action = card.action
    state = _ENDED.get(card.outcome, "closed") if card.outcome else "waiting"
    lines = [f"Card c{card.id}: {action.name}, {state}", fence(json.dumps(action.args, ensure_ascii=False)[:500])]
    if mail_id := action.details.mail_id:
        lines.append(f"It is about {(await lookup.stored(card.mailbox_id, mail_id)).shown(200)}")
    return "\n".join(lines)
