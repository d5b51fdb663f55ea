"""Modals and their fields. A Slack box holds 3,000 characters, so longer text is spread over several."""

import json
from collections.abc import Mapping
from itertools import pairwise
from typing import Any

from bot.slack.blocks import Block, actions, button, given, plain, section
from bot.slack.card import CardAction
from bot.slack.payloads import Submission
from bot.slack.text import pieces

_PART = 2500  # under the limit, to leave room to type


def field(block_id: str, label: str, element: Block, *, optional: bool = False, hint: str = "") -> Block:
    words = given(label=plain(label, 2000), hint=hint and plain(hint, 2000))
    element = {"action_id": "value", **element}
    return {"type": "input", "block_id": block_id, "element": element, "optional": optional, **words}


def text_box(initial: str = "", *, multiline: bool = False, placeholder: str = "") -> Block:
    shown = given(initial_value=initial, placeholder=placeholder and plain(placeholder, 150))
    return {"type": "plain_text_input", "multiline": multiline, **shown}


def modal(
    title: str, blocks: list[Block], *, callback_id: str = "", submit: str = "", metadata: Mapping[str, Any] = {}
) -> Block:
    return {
        "type": "modal",
        "title": plain(title, 24),
        "close": plain("Cancel" if submit else "Close"),
        "blocks": blocks,
        "callback_id": callback_id,
        "private_metadata": json.dumps(metadata, separators=(",", ":")),
        **given(submit=submit and plain(submit, 24)),
    }


def fits_a_modal(view: Block) -> bool:
    return len(view["blocks"]) <= 100 and len(json.dumps(view)) < 240_000 and len(view["private_metadata"]) <= 3000


def notice_modal(words: str) -> Block:
    return modal("Countersign", [section(words)])


def changed(typed: Mapping[str, Any], opened: Mapping[str, Any]) -> dict[str, Any]:
    """The settings that differ from what the form opened with. Saving only these keeps any change made meanwhile."""
    return {name: value for name, value in typed.items() if value != opened.get(name)}


def long_field(
    name: str, label: str, text: str, joins: dict[str, list[str]], *, optional: bool = False, multiline: bool = False
) -> list[Block]:
    """The boxes for a long text. Slack trims each, so the gaps are put in `joins`: keep that in the form's metadata."""
    parts = pieces(text, _PART)
    if gaps := [_gap(before, after) for before, after in pairwise(parts)]:
        joins[name] = gaps
    blocks = [field(name, label, text_box(parts[0].strip(), multiline=multiline), optional=optional)]
    blocks += [_continued(name, label, place, part.strip(), multiline) for place, part in enumerate(parts[1:], 2)]
    if multiline:
        blocks.append({**actions(button("More room", CardAction.MORE_ROOM, name)), "block_id": f"{name}+"})
    return blocks


def with_more_room(blocks: list[Block], name: str) -> list[Block]:
    ids = [block.get("block_id", "") for block in blocks]
    label, at = blocks[ids.index(name)]["label"]["text"], ids.index(f"{name}+")
    return [*blocks[:at], _continued(name, label, at - ids.index(name) + 1, "", True), *blocks[at:]]


def read_long(form: Submission, name: str) -> str:
    gaps = form.metadata.get("joins", {}).get(name, [])
    text, place = form.text(name), 2
    while f"{name}.{place}" in form.values:
        if part := form.text(f"{name}.{place}"):
            text += (gaps[place - 2] if place - 2 < len(gaps) else "\n\n") + part
        place += 1
    return text


def _continued(name: str, label: str, place: int, text: str, multiline: bool) -> Block:
    return field(f"{name}.{place}", f"{label}, part {place}", text_box(text, multiline=multiline), optional=True)


def _gap(before: str, after: str) -> str:
    return before[len(before.rstrip()) :] + after[: len(after) - len(after.lstrip())]
