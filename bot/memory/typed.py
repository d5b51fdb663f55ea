"""A memory that a person types is stored at once, as a note that drafts get. A job then has the model read it."""

from dataclasses import replace
from typing import Any

from agent.memory import learner, vetting
from agent.memory.book import Book, Refused, Unkept
from agent.memory.learner import Evidence, Proposed
from agent.memory.recall import choose
from agent.model.client import ModelFailed
from bot.memory.access import access_to
from bot.memory.learn import retrying
from bot.services import Services
from bot.slack.blocks import Message, given, says
from bot.slack.payloads import Command
from bot.slack.text import escape
from store import lessons, memories, posts, queue
from store.database import Sql
from store.memories import Category, Content, Holder, Memory


async def store(
    book: Book, old: Memory | None, text: str, scope: str, category: Category | None, command: Command | None = None
) -> bool:
    """Stores the words, and queues their reading. False if memory has them already.

    A `category`, or a `scope` other than the old one, is the person's own choice, which the reading leaves alone.
    """
    # Words about sorting could silence a sender, so the model that sorts gets them only once they have been read.
    meanwhile = category or (old.category if old else "fact")
    content = Content(category="fact" if meanwhile == "triage" else meanwhile, text=text, scope=scope)
    memory = await (book.update(old, content) if old else book.add(content))
    if not memory or not book.changes:
        return False
    await queue.enqueue(
        book.sql,
        "read_memory",
        holder=book.holder.key,
        user=book.lesson.actor,
        memory_id=memory.id,
        lesson_id=book.lesson.id,
        **given(category=category, keep_scope=scope != (old.scope if old else "")),
        **given(channel=command and command.channel, response_url=command and command.response_url),
    )
    return True


async def read_memory(
    services: Services, holder: str, user: str, memory_id: int, failures: int = 0, **more: Any
) -> None:
    """Gives a typed memory its rules, category and scope, forgets what it contradicts, and says so.

    `more` is the rest of what `store` queues.
    """
    db, whose = services.db, Holder(services.team_id, holder)
    held = await memories.held(db, whose)
    typed = await lessons.changes(db, whose, memory_id=memory_id, lesson_id=more.get("lesson_id"))
    memory = next((each for each in held if each.id == memory_id), None)
    if not memory or not typed or memory.text != typed[-1].after.text:
        return
    lesson_id, key = typed[-1].lesson_id, f"read:{typed[-1].lesson_id}"
    # A command is answered where it was typed, but after a retry nobody is looking there.
    place = {} if failures else given(channel=more.get("channel"), response_url=more.get("response_url"))

    async def tell(sql: Sql, message: Message) -> None:
        if place:
            await queue.enqueue(sql, "whisper", user=user, content=message.payload(), **place)
        else:
            await posts.note(sql, services.team_id, key, message.payload(), recipient=user)

    later = {memory_id, *(each.memory_id for each in await lessons.changes(db, whose, since=typed[-1].at))}
    older = [each for each in held if each.id not in later and not each.title]
    nearest = await choose(db, services.embedder, older, memory.text, learner.NEAREST_BUDGET)
    async with retrying(services, "read_memory", failures, holder=holder, user=user, memory_id=memory_id, **more):
        try:
            access = await access_to(services, user, holder)
            evidence = Evidence("typed", memory.text, memory.scope)
            answer = await learner.propose(services.models("learn"), evidence, nearest)
            async with db.transaction() as sql:
                book = await Book.reopened(sql, whose, lesson_id)
                if book and (now := book.find(memory_id)) and now.text == memory.text:
                    keep_scope = bool(more.get("keep_scope")) or now.scope != typed[-1].after.scope
                    parts = vetting.parts_of(now, answer.lessons, keep_scope=keep_scope)
                    await book.understand(now, [_filed(each, more.get("category")) for each in parts])
                    await _retire_contradicted(book, answer.lessons, nearest)
                    await access.account_for(book, read=True)
                    await tell(sql, access.receipt(book, "" if place else key, read=True))
        except Refused as refusal:
            async with db.transaction() as sql:
                await tell(sql, _unread(memory, str(refusal)))
        except ModelFailed as failure:
            if not failures:
                async with db.transaction() as sql:
                    await tell(sql, _unread(memory, f"{escape(str(failure))} I will try again later."))
            raise


def _filed(part: Content, chosen: Category | None) -> Content:
    return replace(part, category=chosen) if chosen and not part.rules else part


async def _retire_contradicted(book: Book, proposals: list[Proposed], nearest: list[Memory]) -> None:
    """Leaves alone what is pinned, is for other people, or was changed while the model was thinking."""
    named = {each.id.strip().lower() for each in proposals if each.action == "retire"}
    scopes = {each.after.scope for each in book.changes if each.after.state == "active"}
    for seen in nearest:
        old = book.find(seen.id)
        if old and old.short_id in named and old.text == seen.text and old.scope in scopes:
            if old.pinned:
                book.unkept.append(Unkept("", "pinned", old))
            else:
                await book.retire(old)


def _unread(memory: Memory, problem: str) -> Message:
    return says(f"{memory.short_id} is stored and drafts get it, but I could not read it for rules. {problem}")
