"""Turns the bytes of any mail or file into text, and strips text of characters that do harm."""

import codecs
import re
from contextlib import suppress

import webencodings

# Mail programs write the name of a standard, and use their platform's extension of it.
_WIDER = {"big5": "cp950", "gbk": "gb18030", "iso2022_jp": "iso2022_jp_ext", "euc_jp": "euc_jis_2004"}
# Labels that browsers lack are left to Python, whose codecs include some that are no charsets, such as zlib.
_MAIL_ONLY = re.compile(r"(?:cp|ibm)\d+$|utf|iso|hz|euc|latin|mac|shift|johab")
_SEVEN_BIT = ("iso2022", "utf-7", "hz")
_BLIND_GUESS = 0.002
# So little is written in these that a guess at one is nearly always wrong.
_RARE = ("iso8859-3", "iso8859-4", "iso8859-10", "iso8859-14", "iso8859-16", "johab")

_UNSAFE = re.compile("\x1b\\[[0-9;]{0,30}[A-Za-z]|[\x00-\x08\x0e-\x1f\x7f-\x9f\ud800-\udfff\ufeff\ufffe\uffff]")
# Tag characters spell out ASCII invisibly. Their one honest use is the few that follow 🏴 in a regional flag.
_TAGS = re.compile("(\U0001f3f4[\U000e0061-\U000e007a]{4,6}\U000e007f)|[\U000e0000-\U000e007f]+")


def decode(data: bytes, label: str = "") -> str:
    """Never raises: a byte that means nothing becomes U+FFFD. A byte order mark overrules `label`."""
    codec = codecs.lookup(charset_of(data, label))
    if codec.name.startswith("utf-32"):  # webencodings would take its byte order mark for that of UTF-16.
        return data.decode(codec.name, "replace")
    return str(webencodings.decode(data, webencodings.Encoding(codec.name, codec), "countersign.borrowed")[0])


def charset_of(data: bytes, label: str = "") -> str:
    """UTF-8 if the bytes are that, or else the charset that `label` names, or else chardet's guess."""
    named = _codec(label)
    if named.startswith("utf-16") and data[:1] == b"\0":
        return "utf-16-be"
    if _is_utf8(data, named):
        return "utf-8"
    # A label is wrong if the text holds bytes that its charset never uses. Windows text under an ISO label does.
    wrong = named.startswith("iso8859") and re.search(rb"[\x80-\x9f]", data)
    if named not in ("", "utf-8") and not wrong and (data.isascii() or not named.startswith(_SEVEN_BIT)):
        return named
    import chardet  # Slow to import, and most mail never needs it.

    era = chardet.EncodingEra.MODERN_WEB | chardet.EncodingEra.LEGACY_ISO
    found = chardet.detect(data, encoding_era=era, exclude_encodings=_RARE, prefer_superset=True, compat_names=False)
    # Of a text like "£385" it can tell next to nothing.
    return (found["confidence"] > _BLIND_GUESS and found["encoding"]) or "cp1252"


def _borrowed(error: UnicodeError) -> tuple[str, int]:
    """Reads bytes that their charset lacks in the one that mail programs borrow from, or else as U+FFFD."""
    assert isinstance(error, UnicodeDecodeError)
    start, end, rest = error.start, error.end, error.object[error.start : error.start + 2]
    with suppress(UnicodeError):
        if error.encoding == "utf-8" and error.reason != "unexpected end of data":  # a gateway's footer
            return error.object[start:end].decode("cp1252"), end
        if error.encoding == "cp950":  # Hong Kong's characters
            return rest.decode("big5hkscs"), start + 2
        if error.encoding == "iso2022_jp_ext" and end - start == 2:  # ① and ㈱ from Windows
            return bytes(byte | 0x80 for byte in rest).decode("euc_jis_2004"), end
    return "\ufffd", end


codecs.register_error("countersign.borrowed", _borrowed)


def clean(text: str) -> str:
    """Returns the text with LF line ends, and without characters that break Postgres, JSON or a terminal."""
    text = re.sub("\r+\n|(\r+)|[\x0b\x0c\x85\u2028\u2029]", lambda end: "\n" * len(end[1] or "\n"), text)
    return _TAGS.sub(r"\1", _UNSAFE.sub("", text))


def one_line(text: str, limit: int) -> str:
    """Cleans the text onto one line, and drops the marks that reverse text, which make `fdp.exe` look like a PDF."""
    return re.sub(r"[ \t\n]+", " ", re.sub("[\u202a-\u202e\u2066-\u2069]", "", clean(text))).strip()[:limit]


def _codec(label: str) -> str:
    """Python's name for the charset, or nothing if the label says nothing about bytes above 127."""
    label = re.sub(r"^3d|^unicode-1-1-|\*.*|[^a-z0-9_:.-]", "", label[:40].lower())
    label = re.sub(r"^(?:x-)?(?:windows|win|ms|cp)[-_]?(?=\d+$)", "cp", label)
    known = webencodings.lookup(label)
    name = ""
    if known and known.name not in ("replacement", "x-user-defined") and "ascii" not in label:
        name = known.codec_info.name
    elif _MAIL_ONLY.match(label):
        with suppress(LookupError):
            name = codecs.lookup(label).name
    return _WIDER.get(label) or _WIDER.get(name, name)


def _is_utf8(data: bytes, named: str) -> bool:
    """Whether to read the bytes as UTF-8 even if they are labelled as something else, which they often are."""
    if b"\0" in data and (not named or named.startswith(("utf-16", "utf-32"))):
        return False
    if data.isascii():
        return not (named.startswith(_SEVEN_BIT) or b"\x1b$" in data)
    if len(data) < 12 and named.startswith(("gb", "euc", "cp9", "big5")):
        return False  # A few East Asian characters can be valid UTF-8 by chance, as 谢谢 in GBK is.
    text = data.decode("utf-8", "ignore")
    stray = len(data) - len(text.encode())
    # A mail that was cut short, or given a footer in another charset, is still UTF-8.
    sound = len(text) - len(text.encode("ascii", "ignore"))
    return not stray or (named in ("", "utf-8") and stray * (1 if named else 3) <= sound)
