"""The jobs that learn from decisions, from things said or typed, and from Sent mail. No send waits for them."""

import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from datetime import datetime
from functools import partial
from typing import Any

from agent.connectors.account import Query
from agent.connectors.errors import ConnectorError
from agent.connectors.providers import identity_of
from agent.core.gates import NOTIFY_OWNER, WRITE_EMAIL
from agent.mail.blanks import blanks_in, choices_in
from agent.mail.message import Mail
from agent.memory import edits, learner, sent
from agent.memory.apply import provider_signature
from agent.memory.book import Book, Refused
from agent.memory.language import language_of
from agent.memory.learner import Evidence
from agent.memory.own_words import text_of, unquoted
from agent.memory.recall import choose
from agent.memory.rules import Kind, rule
from agent.memory.scopes import correspondent_of, holder_of
from agent.memory.teaching import Teaching
from agent.model.client import ModelFailed
from bot.memory import notes
from bot.memory.access import access_to
from bot.services import Services
from bot.slack.card import Card, Ref
from store import choices, mailboxes, memories, posts, queue
from store.choices import Choice
from store.database import Sql
from store.mailboxes import Mailbox
from store.memories import Content, Holder, Memory

log = logging.getLogger(__name__)

_RETRY_AFTER = (60, 600, 3600)
_SENT_MAILS = 30
_OURS = ("write_email", edits.MEETING, "ask_owner", "notify_owner", "report_trouble")

Post = Callable[[Sql, str, dict[str, Any]], Awaitable[None]]


async def after_decision(sql: Sql, card: Card) -> None:
    """Queues learning after an edit, a typed message or a rejected draft. A plain approval or a Dismiss queues none."""
    approval = card.approval
    rejected_draft = approval.decision == "reject" and card.type.is_draft
    # Choosing a reply or filling in a blank changes no wording. The fact reaches later drafts through the index.
    edited = approval.decision == "edit" and not approval.action.details.completed
    if approval.action.name in _OURS and (edited or approval.message or rejected_draft):
        await queue.enqueue(sql, "learn", approval_id=approval.id, version=approval.version)


async def after_connecting(sql: Sql, mailbox: Mailbox) -> None:
    await queue.enqueue(sql, "learn_from_sent", mailbox_id=mailbox.id)


async def learn(services: Services, approval_id: int, version: int, failures: int = 0) -> None:
    if not (choice := await choices.get(services.db, services.team_id, approval_id, version)):
        return
    mailbox = await mailboxes.get(services.db, services.team_id, choice.mailbox_id)
    mail = Mail.model_validate(choice.mail) if choice.mail else None
    sender = correspondent_of(mail, identity_of(mailbox)) if mail else ""

    async def post(sql: Sql, key: str, content: dict[str, Any]) -> None:
        await posts.note_under_card(sql, services.team_id, approval_id, key, content)

    who = edits.correspondent(choice) or sender
    lesson_key = f"card:{approval_id}:{version}"
    teaching = _teaching(services, holder_of(mailbox), choice.actor, lesson_key, choice.at, who, post)
    async with retrying(services, "learn", failures, approval_id=approval_id, version=version):
        if mail and sender and not mail.automated:
            await _learn_triage(teaching, choice, mailbox, mail, sender, post)
        if choice.kind == "edit":
            await teaching.edit(choice, edits.Owner(mailbox.name, await services.people.zone(mailbox.owner)))
        elif words := unquoted(choice.message, text_of(mail)):
            language = language_of(choice.action.args.get("body") or "")
            args = choice.action.args
            left_open = choices_in(args) or blanks_in(args.get("body", ""))
            answer = bool(left_open) or choice.action.name not in ("write_email", edits.MEETING)
            await teaching.words(words, language, one_off_by_default=answer)


async def learn_from_words(
    services: Services, holder: str, user: str, words: str, key: str, at: str, failures: int = 0, **place: str | None
) -> None:
    async def post(sql: Sql, key: str, content: dict[str, Any]) -> None:
        await posts.note(sql, services.team_id, key, content, channel=place["channel"], thread_ts=place["thread_ts"])

    teaching = _teaching(services, Holder(services.team_id, holder), user, key, datetime.fromisoformat(at), "", post)
    again = {"holder": holder, "user": user, "words": words, "key": key, "at": at, **place}
    async with retrying(services, "learn_from_words", failures, **again):
        await teaching.words(unquoted(words, []))


async def learn_from_sent(services: Services, mailbox_id: int, failures: int = 0) -> None:
    mailbox = await mailboxes.get(services.db, services.team_id, mailbox_id)
    if mailbox.removed_at:
        return

    async def post(sql: Sql, key: str, content: dict[str, Any]) -> None:
        await posts.note(sql, services.team_id, key, content, recipient=mailbox.owner, channel=mailbox.channel)

    holder = holder_of(mailbox)
    teaching = _teaching(services, holder, mailbox.owner, f"sent:{mailbox.id}", mailbox.connected_at, "", post)
    async with retrying(services, "learn_from_sent", failures, mailbox_id=mailbox_id):
        found = await (await services.accounts.of(mailbox)).search(Query(folder="sent", limit=_SENT_MAILS))
        letters = sent.own_letters([each.mail for each in found], identity_of(mailbox))
        taught = {slot for each in await memories.held(services.db, holder) for slot in each.rules}
        taught |= {Kind.SIGNATURE} if provider_signature(mailbox) else set()
        await teaching.rules("sent", [each for each in sent.usual_rules(letters) if not each.rules.keys() & taught])
        if samples := sent.tone_samples(letters):
            await teaching.ask(Evidence("sent", samples))


async def retire_contradicted(services: Services, holder: str, user: str, memory_id: int, failures: int = 0) -> None:
    """Retires the memories that a newly typed one contradicts. It needs a model, so `/memory` does not wait."""
    held = await memories.held(services.db, Holder(services.team_id, holder))
    new = next((each for each in held if each.id == memory_id and each.state == "active"), None)
    if not new or not (older := [each for each in held if _may_replace(new, each)]):
        return
    nearest = await choose(services.db, services.embedder, older, new.text, learner.NEAREST_BUDGET)
    async with retrying(services, "retire_contradicted", failures, holder=holder, user=user, memory_id=memory_id):
        proposals = await learner.propose(services.models("learn"), Evidence("typed", new.text), nearest)
        named = {each.id.strip().lower() for each in proposals if each.action == "retire"}
        # The person may have lost the right to this memory since.
        with suppress(Refused):
            await _retire(services, user, new, [each for each in nearest if each.short_id in named])


def _may_replace(new: Memory, old: Memory) -> bool:
    return old.scope == new.scope and old.updated_at < new.updated_at and not (old.pinned or old.title)


async def _retire(services: Services, user: str, new: Memory, contradicted: list[Memory]) -> None:
    if not contradicted:
        return
    access = await access_to(services, user, new.holder)
    async with access.changing() as book:
        # Whatever was changed while the model was thinking stays.
        for old in contradicted:
            if book.find(new.id) == new and book.find(old.id) == old:
                await book.retire(old)
        if book.changes:
            key = f"contradicted:{book.lesson.id}"
            note = notes.changed(book, f"In {access.whose}, {new.short_id} says otherwise.", key)
            await posts.note(book.sql, services.team_id, key, note.payload(), recipient=user)


async def _learn_triage(
    teaching: Teaching, choice: Choice, mailbox: Mailbox, mail: Mail, sender: str, post: Post
) -> None:
    if not (_replied_to_a_notice(choice) or _rejected_in_silence(choice)):
        return
    past = await choices.about_sender(teaching.db, mailbox.id, mail.sender.address.lower(), choice.at, 20)
    past = [each for each in past if each.mail and sender in Mail.model_validate(each.mail).authors]
    if _rejected_in_silence(choice):
        if [_rejected_in_silence(each) for each in past[:3]] in ([True, True], [True, True, False]):
            question = notes.rejected_twice(str(Ref(choice.approval_id, choice.version)), sender)
            async with teaching.db.transaction() as sql:
                await post(sql, notes.sorting_key(choice.approval_id), question.payload())
        return
    hint = Content(category="triage", text="Their mail may need a reply even when it reads like news", scope=sender)
    notices = [each for each in past if each.proposed.name == NOTIFY_OWNER.name]
    twice = [_replied_to_a_notice(each) for each in notices[:2]] == [True, True]
    await teaching.rules("choice", [rule(Kind.TRIAGE, "respond", sender) if twice else hint], part="triage")


def _replied_to_a_notice(choice: Choice) -> bool:
    return choice.proposed.name == NOTIFY_OWNER.name and choice.kind in ("respond", "edit")


def _rejected_in_silence(choice: Choice) -> bool:
    return choice.kind == "reject" and choice.action.name == WRITE_EMAIL.name and not choice.message


def _teaching(
    services: Services, holder: Holder, actor: str, key: str, at: datetime, correspondent: str, post: Post
) -> Teaching:
    model, embedder = services.models("learn"), services.embedder
    return Teaching(services.db, model, embedder, holder, actor, key, at, correspondent, partial(_announce, post))


async def _announce(post: Post, book: Book) -> None:
    key = notes.learned_key(book.lesson.id)
    await post(book.sql, key, notes.learned(book, key).payload())


@asynccontextmanager
async def retrying(services: Services, job: str, failures: int, **arguments: Any) -> AsyncIterator[None]:
    """Queues the job again if the model or the mailbox fails, up to three times and with growing delays."""
    try:
        yield
    except (ModelFailed, ConnectorError) as error:
        log.warning("Job %s learned nothing more (%s), try %d", job, type(error).__name__, failures + 1)
        if failures < len(_RETRY_AFTER):
            await queue.enqueue(services.db, job, after=_RETRY_AFTER[failures], failures=failures + 1, **arguments)
