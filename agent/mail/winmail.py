"""Opens Outlook's winmail.dat (MS-OXTNEF) for the text and the files inside it.

tnefparse does not fit: a damaged file of 21 bytes keeps it counting to four billion, it drops the zero bytes at the end
of a file, and it raises on a file name that is not UTF-8.
"""

import mimetypes
import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass, field

from agent.mail.charsets import decode
from agent.mail.limits import Allowance
from agent.mail.structure import Part

_SIGNATURE = bytes.fromhex("789f3e22")
# Attributes of the file.
_BODY, _FILE_DATA, _FILE_TITLE, _NEXT_FILE, _CODE_PAGE = 0x800C, 0x800F, 0x8010, 0x9002, 0x9007
_PROPERTY_LISTS = (0x9003, 0x9005)
# MAPI properties, and their types.
_TEXT, _RTF, _HTML, _SHOWN_NAME, _DATA, _LONG_NAME = 0x1000, 0x1009, 0x1013, 0x3001, 0x3701, 0x3707
_OBJECT, _UNICODE, _SEVERAL = 0x0D, 0x1F, 0x1000
_SIZED = (_OBJECT, 0x1E, _UNICODE, 0x102)
_WIDTHS = {0x02: 4, 0x03: 4, 0x04: 4, 0x0A: 4, 0x0B: 4, 0x05: 8, 0x06: 8, 0x07: 8, 0x14: 8, 0x40: 8, 0x48: 16}

_Values = dict[int, bytes]


@dataclass
class Winmail:
    text: Part | None = None
    files: list[Part] = field(default_factory=list)
    whole: bool = True
    """False if some of it could not be read."""


def open_winmail(part: Part, allowance: Allowance) -> Winmail:
    allowance.unwrapped -= len(part.body)
    allowance.check(part.depth + 1)
    found = Winmail()
    items: list[_Values] = [{}]  # The mail, and then each file.
    try:
        for name, value in _Reader(part.content(), allowance).attributes():
            items += [{}] if name == _NEXT_FILE else []
            items[0 if name in (_BODY, _TEXT, _RTF, _HTML, _CODE_PAGE) else -1][name] = value
    except (struct.error, KeyError, ValueError):
        found.whole = False
    allowance.parts -= len(items)
    allowance.check()
    mail, *files = items
    charset = f"cp{int.from_bytes(mail.get(_CODE_PAGE, b'')[:4], 'little')}"
    for file in files:
        title = decode(_first(file, _LONG_NAME, _FILE_TITLE, _SHOWN_NAME)[:1000].rstrip(b"\0"), charset) or "unnamed"
        if content := _first(file, _DATA, _FILE_DATA):
            kind = mimetypes.guess_type(title)[0] or "application/octet-stream"
            found.files.append(part.holding(content, kind, name=title))
    if markup := mail.get(_HTML):
        found.text = part.holding(markup.rstrip(b"\0"), "text/html")
    elif plain := _first(mail, _TEXT, _BODY).rstrip(b"\0"):
        found.text = part.holding(plain, "text/plain", charset=charset)
    elif _RTF in mail:
        rich = _rich_text(mail[_RTF], allowance)
        found.text = part.holding((rich or "").encode(errors="replace"), "text/plain")
        found.whole &= rich is not None
    return found


def _first(values: _Values, *names: int) -> bytes:
    return next((values[name] for name in names if values.get(name)), b"")


class _Reader:
    def __init__(self, data: bytes, allowance: Allowance) -> None:
        self._data, self._at, self._allowance = data, 0, allowance

    def attributes(self) -> Iterator[tuple[int, bytes]]:
        """Each attribute, with a list of properties taken apart. Raises where the data is damaged."""
        if self._take(6)[:4] != _SIGNATURE:
            raise ValueError("It is another kind of file.")
        while len(self._data) - self._at > 10:
            _, name, _, length = self._numbers("<BHHI")
            value = self._take(length)
            self._take(2)  # A checksum.
            yield from _Reader(value, self._allowance)._properties() if name in _PROPERTY_LISTS else [(name, value)]

    def _properties(self) -> Iterator[tuple[int, bytes]]:
        for _ in range(*self._numbers("<I")):
            kind, name = self._numbers("<HH")
            if is_custom := name >= 0x8000:
                _, by_name, length = self._numbers("<16sII")
                self._take(length + -length % 4 if by_name else 0)
            several, kind = kind & _SEVERAL, kind & ~_SEVERAL
            for _ in range(*self._numbers("<I")) if several or kind in _SIZED else range(1):
                length = self._numbers("<I")[0] if kind in _SIZED else _WIDTHS[kind]
                value = self._take(length + -length % 4)[16 if kind == _OBJECT else 0 : length]
                if not is_custom:
                    yield name, value.decode("utf-16-le", "replace").encode() if kind == _UNICODE else value

    def _numbers(self, layout: str) -> tuple[int, ...]:
        return struct.unpack(layout, self._take(struct.calcsize(layout)))

    def _take(self, length: int) -> bytes:
        self._at += length
        self._allowance.winmail_values -= 1
        if self._at > len(self._data) or self._allowance.winmail_values < 0:
            raise ValueError("It is cut short, or has too many values.")
        return self._data[self._at - length : self._at]


def _rich_text(compressed: bytes, allowance: Allowance) -> str | None:
    """None if it is damaged, or could unpack to more text than is still allowed."""
    from compressed_rtf import decompress
    from striprtf.striprtf import rtf_to_text

    if 9 * len(compressed) > allowance.markup:
        return None
    try:
        rtf: str = decompress(compressed).decode("latin-1")
        allowance.markup -= len(rtf)
        # striprtf's patterns for fonts and links can take hours on odd input. So it is shown a tidy font table
        # first, and no link in the form that it looks for.
        fonts = re.findall(r"(\\f\d{1,9})[^;{}]{0,60}?(\\fcharset\d{1,3})", rtf)
        table = "".join(f"{font}{charset} x;\n" for font, charset in fonts)
        rest = rtf.removeprefix("{\\rtf1").replace("\\field{", "\\field {")
        text: str = rtf_to_text(f"{{\\rtf1{{\\fonttbl{table}}}{rest}", errors="replace")  # type: ignore[no-untyped-call]
    except Exception:  # compressed_rtf raises nothing more specific.
        return None
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")  # RTF writes an emoji in two halves.
