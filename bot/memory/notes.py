"""Short messages about memory: what was learned or changed, and the questions that only a person may settle."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Self

from agent.memory.book import Book
from agent.memory.scopes import circle_of, scopes_of
from bot.slack.blocks import Block, Message, actions, aside, button, rich, small, span
from bot.slack.text import mention, one_line
from store.lessons import Change, Lesson
from store.memories import Content, Holder

_SHOWN = 8


class MemoryAction(StrEnum):
    """Action and callback ids. Posted buttons carry them, so a value never changes."""

    UNDO = "memory.undo"
    NARROW = "memory.narrow"
    CONFIRM = "memory.confirm"
    RESET = "memory.reset"
    USED = "memory.used"
    UNWANTED = "memory.unwanted"
    SORT = "memory.sort"
    SAVE_ANSWER = "memory.save_answer"
    MISSED = "memory.missed"
    OPEN = "memory.open"
    BROWSE = "memory.browse"
    ITEM = "memory.item"
    WRITE = "memory.write"
    FAQ = "memory.faq"


@dataclass(frozen=True)
class LessonRef:
    """What a lesson's buttons carry. The click is checked against the holder that it names."""

    holder: str
    lesson_id: int
    note: str = ""
    """The key of the post that shows the lesson. Empty if it was shown in a private answer."""

    def __str__(self) -> str:
        return f"{self.holder} {self.lesson_id} {self.note}".strip()

    @classmethod
    def parse(cls, value: str) -> Self:
        holder, lesson_id, *note = value.split()
        return cls(holder, int(lesson_id), *note)


def learned_key(lesson_id: int) -> str:
    return f"learned:{lesson_id}"


def sorting_key(approval_id: int) -> str:
    return f"sorting:{approval_id}"


def sentence(content: Content, limit: int = 300) -> str:
    text = f"{content.title} → {content.text}" if content.title else content.text
    return one_line(text, limit) + (f" (for {content.scope})" if content.scope else "")


def what_happened(change: Change) -> str:
    before, after = change.before, change.after
    if after.state != "active":
        return "Forgot" if after.state == "retired" else "Suggested"
    if not before or before.state != "active":
        return "Restored" if before and before.state == "retired" else "Added"
    if before.pinned != after.pinned:
        return "Pinned" if after.pinned else "Unpinned"
    return "Changed"


def learned(book: Book, note: str = "") -> Message:
    lesson, changes = book.lesson, book.changes
    start = "Learned from your Sent mail" if lesson.source == "sent" else "Learned"
    verbs = {"retired": "Forgot", "proposed": "Not in force until you confirm", "active": start}
    lines = [f"{verbs[each.after.state]}: {sentence(each.after)}" for each in changes]
    ref = LessonRef(book.holder.key, lesson.id, note)
    buttons = _buttons(ref, changes)
    if any(can_narrow(each, lesson) for each in changes):
        buttons.append(button("Only for this sender", MemoryAction.NARROW, str(ref)))
    return Message(lines[0], [small("\n".join(lines[:_SHOWN])), *_outranked(book), actions(*buttons)])


def can_narrow(change: Change, lesson: Lesson) -> bool:
    wider = set(scopes_of([lesson.correspondent])) - {lesson.correspondent} if lesson.correspondent else set()
    return change.after.state == "active" and change.after.scope in wider


def changed(book: Book, heading: str = "", note: str = "") -> Message:
    """The message that lists the changes that a person made by hand. `heading` is mrkdwn."""
    holder, lesson, changes = book.holder, book.lesson, book.changes
    lines = [f"{what_happened(each)} m{each.memory_id}: {sentence(each.after)}" for each in changes[:_SHOWN]]
    lines += [f"…and {len(changes) - _SHOWN} more"] if len(changes) > _SHOWN else []
    blocks = [*([aside(heading)] if heading else []), rich("\n".join(lines)), *_outranked(book)]
    if any(each.after.state == "proposed" for each in changes):
        blocks.append(aside(f"No mail is ignored until {mention(holder.user) if holder.user else 'someone'} confirms."))
    if lesson.source != "undo":
        blocks.append(actions(*_buttons(LessonRef(holder.key, lesson.id, note), changes)))
    return Message(lines[0], blocks)


def undone(user: str, changes: Sequence[Change]) -> Message:
    lines = [f"{'Forgot' if each.after.state == 'retired' else 'Back to'}: {sentence(each.after)}" for each in changes]
    return Message("Undone", [aside(f"Undone by {mention(user)}."), small("\n".join(lines[:_SHOWN]))])


def confirm_reset(holder: Holder, count: int, whose: str) -> Message:
    text = f"Forget all of {whose} ({count} in all), and the past corrections that drafts learn from?"
    confirm = button("Forget all", MemoryAction.RESET, holder.key, "danger")
    return Message("Forget everything?", [aside(text), actions(confirm)])


def unwanted(ref: str, sender: str, *, drafts: bool) -> Message:
    buttons = [_sort("Silence this sender", ref, "ignore", "sender")]
    if (circle := circle_of(sender)) != sender:
        buttons.append(_sort(f"Silence all of {circle}", ref, "ignore", "domain"))
    buttons += [_sort("Tell me, but do not draft", ref, "notify", "sender")] if drafts else []
    question = rich("Stop showing mail from ", span(sender, "bold"), "?")
    where = aside("Silenced mail is listed in `/inbox ignored`.")
    return Message("Stop showing these?", [question, where, actions(*buttons)])


def rejected_twice(ref: str, sender: str) -> Message:
    text = f"The last two drafts to {sender} were rejected. Should I treat their mail differently?"
    buttons = [_sort("Tell me, but do not draft", ref, "notify", "sender")]
    return Message(text, [small(text), actions(*buttons, _sort("Silence this sender", ref, "ignore", "sender"))])


def _outranked(book: Book) -> list[Block]:
    above = book.outranked_by
    return [small(f"A workspace rule comes first: {sentence(above)}. An admin can change that.")] if above else []


def _sort(label: str, ref: str, classification: str, width: str) -> Block:
    return button(label, f"{MemoryAction.SORT}#{classification}-{width}", f"{ref} {classification} {width}")


def _buttons(ref: LessonRef, changes: Sequence[Change]) -> list[Block]:
    undo = button("Undo", MemoryAction.UNDO, str(ref))
    if any(each.after.state == "proposed" for each in changes):
        return [button("Confirm", MemoryAction.CONFIRM, str(ref), "primary"), undo]
    return [undo]
