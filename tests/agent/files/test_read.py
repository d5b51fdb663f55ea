import asyncio
import io
import signal
import subprocess
import sys

import docx
import openpyxl
import pytest
import uvloop
from reportlab.pdfgen.canvas import Canvas

from agent.files import read
from agent.files.read import FileText, read_files
from agent.mail.message import Attachment
from tests.support.files import pdf, picture, rezipped, saved, zipped

OLD_OFFICE = bytes.fromhex("d0cf11e0a1b11ae1").ljust(1024, b"\0")
NOTE = Attachment("note.txt", "text/plain", b"Hello")


def file(name, content, content_type="application/octet-stream"):
    return Attachment(name, content_type, content)


def endless_pdf():
    """A few kilobytes that draw a billion things, each form drawing the one before it ten times."""
    canvas = Canvas(io.BytesIO())
    for depth in range(10):
        canvas.beginForm(f"form{depth}")
        for _ in range(10 if depth else 0):
            canvas.doForm(f"form{depth - 1}")
        canvas.endForm()
    canvas.doForm("form9")
    canvas.showPage()
    return file("endless.pdf", canvas.getpdfdata())


@pytest.fixture
def children(monkeypatch):
    """Every child that is started, with its environment and how many were running with it."""
    started = []

    class Watched(subprocess.Popen):
        def __init__(self, *args, **options):
            super().__init__(*args, **options)
            self.environment = options["env"]
            self.running = 1 + sum(other.returncode is None for other in started)
            started.append(self)

    monkeypatch.setattr(subprocess, "Popen", Watched)
    return started


async def until(condition):
    async with asyncio.timeout(30):
        while not condition():
            await asyncio.sleep(0.01)


def test_files_are_read_in_order_whatever_they_claim_to_be(children, monkeypatch, tmp_path):
    (tmp_path / "json.py").write_text("raise SystemExit(1)")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SLACK_BOT_TOKEN", "xoxb-secret")
    book = openpyxl.Workbook()
    book.active.append(["Foundry", 32])
    files = [
        file("order.xls", saved(book), "application/vnd.ms-excel"),
        file("broken.pdf", b"%PDF-1.7 and no more"),
        file("quote\0", pdf("Total £2,946"), "text/plain"),
        file("note", "Да".encode("koi8-r"), 'text/plain; charset="KOI8-R"'),
        file("photo.pdf", saved(picture(), "PNG")),
    ]
    *texts, photo = uvloop.run(read_files(files, images=True))
    assert texts == [
        FileText("order.xls", "[Sheet: Sheet]\nFoundry | 32"),
        FileText("broken.pdf", problem="it is damaged"),
        FileText("quote", "Total £2,946"),
        FileText("note", "Да"),
    ]
    assert [url[:23] for url in photo.images] == ["data:image/jpeg;base64,"]
    assert ["xoxb-secret" in child.environment.values() for child in children] == [False] * 5


async def test_some_files_are_refused_without_starting_a_process(children):
    problems = {
        file("a.pdf", b""): "it is empty",
        file("a.pdf", b"Not found"): "it is damaged",
        file("a.txt", bytes(31 * 2**20)): "it is larger than 30 MB",
        file("a.png", saved(picture(), "PNG")): "it is a picture",
        file("a.doc", OLD_OFFICE): "I cannot read .doc files",
        file("a.XLS", OLD_OFFICE): "I cannot read .xls files",
        file("a.docx", OLD_OFFICE): "it is in an old Office format",
        file("a.xlsx", OLD_OFFICE + "EncryptedPackage".encode("utf-16-le")): "it is protected by a password",
        file("a.doc", b"{\\rtf1 Hello}"): "I cannot read .rtf files",
        file("a.heic", b"\0\0\0\x18ftypheic", "image/heic"): "I cannot read .heic files",
    }
    assert [each.problem for each in await read_files(list(problems))] == list(problems.values())
    assert children == []


async def test_an_archive_or_a_zip_bomb_is_not_unpacked():
    files = [
        file("a.zip", zipped({"a.txt": "Hello"})),
        file("a.docx", zipped({"word/document.xml": bytes(101 * 2**20)})),
    ]
    assert [each.problem for each in await read_files(files)] == [
        "I cannot read .zip files",
        "it unpacks to more than 100 MB",
    ]


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux enforces the limit on memory.")
async def test_a_file_that_takes_too_much_memory_costs_no_other():
    swollen = rezipped(saved(docx.Document()), lambda xml: xml.replace(b"<w:body>", b"<w:body>" + b"<p/>" * 6_000_000))
    assert await read_files([file("a.docx", swollen), NOTE]) == [
        FileText("a.docx", problem="it takes too much memory to read"),
        FileText("note.txt", "Hello"),
    ]


async def test_a_parse_that_goes_on_too_long_is_killed(children, monkeypatch):
    monkeypatch.setattr(read, "FILE_SECONDS", 0.4)
    assert await read_files([endless_pdf()]) == [FileText("endless.pdf", problem="it took too long to read")]
    assert [child.returncode for child in children] == [-signal.SIGKILL]


async def test_files_that_a_call_has_no_time_for_are_unread(children, monkeypatch):
    monkeypatch.setattr(read, "CALL_SECONDS", 0.2)
    found = await read_files([endless_pdf(), endless_pdf(), NOTE])
    assert [each.problem for each in found] == ["there was no time left to read it"] * 3
    await until(lambda: all(child.returncode == -signal.SIGKILL for child in children))


async def test_four_children_run_at_once_and_cancelling_kills_them(children):
    calls = asyncio.gather(*(read_files([endless_pdf()] * 3) for _ in range(3)))
    await until(lambda: len(children) >= 4)
    await asyncio.sleep(0.1)
    calls.cancel()
    with pytest.raises(asyncio.CancelledError):
        await calls
    await until(lambda: all(child.returncode is not None for child in children))
    assert max(child.running for child in children) == 4
    assert {child.returncode for child in children} == {-signal.SIGKILL}


async def test_a_child_that_cannot_start_leaves_the_file_unread(monkeypatch, tmp_path):
    monkeypatch.setattr(sys, "executable", str(tmp_path / "gone"))
    assert await read_files([NOTE]) == [FileText("note.txt", problem="reading it failed")]
