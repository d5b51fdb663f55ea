"""Memories as lists: the private answers of `/memory`, and those that a draft was given."""

from collections.abc import Sequence

from agent.memory.rules import in_words
from bot.memory.notes import sentence, what_happened
from bot.slack.blocks import Block, Message, aside, rich, says, section, small, span
from bot.slack.forms import modal
from bot.slack.text import mention, one_line, when
from store.lessons import Change
from store.memories import Memory, Source

_LIST_BUDGET = 9000
_LISTED = 40
_CHANGES = 15
_SOURCES: dict[Source, str] = {
    "typed": "typed in",
    "said": "from something said",
    "edit": "from edits",
    "choice": "from a choice on a card",
    "sent": "from Sent mail",
    "faq": "from the FAQ",
    "answer": "from a saved answer",
    "undo": "by Undo",
    "reset": "by a reset",
}

COMMANDS = {
    "list": ("list [words]", "Show memories, or those with these words"),
    "add": ("add TEXT", "Remember these words"),
    "edit": ("edit ID TEXT", "Reword a memory"),
    "forget": ("forget ID", "Forget a memory"),
    "restore": ("restore [ID]", "Bring back a forgotten memory, or list them"),
    "pin": ("pin ID", "Always use it, and never let learning change it"),
    "unpin": ("unpin ID", "Let learning change it again"),
    "history": ("history ID", "Show who changed it, and when"),
    "undo": ("undo", "Take back the last change"),
    "faq": ("faq", "Paste in an FAQ for drafts to draw on"),
    "export": ("export", "All memories and their history, as JSON"),
    "reset": ("reset", "Forget everything, after asking"),
    "help": ("help", "Show this list"),
}


def help_text() -> Message:
    lines = ["`/memory`  Browse and change memories"]
    lines += [f"`/memory {usage}`  {what}" for usage, what in COMMANDS.values()]
    others = (
        "For a shared mailbox, put its `#channel` first. Admins can also put `@person` or `team` first, "
        "as in `/memory team add Never promise a delivery date`."
    )
    introduction = "*Memory* is what I have learned from your edits and your words."
    return says(introduction, section("\n".join(lines)), aside(others))


def facts_about(memory: Memory) -> str:
    marks = [memory.short_id, memory.category, _SOURCES[memory.source]]
    marks += [f"rule: {one_line(in_words(memory.rules), 200)}"] if memory.rules and memory.source == "typed" else []
    marks += ["workspace rule"] if memory.holder == "team" else []
    marks += ["📌 pinned"] if memory.pinned else []
    marks += {"proposed": ["waits for confirmation"], "retired": ["since forgotten"]}.get(memory.state, [])
    return " · ".join(marks)


def forgotten(found: Sequence[Memory]) -> list[Memory]:
    """The forgotten memories among these, the last to go first."""
    return sorted((each for each in found if each.state == "retired"), key=lambda each: each.updated_at, reverse=True)


def listing(found: Sequence[Memory], whose: str) -> Message:
    blocks, left = [aside(f"{len(found)} in {whose}")], _LIST_BUDGET
    for memory in found[:_LISTED]:
        text, facts = sentence(memory, 600), facts_about(memory)
        if (left := left - len(text) - len(facts)) < 0:
            break
        blocks.append(rich(span(memory.short_id, "code"), f" {text}\n", span(facts.partition(" · ")[2], "italic")))
    if hidden := len(found) - len(blocks) + 1:
        blocks.append(aside(f"{hidden} more. Narrow it with `/memory list WORDS`, or browse with `/memory`."))
    return Message("1 memory" if len(found) == 1 else f"{len(found)} memories", blocks)


def history_blocks(changes: Sequence[Change]) -> list[Block]:
    hidden = len(changes) - _CHANGES
    blocks = [aside(f"{hidden} earlier changes are in `/memory export`.")] if hidden > 0 else []
    for change in changes[-_CHANGES:]:
        who = mention(change.actor) if change.actor else "an operator"
        blocks.append(aside(f"*{what_happened(change)}* · {who} · {_SOURCES[change.source]} · {when(change.at)}"))
        blocks.append(rich(sentence(change.after, 500)))
    return blocks


def used_modal(given: Sequence[Memory], total: int) -> Block:
    blocks = [block for each in given[:45] for block in (rich(sentence(each, 600)), small(facts_about(each)))]
    more = [aside(f"…and {total - len(blocks) // 2} more.")] if total > len(blocks) // 2 else []
    return modal("Memories used", [aside("This draft was given these. Change them with `/memory`."), *blocks, *more])
