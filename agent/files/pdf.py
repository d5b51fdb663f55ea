"""Reads a PDF's text, with what was typed into its form, and draws the pages that are scans."""

import re
from collections.abc import Iterator

import pypdfium2 as pdfium

from agent.files.content import DAMAGED, LOCKED, NO_TEXT, Content, Unread, gather
from agent.files.limits import MAX_PAGES, MAX_SCANS, MAX_SIDE, MAX_TEXT

_STAMP = 40
"""A scanner may stamp its name or a page number on a scan, in up to this many characters."""


def read_pdf(data: bytes, images: bool) -> Content:
    document = _open(data)
    pages = list(_pages(document))
    scans = [index for index, (_, scanned) in enumerate(pages) if scanned]
    drawn = scans[:MAX_SCANS] if images else []
    only_scans = not any(text and not scanned for text, scanned in pages) and len({text for text, _ in pages}) <= 2
    if only_scans and not drawn:
        raise Unread("it is a scan" if scans else NO_TEXT)
    pieces = []
    for index, (text, scanned) in enumerate(pages):
        if scanned:
            fate = "is given as a picture" if index in drawn else "was not read"
            pieces += [f"[Page {index + 1} has no text. It is a scan or a drawing, and {fate}.]", text]
        elif text:
            pieces += [f"[Page {index + 1}]", text] if len(document) > 1 else [text]
    content = gather(pieces)
    cut = content.cut or len(pages) < len(document) or (only_scans and drawn != scans)
    return Content(content.text, tuple(_draw(document[index]) for index in drawn), cut)


def _open(data: bytes) -> pdfium.PdfDocument:
    try:
        document = pdfium.PdfDocument(data)
    except pdfium.PdfiumError as error:
        locked = error.err_code in (pdfium.raw.FPDF_ERR_PASSWORD, pdfium.raw.FPDF_ERR_SECURITY)
        raise Unread(LOCKED if locked else DAMAGED) from error
    document.init_forms()
    return document


def _pages(document: pdfium.PdfDocument) -> Iterator[tuple[str, bool]]:
    """Each page's text, and whether the page is a scan."""
    size = 0
    for index in range(min(len(document), MAX_PAGES)):
        page = document[index]
        if pdfium.raw.FPDFPage_GetAnnotCount(page):
            # What was typed into a form joins the text only once the page is flattened and loaded again.
            pdfium.raw.FPDFPage_Flatten(page, pdfium.raw.FLAT_NORMALDISPLAY)
            page.close()
            page = document[index]
        # PDFium writes a hyphen at the end of a line as a control character.
        text = re.sub("[\x02\ufffe]", "-", page.get_textpage().get_text_bounded()).strip()
        yield text, len(text) <= _STAMP and _is_scan(page, text)
        page.close()
        size += len(text)
        if size > 2 * MAX_TEXT:
            return


def _is_scan(page: pdfium.PdfPage, text: str) -> bool:
    if not text:
        return bool(pdfium.raw.FPDFPage_CountObjects(page))
    width, height = page.get_size()
    bounds = (picture.get_bounds() for picture in page.get_objects([pdfium.raw.FPDF_PAGEOBJ_IMAGE]))
    return any((right - left) * (top - bottom) > width * height / 2 for left, bottom, right, top in bounds)


def _draw(page: pdfium.PdfPage) -> str:
    from agent.files.pictures import data_url

    return data_url(page.render(scale=MAX_SIDE / max(page.get_size())).to_pil())
