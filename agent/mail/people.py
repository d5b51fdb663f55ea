"""Reads the people in an address header. Entries are split first and decoded second, so a name cannot add one."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from agent.mail.charsets import one_line
from agent.mail.headers import ENCODED_WORD, Headers, decode_words
from agent.mail.message import Address

_TOKEN = re.compile(
    rf'(?P<encoded>{ENCODED_WORD})|"(?P<quoted>(?:[^"\\]|\\.){{0,1000}}+)"|<(?P<angled>[^<>]*+)(?:>|\Z)'
    r"|\((?P<comment>(?:[^()\\]|\\.|\([^()]{0,200}+\)){0,500}+)\)|(?P<end>[,;])|(?P<group>:)"
    r'|(?P<word>(?:\\.|[^\s"<>(),;:\[])++|\[[^\[\]]{0,100}]|\s+|.)'
)
_BARE = re.compile(r"\s{0,9}[^\s<>,:]{1,64}@")
_MAX_HEADER = 200_000


@dataclass
class _Entry:
    words: list[str] = field(default_factory=list)
    bare: list[str] = field(default_factory=list)
    """The words as written, quotes and all, in case they are an address without angle brackets."""
    comments: list[str] = field(default_factory=list)
    angled: str | None = None


def people(headers: Headers, name: str) -> list[Address]:
    value = ",".join(headers.all(name))[:_MAX_HEADER]
    found = _parse(value)
    if not any(person.address for person in found) and "=?" in value:
        # Some programs encode the whole header, address included.
        found = [person for person in _parse(decode_words(value)) if person.address] or found
    first: dict[str, Address] = {}
    for person in found:
        first.setdefault(person.address.lower(), person)
    return [person for person in first.values() if person.address]


def author(headers: Headers) -> Address:
    """Returns the mail's sender. If no header has an address, only the name is filled in."""
    if found := people(headers, "from"):
        return found[0]
    written = headers.text("from", 200)
    name = (written.partition("<")[0] or written).strip('<>" ')
    stand_in = people(headers, "sender") or people(headers, "return-path")
    return Address(name=name, address=stand_in[0].address if stand_in else "")


def behind_group(headers: Headers, sender: Address) -> Address | None:
    """Who wrote the mail, if a group or list that passed it on put its own address in From."""
    named = (people(headers, name) for name in ("x-original-from", "x-original-sender", "x-mailfrom"))
    writer, group = next((found[0] for found in named if found), None), sender.address.lower()
    if not writer or not group or writer.address.lower() == group:
        return None
    places = " ".join(headers.get(name)[:2000] for name in ("list-post", "mailing-list", "x-beenthere", "to", "cc"))
    is_group = group in re.split(r"[\s<>:;,]+", places.lower())
    return writer if is_group or f"<{group.replace('@', '.')}>" in headers.get("list-id").lower() else None


def _parse(value: str) -> list[Address]:
    found = []
    strays: list[str] = []
    for entry in _entries(value):
        name = "".join(entry.words).strip()
        if entry.angled is not None:
            # An unquoted "Doe, Jane <jane@example.com>" is one person.
            found.append(_person(", ".join([*strays[-3:], name]) if name else " ".join(entry.comments), entry.angled))
        elif bare := _bare_addresses("".join(entry.bare)):
            written = "".join(entry.bare)
            beside = " ".join(word for word in name.split() if "@" not in word) if bare[0] in written.split() else ""
            name = " ".join(entry.comments) or ("" if '"@' in written else beside)
            found += [_person(name if len(bare) == 1 else "", address) for address in bare]
        elif name:
            strays.append(name)
            continue
        strays = []
    return found


def _entries(value: str) -> Iterator[_Entry]:
    entry = _Entry()
    last_semicolon = value.rfind(";")
    for token in _TOKEN.finditer(value):
        kind = token.lastgroup
        if kind == "end":
            yield entry
            entry = _Entry()
        elif (
            kind == "group"
            and entry.angled is None
            and (token.end() <= last_semicolon or _BARE.match(value, token.end()))
        ):
            entry = _Entry()
        elif kind == "angled":
            if entry.angled and "@" in entry.angled:
                yield entry
                entry = _Entry()
            entry.angled = token["angled"]
        elif kind == "comment":
            entry.comments.append(token["comment"])
            # "Jane Doe (Sales)" is all one name to a reader.
            if entry.angled is None and len(entry.bare) > 1 and entry.bare[-1].isspace():
                entry.words.append(token[0])
        elif entry.angled is None:
            entry.words.append(re.sub(r"\\(.)", r"\1", token["quoted"]) if kind == "quoted" else token[0])
            entry.bare.append(" " if kind == "encoded" else token[0])
    yield entry


def _bare_addresses(text: str) -> list[str]:
    text = " ".join(text.split()).replace(" @", "@").replace("@ ", "@").replace(" . ", ".")
    words = re.findall(r'(?:"[^"]{0,300}"|[^\s"])+', text)
    return [word.strip('"') if word.endswith('"') else word for word in words if "@" in word.strip("@")]


def _person(name: str, address: str) -> Address:
    address = re.sub(r"\([^()]*\)", "", one_line(address, 1000))
    address = address if '"' in address else address.replace(" ", "")
    # What precedes a colon is `mailto`, `SMTP` or a source route.
    address = re.sub(r'^[^"\[]*:', "", address).strip(" ").removesuffix(".")
    address = address[1:-1] if address[:1] == address[-1:] == "'" else address
    address = re.sub(r'^"([\w.+-]+)"@', r"\1@", address)
    name = one_line(decode_words(name[:4000]), 200)
    if len(name) > 1 and name[0] == name[-1] and name[0] in "'\"":
        name = name[1:-1].strip()
    usable = "@" in address.strip("@") and len(address) <= 320
    return Address(name="" if name.lower() == address.lower() else name, address=address if usable else "")
