"""The text and files inside Outlook's winmail.dat."""

import struct
from base64 import encodebytes

import pytest
from compressed_rtf import compress

from agent.mail.reader import read_with_files
from tests.support.mime import file, letter, multi, part


def attribute(name, value):
    return struct.pack("<BHHI", 1, name, 6, len(value)) + value + b"\0\0"


def properties(*values, of=0x9003):
    packed = (struct.pack("<HHII", kind, name, 1, len(v)) + v + bytes(-len(v) % 4) for kind, name, v in values)
    return attribute(of, struct.pack("<I", len(values)) + b"".join(packed))


def opened(*attributes, beside=""):
    data = bytes.fromhex("789f3e220100") + attribute(0x9007, struct.pack("<II", 1251, 0)) + b"".join(attributes)
    mail, files = read_with_files(letter(multi("mixed", part(beside), file("winmail.dat", encodebytes(data)))))
    return mail.text, {each.name: each.content for each in files}


RTF = rb"{\rtf1\ansi\ansicpg1252{\fonttbl{\f0\fswiss\fcharset204 Arial;}}\f0 \'c4\'e0, \b Friday\b0\par}"


@pytest.mark.parametrize(
    "body",
    [
        attribute(0x800C, "Да, Friday\0".encode("cp1251")),
        properties((0x1F, 0x1000, "Да, Friday\0".encode("utf-16-le"))),
        properties((0x102, 0x1013, "<p>Да, <b>Friday</b><i hidden>No</i>".encode())),
        properties((0x102, 0x1009, compress(RTF))),
    ],
    ids=["plain", "unicode", "html", "rtf"],
)
def test_the_text_is_read_once_in_any_form(body):
    assert opened(body) == opened(body, beside="Да, Friday") == ("Да, Friday", {})


FILE = attribute(0x9002, bytes(14)) + attribute(0x8010, "Цены.xls\0".encode("cp1251")) + attribute(0x800F, b"1\0\0")


def test_files_keep_their_names_and_every_byte():
    long_name = properties((0x1F, 0x3707, "The long name.xlsx\0".encode("utf-16-le")), of=0x9005)
    assert opened(FILE, FILE, long_name) == ("", {"Цены.xls": b"1\0\0", "The long name.xlsx": b"1\0\0"})


@pytest.mark.parametrize(
    "damage",
    [FILE[:-3], attribute(0x9003, b"\xff" * 4), properties((0x102, 0x1009, b"no RTF"))],
    ids=["cut", "count", "rtf"],
)
def test_a_damaged_file_gives_what_it_can_and_is_named_too(damage):
    text, files = opened(FILE, damage, beside="Hi")
    assert (text, [*files]) == ("Hi", ["Цены.xls", "winmail.dat"])
