"""Makes every change to memory. Changes are grouped into lessons, and recorded so that they can be undone.

Learning never touches a memory that is pinned, or that was changed after the moment that it learns from.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import lru_cache
from typing import Literal, Self

from agent.memory.rules import Kind, silences
from agent.memory.scopes import scopes_of
from store import corrections, lessons, memories
from store.database import Sql
from store.lessons import Change, Lesson
from store.memories import Content, Holder, Memory, Source

CAP = 200
FAQ_CAP = 500
MAX_TEXT = 1500

_INFERRED = ("said", "edit", "sent")


class Refused(Exception):
    """A change that cannot be made. The message is for the person who asked for it."""


@dataclass(frozen=True)
class Unkept:
    """Something that was not stored, or not forgotten, and why. The person who taught it is told."""

    text: str
    """Empty if the change was to forget `memory`."""
    why: Literal["known", "pinned", "newer", "contradicted", "full", "unfounded"]
    memory: Memory | None = None


@dataclass
class Book:
    """One holder's memory, open for one lesson. Use it inside one transaction."""

    sql: Sql
    holder: Holder
    lesson: Lesson
    held: list[Memory]
    newer: list[Change] | None
    """The changes made since the event being learned from. None when a person changes memory by hand."""
    changes: list[Change] = field(default_factory=list)
    unkept: list[Unkept] = field(default_factory=list)
    outranked_by: Memory | None = None
    """A workspace rule that keeps one of the changes from having any effect."""

    @classmethod
    async def by_hand(
        cls, sql: Sql, holder: Holder, actor: str | None, source: Source = "typed", correspondent: str = ""
    ) -> Self:
        await lessons.lock(sql, holder)
        lesson = await lessons.begin(sql, holder, source, actor, None, correspondent, None)
        assert lesson
        return cls(sql, holder, lesson, await memories.held(sql, holder), None)

    @classmethod
    async def learning(
        cls, sql: Sql, holder: Holder, actor: str | None, source: Source, key: str, at: datetime, correspondent: str
    ) -> Self | None:
        """Opens the book to learn from an event. None if it was learned already, or memory was reset since."""
        await lessons.lock(sql, holder)
        reset = await lessons.last_reset(sql, holder)
        if reset and reset > at:
            return None
        if not (lesson := await lessons.begin(sql, holder, source, actor, key, correspondent, at)):
            return None
        return cls(sql, holder, lesson, await memories.held(sql, holder), await lessons.changes(sql, holder, since=at))

    @classmethod
    async def reopened(cls, sql: Sql, holder: Holder, lesson_id: int) -> Self | None:
        """Opens a lesson that was made by hand to add to it, so that one Undo takes back all. None if it was undone."""
        await lessons.lock(sql, holder)
        if not (lesson := await lessons.get(sql, holder, lesson_id)) or lesson.undone:
            return None
        changes = await lessons.changes(sql, holder, lesson_id=lesson_id)
        return cls(sql, holder, lesson, await memories.held(sql, holder), None, changes)

    def find(self, memory_id: int) -> Memory | None:
        return next((each for each in self.held if each.id == memory_id), None)

    async def add(self, content: Content, *, confirmed: bool = False) -> Memory | None:
        """Saves a memory, reusing a duplicate or replacing a rule that it contradicts. None if it was not saved."""
        content = self._signed(content, confirmed)
        alike = [each for each in self.held if _same_subject(each, content)]
        if same := next((each for each in reversed(alike) if _repeats(each, content)), None):
            return await self.repeat(same)
        if any(_same_subject(each.before or each.after, content) for each in self.newer or []):
            self.unkept.append(Unkept(content.text, "newer"))
            return None
        if self._kept_out_by(alike, content.text):
            return None
        if not (rivals := [each for each in alike if content.state == "active" or each.state == "proposed"]):
            return await self._write(None, content) if await self._make_room(content) else None
        for rival in rivals[1:]:
            await self.retire(rival)
        return await self._write(rivals[0], replace(content, pinned=content.pinned or rivals[0].pinned))

    async def update(self, memory: Memory, content: Content, *, confirmed: bool = False) -> Memory | None:
        content = self._signed(replace(content, pinned=memory.pinned), confirmed or _silences_alike(memory, content))
        if _repeats(memory, content) and (self.newer is not None or _wording(memory) == _wording(content)):
            return await self.repeat(memory)
        rivals = [each for each in self.held if each.id != memory.id and _same_subject(each, content)]
        if self._kept_out_by([memory, *rivals], content.text):
            return None
        if content.state == "proposed" and self.newer is not None:
            return await self.add(content)
        for rival in rivals if content.state == "active" else []:
            await self.retire(rival)
        return await self._write(memory, content)

    async def understand(self, memory: Memory, parts: Sequence[Content]) -> None:
        """Replaces a typed memory by what it was read as. That comes late, so a rule typed after it still wins."""
        later = {each.memory_id for each in await lessons.changes(self.sql, self.holder, since=self.lesson.at)}
        before = next(each.before for each in self.changes if each.memory_id == memory.id)
        for place, part in enumerate(parts):
            content = self._signed(part, bool(before and _silences_alike(before, part)))
            rivals = [each for each in self.held if each.id != memory.id and _same_subject(each, content)]
            if newer := next((each for each in rivals if each.id in later), None):
                self.unkept.append(Unkept(content.text, "contradicted", newer))
                content = replace(content, state="retired")
            rivals = rivals if content.state == "active" else []
            for rival in rivals:
                await self.retire(rival)
            if not place or (not newer and await self._make_room(content)):
                pinned = any(each.pinned for each in (memory, *rivals))
                await self._write(None if place else memory, replace(content, pinned=pinned))

    async def repeat(self, memory: Memory) -> Memory:
        await memories.repeat(self.sql, memory)
        if self.lesson.source == "said" and all(each.memory_id != memory.id for each in self.changes):
            self.unkept.append(Unkept(memory.text, "known", memory))
        return memory

    async def retire(self, memory: Memory) -> None:
        if not self._kept_out_by([memory], ""):
            await self._write(memory, replace(memory, state="retired"))
            await corrections.drop_behind(self.sql, memory.id)

    async def restore(self, memory: Memory) -> None:
        """Brings back a forgotten memory, in place of any that has since taken its subject."""
        content = replace(memory, state="proposed" if silences(memory) else "active")
        for rival in [each for each in self.held if _same_subject(each, content) and content.state == "active"]:
            await self.retire(rival)
        await self._make_room(content)
        await self._write(memory, content)

    async def pin(self, memory: Memory, pinned: bool) -> None:
        if memory.pinned != pinned:
            await self._write(memory, replace(memory, pinned=pinned))

    async def confirm(self, memory: Memory) -> None:
        await self.update(memory, replace(memory, state="active"), confirmed=True)

    async def reset(self) -> None:
        for memory in [*self.held]:
            await self.retire(memory)
        await corrections.drop_all(self.sql, self.holder)

    async def undo(self, lesson: Lesson) -> None:
        """Put back what a lesson changed, except for memories that were reworded or forgotten since."""
        await lessons.mark_undone(self.sql, lesson)
        for change in reversed(await lessons.changes(self.sql, self.holder, lesson_id=lesson.id)):
            now = await memories.get(self.sql, self.holder, change.memory_id)
            if now and change.before and _wording(change.before) == _wording(change.after):
                # The lesson only pinned or unpinned it, perhaps before the model had read it.
                if now.state != "retired":
                    await self.pin(now, change.before.pinned)
            elif now and _wording(now) == _wording(change.after):
                back = change.before or replace(now, state="retired")
                if change.after.pinned != now.pinned:
                    back = replace(back, pinned=now.pinned)
                # A rule that comes back takes the place of one that was made while it was away.
                for rival in [each for each in self.held if each.id != now.id and back.state == "active"]:
                    if _same_subject(rival, back):
                        await self.retire(rival)
                await self._write(now, back)
                if lesson.source == "edit":
                    await corrections.drop_behind(self.sql, now.id)

    def _signed(self, content: Content, confirmed: bool) -> Content:
        if Kind.TRIAGE in content.rules and not content.scope:
            raise Refused("A rule for sorting mail needs an address or a domain. Fill in “Only for”.")
        state = "proposed" if silences(content) and not confirmed else content.state
        return replace(content, source=self.lesson.source, author=self.lesson.actor, state=state)

    def _protected(self, memory: Memory) -> bool:
        return self.newer is not None and (memory.pinned or any(each.memory_id == memory.id for each in self.newer))

    def _kept_out_by(self, affected: Sequence[Memory], text: str) -> bool:
        """Whether learning must leave one of these memories alone. If so, notes that `text` was not kept."""
        if memory := next(filter(self._protected, affected), None):
            self.unkept.append(Unkept(text, "pinned" if memory.pinned else "newer", memory))
        return bool(memory)

    async def _make_room(self, content: Content) -> bool:
        alike = [each for each in self.held if bool(each.title) == bool(content.title)]
        cap = FAQ_CAP if content.title else CAP
        if len(alike) < cap:
            return True
        inferred = [each for each in alike if each.source in _INFERRED and not (each.pinned or self._protected(each))]
        if inferred:
            await self.retire(min(inferred, key=lambda each: (bool(each.rules), each.updated_at)))
        elif self.newer is None:
            what = "FAQ entries" if content.title else "memories"
            raise Refused(f"There is room for {cap} {what}, and that is not enough. Forget some first.")
        else:
            self.unkept.append(Unkept(content.text, "full"))
        return bool(inferred)

    async def _write(self, before: Memory | None, content: Content) -> Memory:
        after = await memories.write(self.sql, self.holder, before.id if before else None, content)
        if (at := next((at for at, each in enumerate(self.changes) if each.memory_id == after.id), None)) is None:
            self.changes.append(await lessons.record(self.sql, self.lesson, after.id, before, after))
        else:
            self.changes[at] = await lessons.amend(self.sql, self.changes[at], after)
        self.held = [each for each in self.held if each.id != after.id] + ([after] if after.state != "retired" else [])
        if after.rules and after.state == "active" and self.holder.key != "team":
            above = await memories.in_force(self.sql, Holder.team(self.holder.team_id), scopes_of([after.scope]))
            self.outranked_by = next((each for each in above if each.rules.keys() & after.rules), self.outranked_by)
        return after


@lru_cache(maxsize=2 * (CAP + FAQ_CAP))
def _plain(text: str) -> str:
    return " ".join(re.findall(r"\w+|[^\w\s.,!?;:'\"“”‘’]", text.casefold()))


def _wording(content: Content) -> tuple[object, ...]:
    return content.text, content.title, content.scope, content.category, content.rules, content.state


def _same_subject(old: Content, new: Content) -> bool:
    if old.scope != new.scope:
        return False
    if old.title or new.title:
        return _plain(old.title) == _plain(new.title)
    return bool(old.rules and old.rules.keys() <= new.rules.keys()) or _plain(old.text) == _plain(new.text)


def _repeats(old: Memory, new: Content) -> bool:
    # Typed words are kept as typed, even when they make the same rule as before.
    same_words = _plain(old.text) == _plain(new.text) or (bool(new.rules) and new.source != "typed")
    in_force = old.state == "active" or new.state == "proposed"
    # Words that have not been read for rules yet repeat the same words that have.
    same_rules = old.rules == new.rules or not new.rules
    return same_words and in_force and same_rules and (old.scope, old.title) == (new.scope, new.title)


def _silences_alike(old: Content, new: Content) -> bool:
    return old.state == "active" and silences(old) and old.scope == new.scope
