"""Learns from one edit or remark: the habits that code counts, then what a model finds, as separate lessons."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from datetime import datetime

from langchain_core.language_models import BaseChatModel

from agent.mail.message import Mail
from agent.memory import edits, learner, vetting
from agent.memory.book import Book
from agent.memory.embeddings import Embedder
from agent.memory.learner import Evidence
from agent.memory.own_words import what_changed
from agent.memory.recall import choose
from agent.memory.scopes import scopes_of
from store import choices, corrections, lessons, mailboxes, memories
from store.choices import Choice
from store.database import Database
from store.lessons import Change
from store.memories import Content, Holder, Source

_HISTORY = 60


@dataclass(frozen=True)
class Teaching:
    """Learns from one thing that a person did or said. Running it again with the same `key` changes nothing."""

    db: Database
    model: BaseChatModel
    embedder: Embedder | None
    holder: Holder
    actor: str | None
    key: str
    at: datetime
    correspondent: str
    announce: Callable[[Book], Awaitable[None]]
    """Called inside the transaction of each lesson that has something to tell."""

    async def rules(self, source: Source, contents: list[Content], *, part: str = "rules") -> None:
        if contents:
            async with self._lesson(source, f"{self.key}:{part}") as book:
                if book:
                    for content in contents:
                        await book.add(content)

    async def edit(self, choice: Choice, owner: edits.Owner) -> None:
        """Learns from a person's edit of a draft or a meeting. Raises `ModelFailed`."""
        await self.rules("edit", await self._habits(choice, owner))
        if choice.action.name != "write_email":
            return
        before, after = edits.letters(choice, owner.name)
        mail = Mail.model_validate(choice.mail) if choice.mail else None
        only = bool(choice.alone and mail and not mail.parents)
        if before and (change := await asyncio.to_thread(what_changed, before.message, after.message, mail, only=only)):
            await self.ask(Evidence("edit", change, self.correspondent), about=after.message[:500])

    async def ask(self, evidence: Evidence, about: str = "") -> None:
        """Asks the model what to learn. An edit of wording is also kept, as an example `about` that text.

        Raises `ModelFailed`.
        """
        if await self.model_lesson():
            return
        scopes = scopes_of([self.correspondent])
        held = [each for each in await memories.held(self.db, self.holder) if not each.title]
        held = [each for each in held if each.scope in scopes or each.scope in evidence.text.lower()]
        nearest = await choose(self.db, self.embedder, held, evidence.text, learner.NEAREST_BUDGET)
        answer = await learner.propose(self.model, evidence, nearest)
        source: Source = "edit" if evidence.kind == "edit" else "sent" if evidence.kind == "sent" else "said"
        async with self._lesson(source, model_key(self.key)) as book:
            if book:
                await vetting.take(book, answer.lessons, evidence, nearest)
                if source == "edit" and self.actor and not answer.only_details:
                    await corrections.add(book.sql, self.holder, book.lesson.id, self.actor, about, evidence.text)

    async def model_lesson(self) -> int | None:
        """The id of the lesson in which the model's answer was taken, once it has been."""
        return await lessons.taught(self.db, self.holder, model_key(self.key))

    async def _habits(self, choice: Choice, owner: edits.Owner) -> list[Content]:
        if not (slots := edits.slots_edited(choice, owner)):
            return []
        history = await choices.approved(self.db, await self._mailbox_ids(choice), choice.at, _HISTORY)
        held, found = await memories.held(self.db, self.holder), []
        changes, reset = await lessons.changes(self.db, self.holder), await lessons.last_reset(self.db, self.holder)
        # A failed send is approved a second time. Count each approval once, and prefer its edit.
        once = {each.approval_id: each for each in sorted(history, key=lambda each: each.kind == "edit")}
        for slot in slots:
            since = _last_word_on(slot, changes, reset)
            recent = [each for each in history if each is once[each.approval_id] and (not since or each.at > since)]
            if recent and recent[-1].approval_id == choice.approval_id:
                found += edits.rules_from(slot, recent, held, owner)
        return found

    async def _mailbox_ids(self, choice: Choice) -> list[int]:
        user = self.holder.user
        owned = await mailboxes.connected(self.db, self.holder.team_id, owner=user) if user else []
        return [choice.mailbox_id, *(each.id for each in owned if not each.channel)]

    @asynccontextmanager
    async def _lesson(self, source: Source, key: str) -> AsyncIterator[Book | None]:
        async with self.db.transaction() as sql:
            book = await Book.learning(sql, self.holder, self.actor, source, key, self.at, self.correspondent)
            yield book
            if book and (book.changes or book.unkept):
                await self.announce(book)


def model_key(key: str) -> str:
    """The key of the lesson that takes the model's answer about an event."""
    return f"{key}:model"


def _last_word_on(slot: str, changes: list[Change], reset: datetime | None) -> datetime | None:
    """When the slot's rule was last stated, undone, forgotten or reset. Earlier edits do not count towards a rule."""
    stated = (change for change in changes if change.source != "edit")
    moments = [change.at for change in stated if slot in change.after.rules | (change.before or change.after).rules]
    return max(filter(None, [*moments, reset]), default=None)
