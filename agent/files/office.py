"""Opens the zip archive that a Word, Excel or PowerPoint file is, and hands it to the right parser."""

import io
from zipfile import ZipFile

from agent.files.content import Content, Unread
from agent.files.kinds import unsupported
from agent.files.limits import MAX_UNZIPPED


def read_office(data: bytes, name: str) -> Content:
    archive = ZipFile(io.BytesIO(data))
    parts = archive.namelist()
    if any(part.startswith("word/document") for part in parts):
        from agent.files.word import read_document as read
    elif "xl/workbook.xml" in parts:
        from agent.files.sheets import read_workbook as read
    elif "ppt/presentation.xml" in parts:
        from agent.files.slides import read_slides as read
    else:
        raise unsupported(name)
    # An archive gains nothing by understating a size, since zipfile returns no more than is stated.
    if sum(part.file_size for part in archive.infolist()) > MAX_UNZIPPED:
        raise Unread(f"it unpacks to more than {MAX_UNZIPPED // 2**20} MB")
    return read(archive)
