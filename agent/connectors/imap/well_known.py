"""The IMAP and SMTP servers of well-known mail services, and servers as a person types them."""

import re
from dataclasses import dataclass
from typing import Literal
from urllib.parse import quote, urlsplit

from agent.connectors.server import Server
from agent.mail.addresses import domain_of

_APP_PASSWORD = "{} takes an app password here, not the one you sign in with. Make one in its security settings."
_SERVICES = {
    ("gmail.com", "googlemail.com"): ("imap.gmail.com:993", "smtp.gmail.com:465", "Google"),
    ("icloud.com", "me.com", "mac.com"): ("imap.mail.me.com:993", "smtp.mail.me.com:587", "iCloud"),
    ("fastmail.com", "fastmail.fm"): ("imap.fastmail.com:993", "smtp.fastmail.com:465", "Fastmail"),
    ("yahoo.com", "yahoo.co.uk", "ymail.com"): ("imap.mail.yahoo.com:993", "smtp.mail.yahoo.com:465", "Yahoo"),
    ("aol.com",): ("imap.aol.com:993", "smtp.aol.com:465", "AOL"),
    ("zoho.com", "zohomail.com"): ("imap.zoho.com:993", "smtp.zoho.com:465", ""),
    ("gmx.de", "gmx.net", "gmx.at", "gmx.ch"): ("imap.gmx.net:993", "mail.gmx.net:465", ""),
    ("gmx.com",): ("imap.gmx.com:993", "mail.gmx.com:465", ""),
    ("web.de",): ("imap.web.de:993", "smtp.web.de:587", ""),
    ("mailbox.org",): ("imap.mailbox.org:993", "smtp.mailbox.org:465", ""),
    ("posteo.de", "posteo.net"): ("posteo.de:993", "posteo.de:465", ""),
}
_MICROSOFT = re.compile(
    r"(?:^|\.)(?:(?:outlook|hotmail|live|msn|office|office365|onmicrosoft)\.com"
    r"|(?:outlook|hotmail)\.(?:com?\.)?[a-z]{2}|live\.(?:co\.uk|com\.au|ca|de|fr|it|nl|se))$",
    re.I,
)
_STARTTLS_PORTS = (25, 143, 587)


@dataclass(frozen=True)
class Suggestion:
    imap: str
    smtp: str
    advice: str = ""


def suggest_servers(address: str) -> Suggestion:
    domain = domain_of(address)
    for domains, (imap, smtp, needs_app_password) in _SERVICES.items():
        if domain in domains:
            return Suggestion(imap, smtp, _APP_PASSWORD.format(needs_app_password) if needs_app_password else "")
    advice = "These two servers are a guess. Check them against your mail app's settings."
    return Suggestion(f"imap.{domain}:993", f"smtp.{domain}:465", advice)


def takes_no_password(host: str) -> bool:
    return bool(_MICROSOFT.search(host))


def server_url(typed: str, protocol: Literal["imap", "smtp"], user: str) -> str:
    """The URL for "host", "host:port" or a URL. Raises ValueError, in words for the person."""
    scheme, _, place = typed.strip().rstrip("/").rpartition("://")
    try:
        port = urlsplit(f"//{place}").port
        scheme = scheme.lower() or (protocol if port in _STARTTLS_PORTS else f"{protocol}s")
        url = f"{scheme}://{quote(user, safe='')}@{place}"
        Server.parse(url, protocol, user)
        if set(place) & set("@/?# "):
            raise ValueError(place)
    except ValueError:
        example = f"{protocol}.example.com:{993 if protocol == 'imap' else 465}"
        raise ValueError(f"Write the server like {example}.") from None
    return url


def as_typed(url: str) -> str:
    """The reverse of `server_url`."""
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"
