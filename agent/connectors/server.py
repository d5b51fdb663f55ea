"""A mail server's URL, and the rule that only loopback may go without TLS."""

import ipaddress
import ssl
from dataclasses import dataclass
from functools import cache
from typing import Literal, Self
from urllib.parse import unquote, urlsplit

Security = Literal["tls", "starttls", "none"]
_PORTS = {"imap": 143, "imaps": 993, "smtp": 587, "smtps": 465}


@dataclass(frozen=True)
class Server:
    host: str
    port: int
    user: str
    security: Security
    guarded: bool = False
    """Whether the server was typed in Slack, in which case it must not be on a private network."""

    @classmethod
    def parse(cls, url: str, protocol: Literal["imap", "smtp"], default_user: str, *, guarded: bool = False) -> Self:
        example = f"{protocol}s://user@{protocol}.example.com:{_PORTS[protocol + 's']}"
        try:
            parts = urlsplit(url)
            port = parts.port
        except ValueError:
            raise ValueError(f"The {protocol.upper()} URL's host or port is wrong. Write it like {example}.") from None
        if parts.scheme not in (protocol, f"{protocol}s") or not parts.hostname:
            raise ValueError(f"That is not an {protocol.upper()} URL. Write it like {example}.")
        if parts.password is not None:
            raise ValueError(f"Leave the password out of the {protocol.upper()} URL, and give it separately.")
        user, host = unquote(parts.username or ""), parts.hostname
        if not (user + host).isprintable():
            raise ValueError(f"The {protocol.upper()} URL holds a control character. Write it like {example}.")
        security: Security = "tls" if parts.scheme != protocol else "none" if is_loopback(host) else "starttls"
        return cls(host, port or _PORTS[parts.scheme], user or default_user, security, guarded)


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


@cache
def system_tls() -> ssl.SSLContext:
    """A shared TLS context, as loading certificates is slow. It trusts the system's authorities, or SSL_CERT_FILE."""
    return ssl.create_default_context()
