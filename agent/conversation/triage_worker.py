"""The triage worker: finds mail, and says which of it needs the person. The mail server does the searching."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Literal

from pydantic import BaseModel, Field

from agent.connectors.account import Query
from agent.conversation.brief import SETTLED, show_card, standing
from agent.conversation.lookup import Lookup, Named
from agent.conversation.turn import Result, Turn
from agent.past.terms import Topic
from store import found_mails

MOST = 20
CLOSEST = "No mail has all those words. These come closest."
_EXCERPT = 300
# Mail that was never triaged shares this many characters, so that the supervisor can judge it.
_FOR_UNSORTED, _MOST_OF_ONE = 4000, 1000


_MEANS = {"respond": "needs a reply", "notify": "worth knowing", "ignore": "can be ignored"}


class Search(BaseModel):
    """Find mail, and see how each starts. Every field that is set must match."""

    words: str = ""
    sender: str = Field(default="", description="Part of a name or address")
    recipient: str = ""
    subject: str = ""
    days: int = Field(default=0, ge=0, le=20_000, description="1 is today, 0 any time")
    unread: bool = False
    folder: Literal["inbox", "sent", "all"] = "all"
    needs_me: bool = Field(default=False, description="For “what needs me?”")
    limit: int = Field(default=10, ge=1)


async def triage(search: Search, turn: Turn) -> Result:
    now = await turn.now()
    # "What needs me?" looks back at least a week, since a mail that needs an answer may be days old.
    days = max(search.days, 7 if search.needs_me else 0)
    query = Query(
        words=search.words,
        sender=search.sender,
        recipient=search.recipient,
        subject=search.subject,
        since=start_of(now, days) if days else None,
        unread=search.unread,
        folder="inbox" if search.needs_me else search.folder,
        limit=MOST if search.needs_me else min(search.limit, MOST),
    )
    found = await turn.lookup.search(query, best_first=True)
    if search.needs_me:
        return await _what_needs_them(found, query, turn)
    if not found:
        return Result("No mail matches. Try once with fewer words, or say so.", missed=nothing_found(query))
    shown = [each.shown(_EXCERPT, await _note_on(turn.lookup, each)) for each in found]
    order = "best" if query.terms else "newest"
    more = [f"These are only the {order} {len(found)}."] if len(found) == query.limit else []
    more = more if found[0].has_every_word else [CLOSEST]
    return Result("\n".join([*shown, *more]), found)


def start_of(now: datetime, days: int) -> datetime:
    """Midnight on the first of the last `days` days, today being one."""
    return now.replace(hour=0, minute=0, second=0, microsecond=0) - timedelta(days=days - 1)


def nothing_found(query: Query) -> str:
    parts = {"with": query.words, "from": query.sender, "to": query.recipient, "with the subject": query.subject}
    wanted = [f"{label} “{text[:100]}”" for label, text in parts.items() if text]
    where = {"inbox": ["in the inbox"], "sent": ["in Sent"], "all": []}[query.folder]
    when = [f"since {query.since:%a %d %b}"] if query.since else []
    return " ".join([f"I found no {'unread ' if query.unread else ''}mail", *wanted, *where, *when]) + "."


async def notes_on(lookup: Lookup, mails: Sequence[Named], query: Query) -> dict[int, str]:
    """A note on each mail's state, by id. For a mail with no card or verdict, Sent is searched for a reply."""
    notes = {each.id: await _note_on(lookup, each) for each in mails}
    if unknown := [each for each in mails if not notes[each.id]]:
        sent = await lookup.search(Query(since=query.since, folder="sent", limit=query.limit))
        # A forward also names the mail as its parent, so a reply is recognised by its recipient too.
        replies = {
            (id, to.address.lower()) for each in sent for id in each.mail.parents for to in each.mail.participants
        }
        for each in unknown:
            if any((each.mail.message_id, author) in replies for author in each.mail.authors):
                notes[each.id] = "already answered"
    return notes


async def _note_on(lookup: Lookup, named: Named) -> str:
    """What has become of a mail's card, or else how it was sorted. Empty if the assistant never took it in."""
    if not (stored := await found_mails.taken_in(lookup.db, named.mailbox.id, named.fingerprint)):
        return ""
    pressing = stored.triage and stored.triage["priority"] in ("high", "urgent")
    priority = f", {stored.triage['priority']} priority" if stored.triage and pressing else ""
    if card := await found_mails.last_card_about(lookup.db, stored.id):
        return standing(card) + (priority if not card.outcome else "")
    return _MEANS[stored.triage["classification"]] + priority if stored.triage else ""


async def _what_needs_them(found: Sequence[Named], query: Query, turn: Turn) -> Result:
    lookup = turn.lookup
    cards = await found_mails.waiting_cards(lookup.db, [*lookup.mailboxes])
    about_mail = [(card.mailbox_id, id) for card in cards if (id := card.action.details.mail_id)]
    waiting = [await lookup.stored(*each) for each in about_mail[:MOST]]
    mails = list({each.id: each for each in (*waiting, *found)}.values())
    notes = await notes_on(lookup, mails, query)
    open_now = [each for each in mails if notes[each.id] not in (_MEANS["ignore"], *SETTLED)]
    share = min(_FOR_UNSORTED // (sum(not notes[each.id] for each in open_now) or 1), _MOST_OF_ONE)
    lines = [f"Cards waiting in Slack: {len(cards)}. Mails that need nothing: {len(mails) - len(open_now)}."]
    for each in open_now:
        note = notes[each.id]
        lines.append((await _in_short(lookup, each)).shown(_EXCERPT if note else share, note or "unsorted"))
    others = [await show_card(lookup, card) for card in cards if not card.action.details.mail_id][:MOST]
    remarks = [] if mails else [nothing_found(query)]
    if len(found) == query.limit:
        remarks.append(f"I looked at the newest {query.limit} mails in the inbox.")
    if len(about_mail) > MOST:
        remarks.append(f"{len(cards)} cards wait in all. /inbox lists them.")
    return Result("\n".join([*lines, *others, *remarks]), waiting, remarks)


async def _in_short(lookup: Lookup, named: Named) -> Named:
    """The mail with its summary in place of its text, or else with its text but no greeting and signature."""
    stored = await found_mails.taken_in(lookup.db, named.mailbox.id, named.fingerprint)
    text = stored.triage["summary"] if stored and stored.triage else Topic.of(named.mail).text
    return replace(named, place="", mail=named.mail.model_copy(update={"text": text}))
