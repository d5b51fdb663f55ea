"""Text of any length in a form. A Slack box holds 3,000 characters, so longer text is spread over several."""

from itertools import pairwise

from bot.slack.blocks import Block, actions, button, field, pieces, text_box
from bot.slack.card import CardAction
from bot.slack.payloads import Submission

_PART = 2500  # under the limit, to leave room to type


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
