"""The memory manager, and its forms."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import get_args
from zlib import crc32

from agent.memory.book import MAX_TEXT
from agent.memory.faq import MAX_TITLE
from bot.memory.lists import facts_about, forgotten
from bot.memory.notes import MemoryAction, sentence
from bot.slack.blocks import Block, actions, aside, button, divider, option, plain, small
from bot.slack.forms import field, long_field, modal, text_box
from bot.slack.text import clip
from store.memories import Category, Memory

CATEGORIES: tuple[Category, ...] = get_args(Category)

_PAGE = 20


@dataclass(frozen=True)
class Place:
    """Where in the manager a person is. It travels in the view's metadata."""

    holder: str
    category: str = "all"
    page: int = 0


def manager(place: Place, held: Sequence[Memory], whose: str, notice: str = "") -> Block:
    """`held` includes forgotten memories. `whose` and `notice` are mrkdwn."""
    kept = [each for each in reversed(held) if each.state != "retired"]
    within = {name: [each for each in kept if name in ("all", each.category)] for name in ("all", *CATEGORIES)}
    within["forgotten"] = forgotten(held)
    options = {name: option(f"{name.capitalize()} ({len(found)})", f"{name} 0") for name, found in within.items()}
    chooser = {"type": "static_select", "action_id": MemoryAction.BROWSE, "options": [*options.values()]}
    found = within[place.category]
    page = min(place.page, max(len(found) - 1, 0) // _PAGE)
    tools = [button("Add", MemoryAction.WRITE, style="primary"), button("Load FAQ", MemoryAction.FAQ)]
    toolbar = actions(chooser | {"initial_option": options[place.category]}, *tools)
    blocks = [aside(notice or f"This is {whose}."), toolbar, divider()]
    for memory in found[page * _PAGE :][:_PAGE]:
        blocks += [{"type": "section", "text": plain(sentence(memory, 600)), "accessory": _menu(memory)}]
        blocks += [small(facts_about(memory))]
    if not found:
        blocks.append(small("Nothing here yet. I learn from edits and replies to cards, or press Add."))
    turns = [("Newer", page - 1)] * (page > 0) + [("Older", page + 1)] * (len(found) > (page + 1) * _PAGE)
    if turns:
        blocks.append(
            actions(*(button(to, f"{MemoryAction.BROWSE}#{to}", f"{place.category} {at}") for to, at in turns))
        )
    return modal("Memory", blocks, metadata={"place": asdict(place)})


def memory_form(place: Place, manager_id: str, memory: Memory | None) -> Block:
    box = text_box(memory.text if memory else "", multiline=True, placeholder="Sign off with “Cheers”")
    options = {str(name): option(name.capitalize(), name) for name in CATEGORIES}
    chooser = {"type": "static_select", "placeholder": plain("Choose for me"), "options": [*options.values()]}
    if category := options.get(memory.category if memory else place.category):
        chooser["initial_option"] = category
    hint = "An address or a domain. Leave it empty for everyone."
    blocks = [
        *([_question(memory.title)] if memory and memory.title else []),
        field("text", "Memory", box | {"max_length": MAX_TEXT}),
        field("category", "Category", chooser, optional=True),
        field("scope", "Only for", text_box(memory.scope if memory else ""), optional=True, hint=hint),
    ]
    metadata = {"place": asdict(place), "manager": manager_id, "id": memory.id if memory else None}
    metadata |= {"seen": wording_of(memory)} if memory else {}
    title = "Edit memory" if memory else "Add a memory"
    return modal(title, blocks, callback_id=MemoryAction.WRITE, submit="Save", metadata=metadata)


def wording_of(memory: Memory) -> int:
    """A checksum of the memory's wording. The edit form keeps it, to detect a change made while the form was open."""
    return crc32(ascii((memory.title, memory.text, memory.scope, memory.category)).encode())


def faq_form(place: Place, manager_id: str = "") -> Block:
    replacing = {"type": "checkboxes", "options": [option("Forget loaded entries that are not in this text", "yes")]}
    blocks = [
        small("Markdown or plain text. Put each question in a heading or on a line of its own, with its answer below."),
        *long_field("faq", "FAQ", "", {}, multiline=True),
        field("replace", "Replace", replacing, optional=True),
        aside("For a long one, an operator can run `countersign faq ADDRESS FILE`."),
    ]
    metadata = {"place": asdict(place), "manager": manager_id}
    return modal("Load an FAQ", blocks, callback_id=MemoryAction.FAQ, submit="Load", metadata=metadata)


def answer_form(place: Place, question: str, answer: str) -> Block:
    blocks = [
        small("Word both so that they hold for anyone who asks. Admins can read what is saved."),
        _question(question),
        field("text", "Answer", text_box(clip(answer, MAX_TEXT), multiline=True) | {"max_length": MAX_TEXT}),
    ]
    metadata = {"place": asdict(place)}
    return modal("Save for next time", blocks, callback_id=MemoryAction.SAVE_ANSWER, submit="Save", metadata=metadata)


def _question(question: str) -> Block:
    return field("title", "Question", text_box(clip(question, MAX_TITLE)) | {"max_length": MAX_TITLE})


def _menu(memory: Memory) -> Block:
    verbs = ["Confirm"] if memory.state == "proposed" else ["Unpin" if memory.pinned else "Pin"]
    verbs = ["Restore", "History"] if memory.state == "retired" else ["Edit", *verbs, "History", "Forget"]
    options = [option(verb, f"{verb.lower()} {memory.id}") for verb in verbs]
    return {"type": "overflow", "action_id": MemoryAction.ITEM, "options": options}
