"""A job that retires the memories that a newly typed one contradicts. It needs a model, so `/memory` does not wait."""

from contextlib import suppress

from agent.memory import learner
from agent.memory.book import Refused
from agent.memory.recall import choose
from bot.memory import notes
from bot.memory.access import access_to
from bot.memory.learn import retrying
from bot.services import Services
from store import memories, posts
from store.memories import Holder, Memory


async def retire_contradicted(services: Services, holder: str, user: str, memory_id: int, failures: int = 0) -> None:
    held = await memories.held(services.db, Holder(services.team_id, holder))
    new = next((each for each in held if each.id == memory_id and each.state == "active"), None)
    if not new or not (older := [each for each in held if _may_replace(new, each)]):
        return
    nearest = await choose(services.db, services.embedder, older, new.text, learner.NEAREST_BUDGET)
    async with retrying(services, "retire_contradicted", failures, holder=holder, user=user, memory_id=memory_id):
        proposals = await learner.propose(services.models("learn"), learner.Evidence("typed", new.text), nearest)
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
