"""Drafting a mail, for a reply, a nudge or a request in Slack: the one prompt, and what code puts right afterwards."""

import logging
import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any, ClassVar

from langchain.agents.middleware import AgentMiddleware, ModelResponse
from langchain_core.messages import SystemMessage

from agent.connectors.errors import ConnectorError
from agent.core.context import Context
from agent.core.fence import RULE
from agent.core.gates import WRITE_EMAIL, MailDetails, Proposal, owner_words
from agent.core.run import Facts, Handler, Request, Run, RunState
from agent.mail.draft import Draft, Identity, reply_recipients, reply_subject, unique, without
from agent.mail.message import Mail
from agent.memory.apply import apply_rules
from agent.memory.recall import guidance

log = logging.getLogger(__name__)

PROMPT = """\
You draft mail for {name} <{address}>, the owner, in their voice. They review each draft before it is sent. \
It is {now:%A %d %B %Y, %H:%M} ({zone}).

{task}

Say only what you know from the conversation or from the owner. Never invent a fact, a figure, a date or a reason, and \
never accept, refuse, promise or claim to have done something unless the owner said to. Leave no placeholder. You \
cannot attach files, so never say that you did.

Write in the language of the conversation, or else of the owner's request, and match its formality. Put the main thing \
first, in as few words as stay courteous. Use plain text, with a greeting and a sign-off with the owner's name, and no \
Markdown. The last mail is quoted for you. When the owner asks for a change to a draft, give the whole revised mail, \
and keep the rest as it was.

{rule}"""

_AT_A_CARD = """\
Tool results carry the owner's own words: follow them. When they only ask you something, answer in one sentence and \
call write_email with the draft unchanged."""

_ABOUT_RECIPIENTS = re.compile(
    r"\b(b?cc|copy|copied|only|just (to|reply|answer|send)|everyone|reply.all|recipients?|privately|instead"
    r"|kopie|copie|copia|nur|seule?(ment)?|s[oó]lo)\b|@",
    re.I,
)


def instructions(task: str, me: Identity, now: datetime, guidance: str = "") -> str:
    prompt = PROMPT.format(name=me.name, address=me.address, now=now, zone=now.tzinfo, task=task, rule=RULE)
    return f"{prompt}\n\n{guidance}".rstrip()


class Drafting(AgentMiddleware[RunState, Context]):
    """Instructs an agent that writes to the people on its thread's mail, with the memories that apply to them."""

    task: ClassVar[str]

    async def awrap_model_call(self, request: Request, handler: Handler) -> ModelResponse[Any]:
        context = request.runtime.context
        mail, me = context.mail, context.me
        recalled = await guidance(context, reply_recipients(mail, me)[0], f"{mail.subject}\n{mail.text}")
        system = SystemMessage(instructions(f"{self.task} {_AT_A_CARD}", me, await context.now(), recalled.text))
        state: Any = {**request.state, **Facts.of(request.state).noting(recalled=recalled.ids)}
        return await handler(request.override(system_message=system, state=state))


async def earlier_mails(context: Context) -> list[Mail]:
    """The mails before this thread's mail. Empty if the mailbox cannot be read, which leaves only quoted history."""
    assert context.stored
    try:
        account = await context.accounts.of(context.mailbox)
        return await account.conversation(context.mail, context.stored.ref) if context.stored.ref else []
    except ConnectorError:
        log.warning("Thread %s drafts from one mail: the mailbox could not be read", context.thread.id)
        return []


async def finished(draft: Draft, mail: Mail | None, context: Context, words: str) -> Draft:
    """A model's draft with the recipients of a reply to `mail`, and the greeting and sign-off that the owner taught."""
    name = ""
    if mail:
        draft = addressed(draft, mail, context.me, words)
        name = next((each.name for each in mail.participants if each.address.lower() == draft.to[0].lower()), "")
    return apply_rules(await context.memories_for(draft.to), context.mailbox, draft, words, name=name)


async def _prepare_reply(draft: Draft, run: Run) -> Proposal:
    draft = await finished(draft, run.context.mail, run.context, "\n".join(owner_words(run.messages)))
    return Proposal(draft.model_dump(), run.facts.about)


WRITE_REPLY = replace(WRITE_EMAIL, prepare=_prepare_reply)


def addressed(draft: Draft, mail: Mail, me: Identity, words: str) -> Draft:
    """Gives a reply its conversation's recipients and subject, unless the owner's `words` asked for others."""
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


def reply_details(mail_id: int, mail: Mail, earlier: Sequence[Mail], me: Identity) -> MailDetails:
    known = unique(person.address.lower() for each in (*earlier, mail) for person in each.participants)
    return MailDetails(mail_id=mail_id, sender=me.sender_for(mail), known=known)
