"""Short messages about memory: what was learned or changed, and the questions that only a person may settle."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Self, assert_never

from agent.memory.book import Book, Unkept
from agent.memory.rules import in_words
from agent.memory.scopes import circle_of, scopes_of
from bot.slack.blocks import Block, Message, actions, aside, button, rich, says, small, span
from bot.slack.text import escape, mention, one_line
from store.lessons import Change, Lesson
from store.mailboxes import Mailbox
from store.memories import Category, Content, Holder

_SHOWN = 8
_NOTES: dict[Category, str] = {
    "writing": "a note on how to write",
    "scheduling": "a note on meetings",
    "contact": "a note on a contact",
    "fact": "a fact",
    "triage": "a note on sorting mail",
}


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


def command_for(holder: Holder, person: str | None, mailbox: Mailbox | None) -> str:
    """How `person` begins a command about this holder's memory."""
    if holder.mailbox_id and mailbox:
        return f"/memory {mailbox.address}"
    return "/memory" if holder.user == person else "/memory @NAME" if holder.user else "/memory team"


def sentence(content: Content, limit: int = 300) -> str:
    text = f"{content.title} → {content.text}" if content.title else content.text
    return one_line(text, limit) + (f" (for {content.scope})" if content.scope else "")


def what_happened(change: Change) -> str:
    before, after = change.before, change.after
    if after.state != "active":
        return "Forgot" if after.state == "retired" else "Suggested"
    if not before or before.state != "active":
        return "Restored" if before and before.state == "retired" else "Added"
    if before.pinned != after.pinned and before.text == after.text:
        return "Pinned" if after.pinned else "Unpinned"
    return "Changed"


def understood(content: Content) -> str:
    whom = f"for {content.scope}" if content.scope else "for everyone"
    if content.rules:
        return f"Understood as a rule {whom}: {one_line(in_words(content.rules), 300)}"
    return f"Understood as {_NOTES[content.category]}, {whom}. I pass it to the model as written."


def learned(book: Book, note: str = "", command: str = "/memory") -> Message:
    """What a lesson stored, and what it could not. `command` begins a command about this memory."""
    lesson, changes = book.lesson, book.changes
    start = "Learned from your Sent mail" if lesson.source == "sent" else "Learned"
    verbs = {"retired": "Forgot", "proposed": "Not in force until you confirm", "active": start}
    lines = [
        f"{verbs[each.after.state]}: {sentence(each.after)}{_as_a_note(each)}{_in_place_of(each)}" for each in changes
    ]
    lines += [_unkept(each, command) for each in book.unkept]
    ref = LessonRef(book.holder.key, lesson.id, note)
    buttons = _buttons(ref, changes)
    if any(can_narrow(each, lesson) for each in changes):
        buttons.append(button("Only for this sender", MemoryAction.NARROW, str(ref)))
    said = [small("\n".join(lines[at : at + 4])) for at in range(0, len(lines), 4)]
    return Message(lines[0], [*said, *_outranked(book), *([actions(*buttons)] if changes else [])])


def _as_a_note(change: Change) -> str:
    """Says so when a person's words became a note for the model, and not a rule that code applies."""
    after = change.after
    is_a_note = change.source == "said" and after.state == "active" and not after.rules
    return f" ({_NOTES[after.category]})" if is_a_note else ""


def nothing_stored(command: str) -> Message:
    return says(f"I stored nothing from that. To have it kept as you typed it, use `{escape(command)} add TEXT`.")


def not_read(problem: str, command: str) -> Message:
    later = f"I will try again later. To have it kept now, use `{escape(command)} add TEXT`."
    return says(f"I have not stored that. {escape(problem)} {later}")


def about_a_card(message: Message, correspondent: str) -> Message:
    source = [small(f"From the card for {correspondent}")] if correspondent else []
    return Message(message.text, [*source, *message.blocks])


def can_narrow(change: Change, lesson: Lesson) -> bool:
    wider = set(scopes_of([lesson.correspondent])) - {lesson.correspondent} if lesson.correspondent else set()
    return change.after.state == "active" and change.after.scope in wider


def changed(book: Book, heading: str = "", note: str = "", *, read: bool = False, command: str = "/memory") -> Message:
    """Lists changes made by hand. `heading` is mrkdwn. `read` adds how the person's words were understood."""
    holder, lesson, changes = book.holder, book.lesson, book.changes
    lines = []
    for each in changes[:_SHOWN]:
        lines.append(f"{what_happened(each)} m{each.memory_id}: {sentence(each.after)}")
        lines += [understood(each.after)] if read and each.after.state != "retired" else []
    lines += [f"…and {len(changes) - _SHOWN} more"] if len(changes) > _SHOWN else []
    blocks = [*([aside(heading)] if heading else []), rich("\n".join(lines)), *_outranked(book)]
    blocks += [small(_unkept(each, command)) for each in book.unkept[:_SHOWN]]
    if any(each.after.state == "proposed" for each in changes):
        blocks.append(aside(f"No mail is ignored until {mention(holder.user) if holder.user else 'someone'} confirms."))
    if lesson.source != "undo":
        blocks.append(actions(*_buttons(LessonRef(holder.key, lesson.id, note), changes)))
    return Message(lines[0], blocks)


def undone(user: str, changes: Sequence[Change]) -> Message:
    lines = [f"{'Forgot' if each.after.state == 'retired' else 'Back to'}: {sentence(each.after)}" for each in changes]
    return Message("Undone", [aside(f"Undone by {mention(user)}."), small("\n".join(lines[:_SHOWN]))])


def confirm_reset(holder: Holder, count: int, whose: str, resets: int) -> Message:
    """The button carries how many `resets` came before, so that it works only once."""
    text = f"Forget all of {whose} ({count} in all), and the past corrections that drafts learn from?"
    confirm = button("Forget all", MemoryAction.RESET, f"{holder.key} {resets}", "danger")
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


def _in_place_of(change: Change) -> str:
    before, after = change.before, change.after
    replaced = before and before.state == after.state == "active" and before.text != after.text
    return f", in place of: {one_line(before.text, 200)}" if before and replaced else ""


def _unkept(unkept: Unkept, command: str) -> str:
    id, says = (unkept.memory.short_id, sentence(unkept.memory, 200)) if unkept.memory else ("", "")
    start = f"Not stored: {one_line(unkept.text, 200)}" if unkept.text else "Not forgotten"
    match unkept.why:
        case "known":
            waits = unkept.memory and unkept.memory.state == "proposed"
            return f"{id} already says: {says}" + (f"\nIt waits for Confirm in {command}." if waits else "")
        case "pinned":
            return f"{start}\n{id} is pinned, and says: {says}\nTo change it, type {command} edit {id} TEXT."
        case "contradicted":
            return f"{start}\n{id} says: {says}\nTo change it, type {command} edit {id} TEXT."
        case "newer":
            return f"{start}\nMemory was changed on this point since. See it with {command} list."
        case "full":
            return f"{start}\nMemory is full. Make room with {command} forget ID."
        case "unfounded":
            return f"{start}\nI could not match it to your words. To keep it, type {command} add TEXT."
    assert_never(unkept.why)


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
