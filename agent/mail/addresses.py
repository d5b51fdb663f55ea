"""Addresses, and lists of them, as people and models type them."""

import re
from contextlib import suppress

import idna

_LOCAL = r"[\w!#$%&'*+/=?^`{|}~-]+"
_LABEL = r"[^\W_](?:[\w-]*[^\W_])?"
_ADDRESS = re.compile(rf"{_LOCAL}(?:\.{_LOCAL})*@{_LABEL}(?:\.{_LABEL})+")
_ENTRY = re.compile(r'(?:"[^"]*"|<[^<>]*>|[^,;\n])+')
_NAMED = re.compile(r'(?:"[^"]*"|[^<>@"])*<([^<>]*)>')


def is_address(text: str) -> bool:
    try:
        return len(text) <= 254 and bool(_ADDRESS.fullmatch(text) and for_the_wire(text))
    except ValueError:
        return False


def parse_addresses(typed: str) -> list[str]:
    """The bare addresses in a typed list, each once. Raises ValueError naming the first entry that is not one."""
    found: dict[str, str] = {}
    for entry in filter(None, (entry.strip() for entry in _ENTRY.findall(typed))):
        named = _NAMED.fullmatch(entry)
        candidates = [named[1].strip()] if named else entry.split()
        for candidate in (candidate.removeprefix("mailto:") for candidate in candidates):
            if not is_address(candidate):
                raise ValueError(f"“{entry[:80]}” is not a mail address. Write it like name@example.com.")
            found.setdefault(candidate.lower(), candidate)
    return list(found.values())


def domain_of(address: str) -> str:
    return address.rpartition("@")[2].lower()


def for_the_wire(address: str) -> str:
    """The address with its domain in ASCII. Raises ValueError if it cannot be written in a header."""
    local, _, domain = address.rpartition("@")
    # A recipient's program would decode "=?" as an encoded word, and show another address.
    if not local or not domain or not address.isprintable() or re.search(r'[ <>,;:"()\\]|=\?', address):
        raise ValueError(f"“{address[:80]}” is not a mail address.")
    # Python's own codec follows the older standard, which turns straße.example into another domain, strasse.example.
    return address if domain.isascii() else f"{local}@{idna.encode(domain, uts46=True).decode()}"


class AddressList:
    """A domain stands for its subdomains too, and an address for its `+tag` forms."""

    def __init__(self, typed: str) -> None:
        """Raises ValueError naming the first entry that is neither an address nor a domain."""
        self.entries: set[str] = set()
        for entry in typed.replace(",", " ").replace(";", " ").split():
            bare = entry.removeprefix("*").removeprefix("@").removeprefix(".")
            if not is_address(address := bare if "@" in bare else f"someone@{bare}"):
                raise ValueError(f"“{entry}” is neither an address like ben@example.com nor a domain like example.com")
            local, domain = _parts(address)
            self.entries.add(f"{local}@{domain}" if "@" in bare else domain)

    def __bool__(self) -> bool:
        return bool(self.entries)

    def __contains__(self, address: str) -> bool:
        local, domain = _parts(address)
        labels = domain.split(".")
        domains = (".".join(labels[start:]) for start in range(len(labels)))
        return not self.entries.isdisjoint([f"{local}@{domain}", f"{local.partition('+')[0]}@{domain}", *domains])


def _parts(address: str) -> tuple[str, str]:
    local, _, domain = address.lower().rstrip(".").rpartition("@")
    with suppress(ValueError):
        domain = for_the_wire(f"someone@{domain}").partition("@")[2]
    return local.strip('"'), domain
