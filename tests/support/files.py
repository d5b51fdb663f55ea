"""Makes real files to attach."""

import io
from zipfile import ZIP_DEFLATED, ZipFile

from PIL import Image
from reportlab.lib.pagesizes import A4
from reportlab.lib.pdfencrypt import StandardEncryption
from reportlab.lib.utils import ImageReader
from reportlab.pdfgen.canvas import Canvas


def saved(document, *args, **options):
    file = io.BytesIO()
    document.save(file, *args, **options)
    return file.getvalue()


def picture():
    return Image.linear_gradient("L")


def pdf(*pages, password=None, stamp="", field=""):
    """Each page is a line of text, or a picture that fills it."""
    canvas = Canvas(io.BytesIO(), encrypt=None if password is None else StandardEncryption(password, "owner"))
    for page in pages:
        if not isinstance(page, str):
            canvas.drawImage(ImageReader(page), 0, 0, *A4)
        if text := page if isinstance(page, str) else stamp:
            canvas.drawString(70, 700, text)
        if field:
            canvas.acroForm.textfield(value=field, x=70, y=600)
        canvas.showPage()
    return canvas.getpdfdata()


def zipped(parts):
    file = io.BytesIO()
    with ZipFile(file, "w", ZIP_DEFLATED, compresslevel=1) as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return file.getvalue()


def rezipped(data, change):
    archive = ZipFile(io.BytesIO(data))
    return zipped({name: change(archive.read(name)) for name in archive.namelist()})
