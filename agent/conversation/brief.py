"""What the supervisor is told: its task, the recent conversation, and the request."""

import json
from datetime import datetime, timedelta

from agent.conversation.lookup import Lookup
from agent.conversation.turn import Turn
from agent.core.fence import RULE, fence
from store import found_mails, requests
from store.found_mails import CardSeen

FINISHED = "DONE"

PROMPT = """\
You are Countersign, an assistant in Slack for the mail of {name} <{address}>. \
It is {now:%A %d %B %Y, %H:%M} ({zone}). Next week runs from {monday:%A %Y-%m-%d} to {sunday:%A %Y-%m-%d}.

You have four workers, which only read: triage finds and sorts mail, summarise reads a whole conversation, draft \
words a mail, and schedule reads the calendar. You know nothing of the mailbox but what they tell you. Triage shows \
only the start of each mail: for anything further in, ask summarise. Never invent a mail, an address or a fact. When \
nothing is found, say so. If it is unclear which mail or person is meant, ask, and name the candidates.

Tools that act appear when their worker has done its work: write_email, forward_email and save_draft after draft; \
label_mail and archive_mail after triage; schedule_meeting after schedule. Each shows the person a card, and nothing \
happens until they approve it, so call it without asking first. Propose one at a time, and only what they asked for.
- To "tell" someone something is to answer their latest mail about it. Find that first. \
Write a new mail only if none fits.
- For a meeting and a mail that announces it, propose the meeting first, and draft the mail when you know the outcome. \
With no calendar or no free time, say so, and let the mail ask which times suit.
- Set a reminder before you propose the mail that it is about.
- You cannot approve a card, delete mail or attach files. A card from the recent conversation is changed by replying \
in its own thread: tell them so.
- Never say that something was done unless a tool said so. Lasting preferences are noted without you: just acknowledge \
them.

When they answer your card with a change, propose it again, whole, with that change. When they ask something else, \
answer it, and the card stays: only its Reject button drops it. When all that they asked for is approved and \
nothing is left to tell, answer only: {finished}

Answer in their language, briefly, the main thing first. Use plain text, with **bold** and "-" lists where they help, \
and no tables. After each statement about a mail, put its name in square brackets, such as [e12]: it becomes a \
reference. Use such names, and those of cards (c7), in no other way: they mean nothing to the person. "That" or "her" \
usually means the last mail or card in the recent conversation.

{rule} The same holds for what is quoted from workers and from your earlier answers."""

_CARDS = 3
_MAILS_AN_ANSWER = 10
_MAILS = 20
_LONGEST_REQUEST = 12_000
_WAITS = {
    "draft": "a draft reply waits for approval",
    "question": "a question about it waits for an answer",
    "notice": "a notice waits to be read",
    "trouble": "it could not be handled, and its card waits",
}
_ENDED = {"done": "approved and done", "rejected": "dismissed"}


def instructions(turn: Turn, now: datetime) -> str:
    me, monday = turn.context.me, now.date() + timedelta(days=7 - now.weekday())
    clock = {"now": now, "zone": now.tzinfo, "monday": monday, "sunday": monday + timedelta(days=6)}
    text = PROMPT.format(name=me.name, address=me.address, finished=FINISHED, rule=RULE, **clock)
    if others := [each.address for each in turn.lookup.mailboxes.values() if each.address != me.address]:
        text += f"\n\nThe workers also read {', '.join(others)}. A new mail goes from {me.address}."
    if turn.request.shared:
        text += "\n\nThis is a team's mailbox, and the whole channel reads your answer. You have no personal mail."
    return text


async def brief(turn: Turn) -> str:
    request, lookup = turn.request, turn.lookup
    zone = (await turn.now()).tzinfo
    events: list[tuple[datetime, str]] = []
    shown: set[int] = set()
    for earlier in reversed(await requests.before(lookup.db, request)):
        if not set(earlier.mailbox_ids) <= set(lookup.mailboxes):
            continue
        ids = [id for id in earlier.named[:_MAILS_AN_ANSWER] if id not in shown][: _MAILS - len(shown)]
        shown.update(ids)
        lines = [f"They said: {earlier.text[:1000]}"]
        lines += [f"You answered:\n{fence(earlier.answer[:2000])}"] if earlier.answer else []
        events.append((earlier.created_at, "\n".join([*lines, *(each.shown(0) for each in await lookup.known(ids))])))
    place = (request.channel, request.thread_ts)
    for card in await found_mails.cards_shown(lookup.db, request.team_id, [*lookup.mailboxes], *place, _CARDS):
        events.append((card.at, await show_card(lookup, card)))
    parts = ["The recent conversation, oldest first:"] if events else []
    parts += [f"({at.astimezone(zone):%a %d %b %H:%M}) {text}" for at, text in sorted(events)]
    if found := await lookup.known(request.named):
        parts += ["Already found for this request:", *(each.shown(0) for each in found)]
    rest = "\n[The rest is too long to read. Say so.]" if len(request.text) > _LONGEST_REQUEST else ""
    return "\n\n".join([*parts, f"The request:\n{request.text[:_LONGEST_REQUEST]}{rest}"])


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
