"""Reads a Word file as it would be with every tracked change accepted. Hidden text and comments are left out."""

import io
import re
from collections.abc import Iterator
from zipfile import ZipFile

from docx2python import docx2python
from lxml import etree  # type: ignore[import-untyped]

from agent.files.content import TOO_HUNGRY, Content, Unread, gather, row

# docx2python would read hidden text, read moved text in both places, and read a text box and its fallback copy.
_UNSEEN = etree.XPath(
    "//w:del | //w:moveFrom | //w:tr[w:trPr/w:del] | //mc:Fallback"
    " | //w:r[w:rPr/w:vanish[not(@w:val='0' or @w:val='false')]]",
    namespaces={
        "w": "http://schemas.openxmlformats.org/wordprocessingml/2006/main",
        "mc": "http://schemas.openxmlformats.org/markup-compatibility/2006",
    },
)
_PICTURE = re.compile(r"----Image alt text---->[^<]{0,2000}<|----(?:\.\./|/word/)?media/\S{1,200}?----")
_NOTE = re.compile(r"----((?:foot|end)note)(\d+)----")
_LINK = re.compile(r'<a href="([^"]{0,2000})">(.{0,2000}?)</a>', re.S)


def read_document(archive: ZipFile) -> Content:
    with docx2python(_as_seen(archive), duplicate_merged_cells=False) as document:
        # Each section of a document repeats its header and footer.
        header, footer = dict.fromkeys(_lines(document.header)), dict.fromkeys(_lines(document.footer))
        return gather([*header, *_lines(document.body + document.footnotes + document.endnotes), *footer])


def _as_seen(archive: ZipFile) -> io.BytesIO:
    copy = io.BytesIO()
    with ZipFile(copy, "w") as seen:
        for part in archive.namelist():
            if re.fullmatch(r"word/(?:document|header|footer|footnotes|endnotes)\d*\.xml", part):
                seen.writestr(part, _without_unseen(archive.read(part)))
            elif part.endswith((".xml", ".rels")):
                seen.writestr(part, archive.read(part))
    return copy


def _without_unseen(xml: bytes) -> bytes:
    try:
        root = etree.fromstring(xml, etree.XMLParser(resolve_entities=False))
    except etree.XMLSyntaxError as error:
        if error.code == etree.ErrorTypes.ERR_NO_MEMORY:
            raise Unread(TOO_HUNGRY) from error
        raise
    for element in _UNSEEN(root):
        element.getparent().remove(element)
    return bytes(etree.tostring(root))


def _lines(tables: list[list[list[list[str]]]]) -> Iterator[str]:
    """docx2python gives everything as tables. The paragraphs between two real tables are a table of one cell."""
    for table in tables:
        for cells in table:
            texts = [_plain("\n".join(paragraphs)) for paragraphs in cells]
            yield texts[0] if len(texts) == 1 else row(texts)


def _plain(text: str) -> str:
    """Rewrites the marks that docx2python leaves for pictures, notes, links and bullets."""
    text = _NOTE.sub(r" [\1 \2]", _PICTURE.sub("", text))
    text = _LINK.sub(lambda link: link[2] if link[1] in link[2] else f"{link[2]} <{link[1]}>", text)
    return re.sub(r"\t+", " ", re.sub(r"(?m)^\t*--\t", "- ", text))
