"""Reads files that are text already: notes, web pages and tables of separated values."""

import csv
import io
import re
from collections import Counter
from dataclasses import replace

from agent.files.content import Content, Unread, gather, row
from agent.files.kinds import Kind, unsupported
from agent.mail.charsets import clean, decode

_MAX_BYTES = 3_000_000
_SAMPLE = 20_000


def read_plain(data: bytes, kind: Kind, name: str, charset: str) -> Content:
    if kind == "html":
        return _web_page(data, charset)
    text = decode(data[:_MAX_BYTES], charset)
    sample = text[:_SAMPLE].rstrip("\0")
    if len(re.findall("[\0-\x08\x0e-\x19\ufffd]", sample)) > 2 + len(sample) / 20:
        raise unsupported(name)
    text = clean(text)
    if kind == "table" and (delimiter := _delimiter(text[:_SAMPLE])):
        # Left as they are, the cells 12 and 385 would read as the number 12,385.
        csv.field_size_limit(_MAX_BYTES)
        content = gather(filter(None, map(row, csv.reader(io.StringIO(text), delimiter=delimiter))))
    else:
        content = gather([text])
    return replace(content, cut=content.cut or len(data) > _MAX_BYTES)


def _delimiter(sample: str) -> str:
    """The separator that gives the most rows of one width. `csv.Sniffer` is misled by titles and decimal commas."""

    def agreeing(delimiter: str) -> int:
        rows = [cells for cells in csv.reader(io.StringIO(sample), delimiter=delimiter) if len(cells) > 1]
        if not any(letter.isalpha() for cells in rows for letter in "".join(cells)):
            return 0  # This may be a single column of numbers such as 47,50.
        return max(Counter(map(len, rows)).values())

    best = max("\t;,", key=agreeing)
    return best if agreeing(best) else ""


def _web_page(data: bytes, charset: str) -> Content:
    from agent.mail.body import META_CHARSET
    from agent.mail.html import render
    from agent.mail.limits import MAX_MARKUP, Allowance
    from agent.mail.message import Unreadable

    declared = META_CHARSET.search(data[:_SAMPLE])
    html, allowance = decode(data, charset or (declared[1].decode() if declared else "")), Allowance()
    try:
        content = gather([render(html[:MAX_MARKUP], allowance, with_links=True).text])
        allowance.check()
    except Unreadable as error:
        raise Unread(str(error)) from error
    return replace(content, cut=content.cut or allowance.cut_short or len(html) > MAX_MARKUP)
