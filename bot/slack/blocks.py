"""Block Kit's building blocks, within Slack's limits.

Text from mail, a model or a form goes through `rich`, `span`, `plain` or `small`, where nothing in it can become a
mention, a link or a style. `mrkdwn`, `section` and `aside` are for our own words, with `escape` around any other.
"""

import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

Block = dict[str, Any]

_TEXT_LIMIT = 2900  # Slack allows 3,000, but does not say how it counts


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


def width(text: str) -> int:
    return len(text.encode("utf-16-le", "surrogatepass")) // 2


def fitting(text: str, limit: int) -> str:
    """The longest start of `text` within `limit` UTF-16 units."""
    return text[:limit].encode("utf-16-le", "surrogatepass")[: limit * 2].decode("utf-16-le", "ignore")


def clip(text: str, limit: int) -> str:
    return text if width(text) <= limit else f"{fitting(text, limit - 1).rstrip()}…"


def one_line(text: str, limit: int) -> str:
    return clip(" ".join(text.split()), limit)


def pieces(text: str, limit: int = _TEXT_LIMIT) -> list[str]:
    """Cut at paragraph ends, else line ends, else spaces. Joined, the pieces are the text again."""
    found = []
    while len(head := fitting(text, limit) or text[:1]) < len(text):
        cut = next((at + len(gap) for gap in ("\n\n", "\n", " ") if (at := head.rfind(gap)) > limit // 3), len(head))
        found.append(text[:cut])
        text = text[cut:]
    return [*found, text]


def escape(text: str) -> str:
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def mention(id: str) -> str:
    if id.startswith("rule:"):
        return f"the rule “{escape(id.removeprefix('rule:'))}”"
    return f"<!subteam^{id}>" if id.startswith("S") else f"<@{id}>"


def listed(items: Iterable[str], word: str = "and") -> str:
    *most, last = [*items] or [""]
    return f"{', '.join(most)} {word} {last}" if most else last


def when(at: datetime) -> str:
    """A moment as mrkdwn, which Slack shows in each reader's own zone."""
    return f"<!date^{int(at.timestamp())}^{{date_short_pretty}} at {{time}}|{at:%d %b %Y at %H:%M %Z}>"


def given(**fields: Any) -> Block:
    """The fields that are not empty. Slack wants an empty one left out."""
    return {name: value for name, value in fields.items() if value}


def plain(text: str, limit: int = _TEXT_LIMIT) -> Block:
    return {"type": "plain_text", "text": clip(text, limit) or " ", "emoji": False}


def mrkdwn(words: str) -> Block:
    return {"type": "mrkdwn", "text": clip(words, _TEXT_LIMIT), "verbatim": True}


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


def warning(title: str, text: str = "") -> Block:
    return rich(span(f"⚠️ {title}", "bold"), f" {text[:1200]}" if text else "")


def notice_modal(words: str) -> Block:
    return modal("Countersign", [section(words)])
