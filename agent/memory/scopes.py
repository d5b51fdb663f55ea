"""Whose memory a mailbox uses, and which correspondents a memory is about."""

import re
from collections.abc import Iterable

from agent.mail.addresses import domain_of, is_address
from agent.mail.draft import Identity
from agent.mail.message import Mail
from store.mailboxes import Mailbox
from store.memories import Holder

EVERYONE = ""

# Public mail providers, whose users have nothing to do with each other. The first group has a domain in many countries.
_PUBLIC = re.compile(
    r"(yahoo|hotmail|outlook|live|gmx|yandex|aol)(\.com?)?\.[a-z]{2,3}"
    r"|(gmail|googlemail|icloud|me|mac|msn|ymail|rocketmail|mail|email|protonmail|fastmail|hey|zoho|zohomail|duck"
    r"|tutanota|tuta|qq|163|126|sina|foxmail|naver|rediffmail|btinternet|sky|virginmedia|bigpond|rogers)\.com"
    r"|(comcast|verizon|att|sbcglobal|bellsouth|cox|charter|earthlink|daum|hanmail|laposte|ukr)\.net"
    r"|(web|t-online|freenet|posteo|mail)\.de|(orange|wanadoo|free|sfr)\.fr|(mail|bk|list|inbox|rambler|ya)\.ru"
    r"|(libero|virgilio|alice|tiscali)\.it|(wp|o2|onet|interia)\.pl|(uol|bol|terra)\.com\.br|(proton|pm)\.me"
    r"|mailbox\.org|fastmail\.fm|tuta\.io|seznam\.cz|bluewin\.ch|ziggo\.nl|telenet\.be|shaw\.ca|docomo\.ne\.jp"
)


def holder_of(mailbox: Mailbox) -> Holder:
    if mailbox.channel:
        return Holder.mailbox(mailbox.team_id, mailbox.id)
    return Holder.person(mailbox.team_id, mailbox.owner)


def correspondent_of(mail: Mail, me: Identity) -> str:
    """The sender, or the writer behind a group or a form that sends as the mailbox. Empty if that is no address."""
    stands_in = mail.through_group or me.owns(mail.sender.address)
    address = (mail.reply_to[0] if mail.reply_to and stands_in else mail.sender).address.lower()
    return address if is_address(address) else ""


def is_public(domain: str) -> bool:
    return bool(_PUBLIC.fullmatch(domain))


def circle_of(address: str) -> str:
    """The widest scope, short of everyone, that may be inferred from one correspondent."""
    return address if is_public(domain_of(address)) else domain_of(address)


def scopes_of(addresses: Iterable[str]) -> list[str]:
    """The scopes that apply to these addresses: everyone, each address, its domain and that domain's parents."""
    found = [EVERYONE]
    for address in addresses:
        labels = domain_of(address).split(".")
        found += [address.lower(), *(".".join(labels[start:]) for start in range(len(labels) - 1))]
    return list(dict.fromkeys(found))


def parse_scope(typed: str) -> str:
    """Reads a typed address or domain as a scope. Raises ValueError with a message for the person."""
    scope = typed.strip().lower().removeprefix("*").removeprefix("@")
    if scope in ("", "everyone"):
        return EVERYONE
    if not is_address(scope if "@" in scope else f"someone@{scope}"):
        raise ValueError("Write an address like ben@example.com or a domain like example.com, or leave it empty.")
    return scope
