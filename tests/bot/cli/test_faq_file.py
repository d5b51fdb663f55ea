"""`countersign faq` reads text in any charset, and refuses a file that is not text."""

import pytest
from typer.testing import CliRunner

from bot.cli.main import app

FAQ = "# Сколько стоит доставка?\n\nДоставка по городу бесплатная.\n"


@pytest.mark.parametrize(
    ("raw", "loads"),
    [
        *((FAQ.encode(charset), True) for charset in ("utf-8", "utf-8-sig", "utf-16", "cp1251")),
        (f"{FAQ}\0".encode(), True),
        (FAQ.encode() + b"\xa9 Firm", True),
        (b"PK\3\4\x14\0\6\0\x08\0\0\0!\0\xdf\xa4\xd2lZ\1\0\0[Content_Types].xml", False),
    ],
)
def test_only_text_is_loaded(raw, loads, tmp_path, monkeypatch):
    started = []
    monkeypatch.setattr("bot.cli.faq.with_services", started.append)
    (file := tmp_path / "faq.md").write_bytes(raw)
    result = CliRunner().invoke(app, ["faq", "robin@acme.example", str(file)])
    assert (bool(started), "is not text that I can read" in result.output) == (loads, not loads)
