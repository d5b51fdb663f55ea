"""Undoes base64 and quoted-printable, also when they are damaged or cut short."""

import binascii
import re
import string
from itertools import islice

_NOT_BASE64 = bytes(set(range(256)) - set(f"{string.ascii_letters}{string.digits}+/=".encode()))
_FOOTER = re.compile(
    # A line with a character that base64 lacks, unless it is a long line of base64 with a stray one.
    rb"(?m)^(?![ \t]*+(?=[^\r\n]{40})[A-Za-z0-9+/=]*+(?:[^\s:.@_-][A-Za-z0-9+/=]*+){1,2}+[ \t]*+\r?$)"
    rb"[ \t]*+[A-Za-z0-9+/=]*+[ \t]*+[^\r\n]"
    # A word or a rule of equals signs, after the padding or a blank line.
    rb"|(?:(?<==\n)|(?<==\r\n)|(?<=\n\n)|(?<=\n\r\n))(?:[A-Z]?[a-z]{3,20}|[A-Z]{5,20}|={4,})[ \t]*+\r?$"
)
_UUENCODED = re.compile(rb"(?m)^begin [0-7]{3,4} ([^\r\n]{1,255})\r?\n((?:[ -`]{0,62}\r?\n)++)end[ \t]*\r?$")


def from_base64(data: bytes) -> bytes:
    # Some programs encode a text piece by piece, each with its own padding.
    pieces = data.translate(None, _NOT_BASE64).split(b"=", 100_000)
    return b"".join(_piece(piece) for piece in pieces if piece)


def _piece(piece: bytes) -> bytes:
    piece = piece.replace(b"=", b"")
    return binascii.a2b_base64((piece[:-1] if len(piece) % 4 == 1 else piece) + b"==")


def transfer_decoded(data: bytes, encoding: str) -> bytes:
    encoding = re.sub(r"[^a-z0-9]", "", encoding.lower())
    if encoding.startswith("base64"):
        # A list server or gateway may have added a plain footer, or undone the encoding and left the label.
        if len(data) >= 2**20 or not (footer := _FOOTER.search(data)):
            return from_base64(data)
        glued = re.compile(rb"(?:[A-Za-z0-9+/]{4})*+[A-Za-z0-9+/]{2,3}=+").match(data, footer.start())
        end = glued.end() if glued and len(glued[0]) % 4 == 0 else footer.start()
        return from_base64(data[:end]) + b"\n" + data[end:]
    if encoding.startswith("quotedprintable"):
        return binascii.a2b_qp(re.sub(rb"=[ \t]{1,80}(?=\r?\n)", b"=", data, count=100_000))
    if "uue" in encoding:
        lines = re.finditer(rb"(?m)^[!-M][ -`]{2,61}(?=\r?$)", data)
        decoded = bytearray()
        for line in (found[0] for found in islice(lines, len(data) // 60 + 10)):  # A full line has 61 bytes.
            decoded += binascii.a2b_uu(line[: 1 + ((line[0] - 32) * 4 + 2) // 3])
        return bytes(decoded)
    return data


def without_uuencoded(text: bytes, most: int) -> tuple[bytes, list[tuple[bytes, bytes]]]:
    """Takes up to `most` files out of a text that has them written into it. Each comes with its name."""
    pieces = _UUENCODED.split(text, maxsplit=most) if b"begin " in text else [text]
    files = zip(pieces[1::3], pieces[2::3], strict=True)
    return b"".join(pieces[::3]), [(name, transfer_decoded(lines, "uuencode")) for name, lines in files]
