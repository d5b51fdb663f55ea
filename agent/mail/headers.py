"""Reads header values: text with encoded words, parameters, Message-IDs and dates."""

import binascii
import re
from base64 import b64encode
from dataclasses import dataclass, field
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from itertools import groupby
from urllib.parse import unquote_to_bytes

from agent.mail.charsets import decode, one_line
from agent.mail.transfer import from_base64

ENCODED_WORD = r"=\?([^?\s]{1,60})\?([bBqQ])\?((?:[^?]|(?<!=)\?(?!=)){0,2000}+)\?="
_PARAMETER = re.compile(
    r"""(?<![\w*-])([\w*-]{1,40})\s{0,9}=\s{0,9}(?:"((?:[^"\\]|\\.?)*+)"?|((?:(?!\s[\w*-]{1,40}=)[^;])*+))"""
)
_MAX_ID = 900


@dataclass
class Headers:
    fields: dict[str, list[bytes]] = field(default_factory=dict)
    """Unfolded values by lower-case name."""
    charset: str = ""
    """The body's charset, which is the best guess for raw bytes in a header."""

    def __contains__(self, name: str) -> bool:
        return name in self.fields

    def all(self, name: str) -> list[str]:
        """Every value of the header. Encoded words stay encoded, since a header's structure is read before them."""
        return [self._decoded(value) for value in self.fields.get(name, [])[:200]]

    def get(self, name: str) -> str:
        return self._decoded(next(filter(None, self.fields.get(name, [])), b""))

    def text(self, name: str, limit: int = 2000) -> str:
        return one_line(decode_words(self.get(name)[: 20 * limit]), limit)

    def keyword(self, name: str) -> str:
        """The value's first word in lower case, without parameters or comments."""
        found = re.search(r"[\w./+-]+", re.sub(r"\([^()]*\)", " ", self.get(name)[:200].partition(";")[0]))
        return found[0].lower() if found else ""

    def parameters(self, name: str) -> dict[str, str]:
        plain: dict[str, str] = {}
        pieces: dict[str, dict[int, tuple[str, bool]]] = {}
        for found in _PARAMETER.finditer(self.get(name)[:20_000]):
            key = found[1].lower()
            value = found[3].strip() if found[2] is None else re.sub(r'\\(["\\])', r"\1", found[2])
            if piece := re.fullmatch(r"([^*]+)\*(\d{0,4})\*?", key):
                pieces.setdefault(piece[1], {})[int(piece[2] or 0)] = value, key.endswith("*")
            else:
                plain.setdefault(key, value)
        return plain | {key: _joined([found[n] for n in sorted(found)]) for key, found in pieces.items()}

    def ids(self, name: str) -> list[str]:
        """Message-IDs, each in angle brackets even if it came without."""
        value = decode_words(" ".join(self.all(name))) if "=?" in self.get(name)[:3] else " ".join(self.all(name))
        found = re.findall(r"<([^<>]*)>", value)
        if not found:
            words = re.split(r"[\s,<>]+", re.sub(r"\([^()]*\)", " ", value).strip())
            found = [word for word in words if "@" in word or len(words) == 1]
        ids = (one_line(id, _MAX_ID).replace(" ", "") for id in found[:1] + found[1:][-200:])
        return [f"<{id}>" for id in ids if 0 < len(id.encode()) <= _MAX_ID - 2]

    def date(self) -> datetime | None:
        value = self.text("date", 200)
        value = re.sub(r"(?:GMT|UTC)?([+-]\d\d):?(\d\d)\b(?!-)(?=\s*(?:\(|$))", r" \1\2", value)
        for parse, text in ((parsedate_to_datetime, value), (datetime.fromisoformat, value.replace(" +", "+"))):
            try:
                date = parse(text)
            except (ValueError, OverflowError, IndexError, TypeError):
                continue
            if 1900 < date.year < 9000:
                return date if date.tzinfo else date.replace(tzinfo=UTC)
        return None

    def _decoded(self, value: bytes) -> str:
        # A body may be in UTF-7 or UTF-16, but a header never is.
        return decode(value, "" if value.isascii() or "utf-16" in self.charset.lower() else self.charset)


def decode_words(text: str) -> str:
    """Neighbouring encoded words are joined as bytes, because senders split them in the middle of a character."""
    pieces: list[tuple[str | None, bytes | str]] = []
    at = 0
    for word in re.finditer(ENCODED_WORD, text):
        between = text[at : word.start()]
        if between.strip() or not pieces:
            pieces.append((None, between))
        data = word[3].encode(errors="replace")
        pieces.append((word[1].lower(), data if word[2] in "qQ" else word[3]))
        at = word.end()
    decoded = (
        "".join(str(piece) for _, piece in run) if charset is None else decode(_bytes([p for _, p in run]), charset)
        for charset, run in groupby(pieces, key=lambda piece: piece[0])
    )
    return "".join(decoded) + text[at:]


def _bytes(words: list[bytes | str]) -> bytes:
    """Q words come as bytes and B words as text. Either encoding may itself be split between two words."""
    data = b""
    for kind, run in groupby(words, key=type):
        encoded = [word.encode(errors="replace") if isinstance(word, str) else word for word in run]
        if kind is bytes:
            data += binascii.a2b_qp(b"".join(encoded), header=True)
        else:
            whole = b"".join(encoded)
            unpadded = len(whole) % 4 and all(b64encode(from_base64(word)).startswith(word) for word in encoded)
            data += from_base64(b"=".join(encoded) if unpadded else whole)
    return data


def _joined(pieces: list[tuple[str, bool]]) -> str:
    """A parameter in the pieces of RFC 2231, each with whether it is percent-encoded."""
    charset = ""
    if pieces[0][1] and pieces[0][0].count("'") >= 2:
        charset, _, rest = pieces[0][0].split("'", 2)
        pieces[0] = rest, True
    data = (text.encode(errors="replace") for text, _ in pieces)
    return decode(b"".join(unquote_to_bytes(d) if p[1] else d for d, p in zip(data, pieces, strict=True)), charset)
