"""Large mail is ordinary; past a limit there is a plain reason."""

import tracemalloc

import pytest

from agent.mail.limits import CUT, MAX_BYTES, MAX_DEPTH, MAX_PARTS, MAX_TEXT
from agent.mail.message import Unreadable
from agent.mail.reader import read_mail
from tests.support.mime import file, html, letter, multi, part, read

BASE64 = b"QUJD" * 19 + b"\r\n"


def nested(depth, wrap):
    content = part("Deep")
    for _ in range(depth):
        content = wrap(content)
    return letter(content)


def test_a_35_mb_attachment_is_not_copied():
    raw = letter(multi("mixed", part("Here it is."), file("scan.pdf", BASE64 * 470_000)))
    read_mail(letter())
    tracemalloc.start()
    mail = read_mail(raw)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (mail.text, mail.attachments) == ("Here it is.", ["scan.pdf"])
    assert peak < len(raw) / 10


def test_text_after_a_large_embedded_picture_is_read():
    assert read(html(b'Before<img src="data:image/png;base64,' + BASE64 * 100_000 + b'"> after')).text == "Before after"


def test_a_very_long_text_is_cut_and_says_so():
    text = read(part(b"A line of a log.\r\n" * 400_000)).text
    assert text.endswith(CUT)
    assert MAX_TEXT <= len(text) < MAX_TEXT + 100


def test_mail_at_the_limits_is_read():
    assert read_mail(nested(MAX_DEPTH, lambda inner: multi("mixed", inner))).text == "Deep"
    assert len(read(multi("mixed", *[file("a.pdf")] * (MAX_PARTS - 1))).attachments) == MAX_PARTS - 1
    assert len(read(to=",".join(f"Person {n} <p{n}@x.example>" for n in range(2000))).to) == 2000


@pytest.mark.parametrize(
    ("make", "reason"),
    [
        (lambda: b"", "it is empty"),
        (lambda: b"Just some notes.\n", "it has no mail headers"),
        (lambda: b"\xd0\xcf\x11\xe0\xa1\xb1", "save the mail as .eml"),
        (lambda: bytes(MAX_BYTES + 1), "larger than 100 MB"),
        (lambda: letter(part(b"--x\n\n" * 1_000_000, "multipart/mixed; boundary=x")), "more than 2,000 parts"),
        (lambda: nested(MAX_DEPTH + 1, lambda inner: multi("mixed", inner)), "nested more than 40 deep"),
        (lambda: nested(1000, lambda inner: part(letter(inner), "message/rfc822")), "nested more than 40 deep"),
        (lambda: b"To: a@x.example\n" * 200_000, "headers are larger than 2 MB"),
        (lambda: letter(html("<div>" * 100_000)), "HTML is nested more than 2,000 deep"),
        (lambda: letter(html(f"<style>{'i,' * 400_000}p{{color:red}}</style>")), "too many style rules"),
        (lambda: letter(html(f'<p style="{"a:b;" * 300_000}">')), "too many style rules"),
    ],
)
def test_past_a_limit(make, reason):
    with pytest.raises(Unreadable, match=reason):
        read_mail(make())
