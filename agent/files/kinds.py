"""Chooses a file's parser. The first bytes count for most, because mail programs often give a wrong type."""

import re
from typing import Literal

from agent.files.content import DAMAGED, LOCKED, Unread
from agent.files.limits import MAX_BYTES

Kind = Literal["pdf", "office", "picture", "html", "table", "text"]

_PICTURE = re.compile(rb"\x89PNG\r\n|\xff\xd8\xff|GIF8[79]a|RIFF....WEBP", re.S)
_HTML = re.compile(rb"(?i)(?:<\?xml[^>]*>\s*)?<(?:!doctype html|html|head|body|meta|table)[\s>]")
_OLD_OFFICE = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"
_BINARY_SUFFIXES = {"pdf", "docx", "xlsx", "pptx", "png", "jpg", "jpeg", "gif", "webp"}
_TEXT_SUFFIXES = {"", "txt", "text", "md", "markdown", "json", "jsonl", "xml", "yml", "yaml", "log", "ics", "vcf"}


def kind_of(name: str, content_type: str, data: bytes) -> Kind:
    """Raises `Unread` for a file that no parser reads."""
    suffix, media = _suffix(name), content_type.partition(";")[0].strip().lower()
    if not data:
        raise Unread("it is empty")
    if len(data) > MAX_BYTES:
        raise Unread(f"it is larger than {MAX_BYTES // 2**20} MB")
    start = data[:1024].removeprefix(b"\xef\xbb\xbf").lstrip()
    if data.startswith(b"PK\x03\x04"):
        return "office"
    if start.startswith(b"%PDF-") or (b"%PDF-" in start and (suffix == "pdf" or media == "application/pdf")):
        return "pdf"
    if _PICTURE.match(data):
        return "picture"
    if data.startswith(_OLD_OFFICE):
        # Office encrypts a new file by wrapping it in the old container.
        if "EncryptedPackage".encode("utf-16-le") in data:
            raise Unread(LOCKED)
        raise Unread("it is in an old Office format") if suffix in _BINARY_SUFFIXES else unsupported(name)
    if start.startswith(b"{\\rtf"):
        raise unsupported(".rtf")
    # Accounting programs export web pages and tab-separated text under the names .xls and .doc.
    if _HTML.match(start) or suffix in ("html", "htm") or (media == "text/html" and not suffix):
        return "html"
    if suffix in _BINARY_SUFFIXES:
        raise Unread(DAMAGED)
    if suffix in ("csv", "tsv", "xls") or media in ("text/csv", "text/tab-separated-values"):
        return "table"
    if suffix in _TEXT_SUFFIXES or media.startswith("text/") or media == "application/json":
        return "text"
    raise unsupported(name)


def unsupported(name: str) -> Unread:
    """The refusal for a file whose bytes are in no format that is read here."""
    suffix = _suffix(name)
    if suffix in _BINARY_SUFFIXES or suffix in ("csv", "tsv", "html", "htm") or (suffix and suffix in _TEXT_SUFFIXES):
        return Unread(DAMAGED)
    return Unread(f"I cannot read .{suffix} files" if suffix else "I cannot read this kind of file")


def _suffix(name: str) -> str:
    found = re.search(r"\.(\d?[a-z][a-z0-9]{0,8})$", name.strip().lower())
    return found[1] if found else ""
