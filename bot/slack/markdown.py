"""Turns a model's Markdown into Slack rich text: text, styles and lists, and never a link or a mention.

This is not CommonMark, under whose rules `2*3*4` loses its stars and `**「会議」**は` is not bold.
"""

import re

from bot.slack.blocks import Block, pieces, span

_BLOCK_LENGTH = 2900
# A fence that is never closed runs to the end.
_FENCED = re.compile(r"^ *```[^`\n]*\n(.*?)(?:^ *``` *$|\Z)", re.M | re.S)
_ITEM = re.compile(r"(\s*)(?:[-*+•]|(\d{1,3})[.)])\s+(\S.*)")
_HEADING = re.compile(r"#{1,6}\s+(.+)")
_LINK = re.compile(r"!?\[([^\[\]\n]*)]\((\S+?)\)")
_STYLED = re.compile(
    r"\*\*(?P<bold>\S.*?)\*\*|`(?P<code>[^`]+)`|(?<![\w*])\*(?P<italic>[^\s*](?:[^*]*[^\s*])?)\*(?![\w*])"
)


def rich_markdown(text: str) -> list[Block]:
    parts: list[tuple[Block, int]] = []
    for place, run in enumerate(_FENCED.split(text.strip())):
        for piece in pieces(run.strip("\n")):
            made = [_code(piece)] if place % 2 and piece.strip() else _parts(piece)
            parts += [(part, 0 if at else len(piece)) for at, part in enumerate(made)]
    blocks: list[Block] = []
    room = 0
    for part, size in parts:
        if size > room:
            blocks.append({"type": "rich_text", "elements": []})
            room = _BLOCK_LENGTH
        blocks[-1]["elements"].append(part)
        room -= size
    return blocks


def _code(text: str) -> Block:
    return {"type": "rich_text_preformatted", "elements": [span(text)]}


def _parts(text: str) -> list[Block]:
    parts: list[Block] = []
    lines: list[str] = []

    def end_paragraph() -> None:
        if "".join(lines).strip():
            parts.append(_section("\n".join(lines).rstrip()))
        lines.clear()

    for line in text.splitlines():
        if item := _ITEM.fullmatch(line):
            end_paragraph()
            shape = {"style": "ordered" if item[2] else "bullet", "indent": min(len(item[1]) // 2, 1)}
            if not parts or any(parts[-1].get(key) != value for key, value in shape.items()):
                offset = {"offset": int(item[2]) - 1} if int(item[2] or 0) > 1 else {}
                parts.append({"type": "rich_text_list", **shape, **offset, "elements": []})
            parts[-1]["elements"].append(_section(item[3]))
        elif heading := _HEADING.fullmatch(line):
            lines.append(f"**{heading[1].strip('* ')}**")
        elif line.strip() != "```":
            lines.append(line)
    end_paragraph()
    return parts


def _section(text: str) -> Block:
    # A link's address is shown beside its words, so the words cannot disguise it.
    text = _LINK.sub(lambda link: link[2] if link[1] in ("", link[2]) else f"{link[1]} ({link[2]})", text)
    spans, at = [], 0
    for styled in _STYLED.finditer(text):
        bold, code, italic = styled.groups()
        marked = span(bold, "bold") if bold else span(code, "code") if code else span(italic, "italic")
        spans += [span(text[at : styled.start()]), marked]
        at = styled.end()
    return {"type": "rich_text_section", "elements": [each for each in (*spans, span(text[at:])) if each["text"]]}
