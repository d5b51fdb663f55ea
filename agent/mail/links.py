"""The targets of an HTML mail's links, which its text does not show."""

from collections.abc import Iterable
from contextlib import suppress
from urllib.parse import parse_qs, urlsplit

from agent.mail.charsets import one_line

Link = tuple[str, str]
"""A link's words and its target."""

_MOST = 10
_LONGEST_TARGET = 300


def shown_links(links: Iterable[Link], text: str) -> list[str]:
    """Lists the links whose words are in `text`, each as `words <target>`."""
    flat, shown = " ".join(text.split()), dict[str, str]()
    for words, target in links:
        target = "".join(one_line(_unwrapped(target), 4000).split())
        if len(shown) < _MOST and words in flat and target.partition("//")[2].rstrip("/") not in words:
            # A URL that was cut short would lead nowhere, so only the host of a long one is shown.
            short = target if len(target) <= _LONGEST_TARGET else "/".join(target.split("/")[:3])[:100] + "/…"
            shown.setdefault(target, f"{one_line(words, 80)} <{short}>")
    return list(shown.values())


def _unwrapped(target: str) -> str:
    """Returns the real target of a link that Microsoft 365 has rewritten to go through its Safe Links scanner."""
    with suppress(ValueError, KeyError):
        parts = urlsplit(target)
        if (parts.hostname or "").endswith(".safelinks.protection.outlook.com"):
            return parse_qs(parts.query)["url"][0]
    return target
