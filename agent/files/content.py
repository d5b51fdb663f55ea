"""What a parser makes of a file: compact text of a bounded length, or the reason why there is none."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from agent.files.limits import MAX_TEXT
from agent.mail.charsets import clean

DAMAGED = "it is damaged"
LOCKED = "it is protected by a password"
NO_TEXT = "it has no text"
TOO_SLOW = "it took too long to read"
TOO_HUNGRY = "it takes too much memory to read"


class Unread(Exception):
    """The file is not read. The message says why, in a clause for the mail's owner."""


@dataclass(frozen=True)
class Content:
    text: str = ""
    images: tuple[str, ...] = ()
    cut: bool = False


def gather(pieces: Iterable[str]) -> Content:
    """Puts each piece on a line of its own, and asks for no more pieces once the text is at its limit."""
    lines: list[str] = []
    size = 0
    for piece in pieces:
        for written in clean(piece).split("\n"):
            line = re.sub(r"[^\S\t]+", " ", written).strip()
            if line or (lines and lines[-1]):
                lines.append(line)
                size += len(line) + 1
            if line and size > MAX_TEXT + 1:
                # Half of a number would read as another number, so the last word goes whole.
                return Content(re.sub(r"\s+\S{0,40}\Z", "", "\n".join(lines)[: MAX_TEXT + 1])[:MAX_TEXT], cut=True)
    return Content("\n".join(lines).strip())


def row(cells: Iterable[str]) -> str:
    """One row of a table. An empty cell keeps its place, so that later cells stay under their headings."""
    texts = [" ".join(cell.split()) for cell in cells]
    while texts and not texts[-1]:
        texts.pop()
    return " | ".join(texts)
