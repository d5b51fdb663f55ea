"""Block Kit's building blocks, within Slack's limits.

Text from mail, a model or a form goes through `rich`, `span`, `plain` or `small`, where nothing in it can become a
mention, a link or a style. `mrkdwn`, `section` and `aside` are for our own words, with `escape` around any other.
"""

import re
from dataclasses import dataclass
from typing import Any, Literal

from bot.slack.text import TEXT_LIMIT, clip, escape, pieces

Block = dict[str, Any]


@dataclass(frozen=True)
class Message:
    text: str
    """What a notification shows."""
    blocks: list[Block]

    def payload(self) -> dict[str, Any]:
        return {"text": escape(clip(self.text, 300)), "blocks": self.blocks}


def says(words: str, *more: Block) -> Message:
    """A message in our own words, as mrkdwn."""
    return Message(re.sub(r"<[^<>|]*\|?([^<>]*)>|[*`]", r"\1", words), [section(words), *more])


def given(**fields: Any) -> Block:
    """The fields that are not empty. Slack wants an empty one left out."""
    return {name: value for name, value in fields.items() if value}


def plain(text: str, limit: int = TEXT_LIMIT) -> Block:
    return {"type": "plain_text", "text": clip(text, limit) or " ", "emoji": False}


def mrkdwn(words: str) -> Block:
    return {"type": "mrkdwn", "text": clip(words, TEXT_LIMIT), "verbatim": True}


def section(words: str, accessory: Block | None = None) -> Block:
    return {"type": "section", "text": mrkdwn(words), **given(accessory=accessory)}


def aside(*words: str) -> Block:
    return {"type": "context", "elements": [mrkdwn(each) for each in words]}


def small(text: str) -> Block:
    return {"type": "context", "elements": [plain(text)]}


def header(text: str) -> Block:
    return {"type": "header", "text": plain(text, 150)}


def divider() -> Block:
    return {"type": "divider"}


def span(text: str, *styles: Literal["bold", "italic", "strike", "code"]) -> Block:
    return {"type": "text", "text": text, **given(style=dict.fromkeys(styles, True))}


def rich(*spans: Block | str, shape: Literal["section", "quote", "preformatted"] = "section") -> Block:
    elements = [span(each) if isinstance(each, str) else each for each in spans]
    kept = [each for each in elements if each.get("text") != ""] or [span(" ")]
    return {"type": "rich_text", "elements": [{"type": f"rich_text_{shape}", "elements": kept}]}


def passage(text: str, shape: Literal["section", "quote", "preformatted"] = "section") -> list[Block]:
    """Blocks that show the whole of a text, however long it is."""
    return [rich(piece, shape=shape) for piece in pieces(text)]


def button(label: str, action_id: str, value: str = "", style: Literal["primary", "danger"] | None = None) -> Block:
    return {"type": "button", "text": plain(label, 75), "action_id": action_id, **given(value=value, style=style)}


def option(label: str, value: str) -> Block:
    return {"text": plain(label, 75), "value": value}


def actions(*elements: Block) -> Block:
    return {"type": "actions", "elements": [*elements]}


def warning(title: str, text: str = "") -> Block:
    return rich(span(f"⚠️ {title}", "bold"), f" {text[:1200]}" if text else "")
