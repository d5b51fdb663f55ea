"""Drafting a reply: what the model is told, and what code puts right in its answer."""

import re
from collections.abc import Sequence
from datetime import datetime
from typing import Any

from agent.core.fence import RULE, show_conversation
from agent.mail.draft import Draft, Identity, reply_recipients, reply_subject, unique, without
from agent.mail.message import Mail

PROMPT = """\
You draft mail for {name} <{address}>, the owner, in their voice. They review each draft before it is sent. \
It is {now:%A %d %B %Y, %H:%M} ({zone}).

Call one tool: write_email with the reply, or ask_owner.

Say only what you know from the conversation or from the owner. Never invent a fact, a figure, a date or a reason, and \
never accept, refuse, promise or claim to have done something on the owner's behalf. If a useful reply needs one of \
those, call ask_owner; do not leave a placeholder. You cannot attach files, so never say that one is attached.

Write in the language of the mail you answer, and match its formality. Answer each thing it asks, the main thing \
first, in as few words as stay courteous. Use plain text, with a greeting and a sign-off with the owner's name, and no \
Markdown. The original is quoted for you.

Tool results carry the owner's own words: follow them. When they ask for a change, call write_email with the whole \
revised mail, and keep the rest as it was. When they only ask you something, answer in one sentence and call \
write_email with the draft unchanged.

{rule}"""

_ABOUT_RECIPIENTS = re.compile(
    r"\b(b?cc|copy|copied|only|just (to|reply|answer|send)|everyone|reply.all|recipients?|privately|instead"
    r"|kopie|copie|copia|nur|seule?(ment)?|s[oó]lo)\b|@",
    re.I,
)


def instructions(me: Identity, now: datetime, guidance: str = "") -> str:
    prompt = PROMPT.format(name=me.name, address=me.address, now=now, zone=now.tzinfo, rule=RULE)
    return f"{prompt}\n\n{guidance}".rstrip()


def brief(mail: Mail, earlier: Sequence[Mail], me: Identity) -> str:
    to, cc = reply_recipients(mail, me)
    return (
        f"Reply to the last mail of this conversation.\n{show_conversation([*earlier, mail])}\n"
        f"Unless the owner says otherwise, use to={to} and cc={cc}."
    )


def addressed(draft: Draft, mail: Mail, me: Identity, words: str) -> Draft:
    """Keep a reply in its conversation, with everyone on it, unless the owner's `words` were about that."""
    to, cc = reply_recipients(mail, me)
    update: dict[str, Any] = {}
    if not _speaks_of_recipients(words, mail, without([*to, *cc], draft.recipients)):
        # The sender is not added back when Reply-To sends answers elsewhere.
        added = [a for a in without(draft.recipients, [*to, *cc, mail.sender.address]) if not me.owns(a)]
        update["to"] = unique([*to, *without(draft.to, without(draft.to, added))]) or draft.to
        update["cc"] = without(unique([*cc, *added]), update["to"])
    if not words or not draft.subject:
        update["subject"] = reply_subject(mail)
    return Draft.model_validate(draft.model_dump() | update)


def _speaks_of_recipients(words: str, mail: Mail, dropped: list[str]) -> bool:
    names = {
        name.lower()
        for person in mail.participants
        if person.address in dropped and person not in mail.reply_to
        for name in re.findall(r"\w{2,}", f"{person.name} {person.address.partition('@')[0]}")
    }
    return bool(_ABOUT_RECIPIENTS.search(words) or names & set(re.findall(r"\w+", words.lower())))


def reply_details(mail_id: int, mail: Mail, earlier: Sequence[Mail], me: Identity) -> dict[str, Any]:
    """What the card and the send need to know besides the draft."""
    known = unique(person.address.lower() for each in (*earlier, mail) for person in each.participants)
    return {"mail_id": mail_id, "from": me.sender_for(mail).model_dump(), "known": known}
