"""Splits a mail into its parts.

A part is a range of the mail's bytes, and is decoded only on request, so large attachments cost almost nothing. The
`email` package's parser works line by line, takes seconds over such a mail, and cannot be stopped at a limit.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

from agent.mail.charsets import charset_of, one_line
from agent.mail.headers import Headers, decode_words
from agent.mail.limits import Allowance
from agent.mail.transfer import transfer_decoded

_FIELD = re.compile(rb"([!-9;-~]{1,100})[ \t]{0,20}:")
_USUAL_FIELD = re.compile(rb"(?i)(?:\w{1,40}-[\w-]{1,60}|from|to|cc|subject|date|received|references)[ \t]{0,20}:")
_BLANK_LINE = re.compile(rb"\n\r?\n")
_LOOKS_LIKE_BOUNDARY = re.compile(rb"(?mi)^--(\S{1,200})[ \t]*\r?\ncontent-")


@dataclass
class Part:
    headers: Headers
    body: memoryview
    depth: int
    type: str
    parameters: dict[str, str]
    children: list["Part"] = field(default_factory=list)

    @cached_property
    def name(self) -> str:
        """The file name, without any folder."""
        given = self.headers.parameters("content-disposition").get("filename") or self.parameters.get("name", "")
        name = one_line(decode_words(given), 2000)
        return re.sub(r"^(?:[A-Za-z]:\\|\.{0,2}[/\\]).*[/\\]|^\.{0,2}[/\\]", "", name)[-255:]

    @property
    def attached(self) -> bool:
        return self.headers.keyword("content-disposition") == "attachment"

    def content(self, limit: int | None = None) -> bytes:
        return transfer_decoded(bytes(self.body[:limit]), self.headers.get("content-transfer-encoding")[:40])

    def inner(self, allowance: Allowance, content: bytes | None = None) -> "Part":
        """The mail that this part holds, or that was unwrapped from it as `content`."""
        if content is None and self.headers.keyword("content-transfer-encoding") in ("", "7bit", "8bit", "binary"):
            return parse(self.body, allowance, self.depth + 1)
        allowance.unwrapped -= len(self.body)
        allowance.check()
        return parse(memoryview(self.content() if content is None else content), allowance, self.depth + 1)

    def holding(self, content: bytes, kind: str, **parameters: str) -> "Part":
        """A part for a text or a file that was packed into this one by other means than MIME."""
        headers = Headers({"content-disposition": [b"attachment"]} if "name" in parameters else {})
        return Part(headers, memoryview(content), self.depth + 1, kind, parameters)

    def walk(self) -> Iterator["Part"]:
        yield self
        for child in self.children:
            yield from child.walk()


def parse(data: memoryview, allowance: Allowance, depth: int = 0, default: str = "text/plain") -> Part:
    allowance.parts -= 1
    allowance.check(depth)
    headers, body = split_headers(data, allowance)
    kind = headers.keyword("content-type")
    part = Part(headers, body, depth, kind if "/" in kind else default, headers.parameters("content-type"))
    if part.type.startswith("multipart/"):
        inner = "message/rfc822" if part.type == "multipart/digest" else "text/plain"
        part.children = [parse(piece, allowance, depth + 1, inner) for piece in _pieces(part, allowance)]
        if not part.children:
            part.type = "text/plain"
    charsets = (found.parameters.get("charset") or found.headers.charset for found in (part, *part.children))
    headers.charset = next(filter(None, charsets), "")
    if not headers.charset and not all(value.isascii() for values in headers.fields.values() for value in values):
        text = next((found for found in part.walk() if found.type.startswith("text/")), None)
        headers.charset = charset_of(text.content(20_000)) if text and not depth else ""
    # Read again now that the charset is known, for a file name in raw bytes.
    part.parameters = headers.parameters("content-type")
    return part


def split_headers(data: memoryview, allowance: Allowance) -> tuple[Headers, memoryview]:
    if starts_blank := re.match(rb"\r?\n", data):
        return Headers(), data[starts_blank.end() :]
    if not _FIELD.match(data) and bytes(data[:5]) != b"From ":
        return Headers(), data
    blank = _BLANK_LINE.search(data, 0, allowance.header_bytes + 4)
    end, body_start = blank.span() if blank else (len(data), len(data))
    allowance.header_bytes -= end
    allowance.check()
    block = bytes(data[:end]).split(b"\n")
    count = _header_lines(block)
    fields: list[list[bytes]] = []
    for line in block[:count]:
        if _FIELD.match(line):
            fields.append([line.rstrip(b"\r")])
        elif fields and (line[:1] in (b" ", b"\t") or fields[-1][-1].endswith((b";", b","))):
            fields[-1].append(line.rstrip(b"\r"))
    headers = Headers()
    for pieces in fields:
        name, _, value = b"".join(pieces).partition(b":")
        headers.fields.setdefault(name.strip().lower().decode(), []).append(value.strip())
    return headers, data[body_start if count == len(block) else sum(len(line) + 1 for line in block[:count]) :]


def _header_lines(block: list[bytes]) -> int:
    """Counts the header lines. Stray lines with no header after them are a body that lacks its blank line."""
    stray = None
    for at, line in enumerate(block):
        if stray is not None:
            stray = None if _USUAL_FIELD.match(line) else stray
        elif not _FIELD.match(line) and line[:1] not in b" \t\r":
            unfolded = at and block[at - 1].rstrip().endswith((b";", b",")) and (b"=" in line or b"@" in line)
            stray = None if unfolded or (not at and line.startswith(b"From ")) else at
    return len(block) if stray is None else stray


def _pieces(part: Part, allowance: Allowance) -> list[memoryview]:
    declared = part.parameters.get("boundary", "")[:500].strip()
    for boundary in dict.fromkeys((declared, declared.strip("'"))):
        if boundary and (pieces := _split(part.body, boundary.encode(errors="replace"), allowance)):
            return pieces
    seen = _LOOKS_LIKE_BOUNDARY.search(part.body, 0, 10_000)
    return _split(part.body, seen[1], allowance) if seen else []


def _split(body: memoryview, boundary: bytes, allowance: Allowance) -> list[memoryview]:
    allowance.searched -= len(body)
    allowance.check()
    delimiter = re.escape(b"--" + boundary) + rb"(--)?[ \t]{0,200}+(?=\r?\n|\r?\Z)"
    first = re.match(delimiter, body)
    start = None if not first or first[1] else first.end()
    pieces = []
    for found in re.compile(b"\n" + delimiter).finditer(body):
        if start is not None:
            pieces.append(body[start : found.start() - (body[found.start() - 1] == ord("\r"))])
        start = None if found[1] else found.end()
        # Past the limit one more piece is enough for `parse` to refuse the mail.
        if found[1] or len(pieces) > allowance.parts:
            break
    if start is not None:
        pieces.append(body[start:])
    return [piece[2 if bytes(piece[:1]) == b"\r" else 1 :] for piece in pieces]
