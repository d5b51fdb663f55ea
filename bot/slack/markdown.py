"""Turns a model's Markdown into Slack rich text: text, styles, lists and code, and never a link or a mention."""

import re
from collections.abc import Iterator
from itertools import groupby
from typing import Literal

from markdown_it import MarkdownIt

from bot.slack.blocks import Block, span
from bot.slack.text import pieces

_BLOCK_LENGTH = 2900
_STYLES: dict[str, Literal["bold", "italic"]] = {"**": "bold", "*": "italic"}
_TEXT: Block = {"type": "rich_text_section"}
_CODE: Block = {"type": "rich_text_preformatted"}
# Syntax whose rule is not enabled, such as HTML or a backslash, stays in the text as it was written.
_BLOCKS = MarkdownIt("zero", {"maxNesting": 100}).enable(["fence", "heading", "list"])
_INLINE = MarkdownIt("zero").enable(["backticks", "emphasis", "link"])
# CommonMark takes the stars of 2*3*4 for italics, and does not take those of **「会議」**は for bold.
# Two noncharacters, which the parser sees as letters, stand in for such a star and pad such a pair.
_STAR, _GAP = "\ufdd0", "\ufdd1"
_TIMES = re.compile(r"(?<=\w)\*(?=\w)")
_TIGHT_BOLD = re.compile(r"(?<=[^\w\s*])(?=\*\*\w)|(?<=\w\*\*)(?=[^\w\s*])")


def rich_markdown(text: str) -> list[Block]:
    blocks: list[Block] = []
    room = 0
    for shape, source in _passages(re.sub(r"\r\n?", "\n", text.strip())):
        for piece in filter(str.strip, pieces(source)):
            if len(piece) > room:
                blocks.append({"type": "rich_text", "elements": []})
                room = _BLOCK_LENGTH
            room -= len(piece) + 3 * ("style" in shape)
            parts = blocks[-1]["elements"]
            spans = [] if shape is _CODE else _joined(_spans(piece))
            if "style" in shape:
                if not parts or any(parts[-1].get(key) != shape[key] for key in ("style", "indent")):
                    parts.append({**shape, "elements": []})
                parts = parts[-1]["elements"]
            parts.append({**(_CODE if shape is _CODE else _TEXT), "elements": spans or [span(piece)]})
    return blocks


def _passages(text: str) -> list[tuple[Block, str]]:
    """Each list item, code block and run of paragraphs, with the Slack element that will hold it."""
    found: list[tuple[Block, str]] = []
    lines, tokens, end = text.split("\n"), _BLOCKS.parse(text), 0
    for at, token in enumerate(tokens):
        first, last = token.map or (0, 0)
        # "42." alone on a line parses as an empty list item, but it is an answer.
        empty = token.type == "list_item_open" and tokens[at + 1].type == "list_item_close"
        if token.type == "fence":
            found.append((_CODE, token.content.strip("\n")))
        elif token.type == "inline" or empty:
            source = f"**{token.content.strip('* ')}**" if tokens[at - 1].type == "heading_open" else token.content
            if empty:
                source, last = lines[first], first + 1
            if not empty and (item := tokens[at - 2]).type == "list_item_open":
                shape = {"style": "ordered" if item.info else "bullet", "indent": int(lines[first][:2].isspace())}
                offset = {"offset": int(item.info) - 1} if int(item.info or 0) > 1 else {}
                found.append(({"type": "rich_text_list", **shape, **offset}, source))
            elif found and found[-1][0] is _TEXT:
                found[-1] = _TEXT, found[-1][1] + "\n" * (first - end + 1) + source
            else:
                found.append((_TEXT, "\n" * (first > end and "style" in found[-1][0]) + source))
            end = last
    return found


def _joined(spans: Iterator[Block]) -> list[Block]:
    """Makes one span of neighbours that have the same style."""
    runs = (list(run) for _, run in groupby((each for each in spans if each["text"]), lambda each: each.get("style")))
    return [run[0] | {"text": "".join(each["text"] for each in run)} for run in runs]


def _spans(text: str) -> Iterator[Block]:
    styles: list[Literal["bold", "italic"]] = []
    address = words = ""
    for token in _INLINE.parseInline(_TIGHT_BOLD.sub(_GAP, _TIMES.sub(_STAR, text)))[0].children or []:
        token.content = token.content.replace(_GAP, "").replace(_STAR, "*")
        if token.type == "link_open":
            address, words = _INLINE.normalizeLinkText(str(token.attrs["href"])).replace(_STAR, "*"), ""
        elif token.type == "link_close":
            # A link's address is shown beside its words, so the words cannot disguise it.
            yield span("" if words == address else f" ({address})" if words else address, *styles)
        elif token.markup in _STYLES:
            styles = [*styles, _STYLES[token.markup]] if token.nesting > 0 else styles[:-1]
        else:
            words += token.content
            # Underscores are kept, since they are more often part of a name than emphasis.
            text = token.content or token.markup
            yield span(token.content, "code") if token.type == "code_inline" else span(text, *styles)
