"""Finds an IMAP account's folders, and names a mail within them."""

from dataclasses import dataclass
from typing import Any, Literal, Self, cast

from imapclient.exceptions import IMAPClientAbortError, IMAPClientError

from agent.connectors.account import Place
from agent.connectors.imap.session import Client

Role = Literal["inbox", "sent", "drafts", "archive", "trash", "junk"]
Status = dict[bytes, Any]

# A server need not mark its folders with attributes, so the usual names are tried next.
# Gmail's archive is its folder of all mail.
_SIGNS: dict[Role, tuple[tuple[bytes, ...], tuple[str, ...]]] = {
    "sent": ((b"\\sent",), ("sent", "sent items", "sent messages", "sent mail", "gesendet", "gesendete elemente")),
    "drafts": ((b"\\drafts",), ("drafts", "draft", "entwürfe")),
    "archive": ((b"\\archive", b"\\all"), ("archive", "archives", "archiv")),
    "trash": ((b"\\trash",), ("trash", "deleted items", "deleted messages", "bin", "papierkorb")),
    "junk": ((b"\\junk",), ("junk", "spam", "junk email", "junk e-mail", "bulk mail")),
}
_PREFIXES = ("", "inbox.", "inbox/", "[gmail]/")
_NO_MAIL_OF_ITS_OWN = {b"\\noselect", b"\\nonexistent", b"\\flagged", b"\\important"}
_MAX_SEARCHED = 50


@dataclass(frozen=True)
class Ref:
    place: Place
    validity: int
    uid: int
    name: str = ""
    """The folder, for a mail outside the inbox and Sent."""

    def __str__(self) -> str:
        return f"{self.place}:{self.validity}:{self.uid}" + (f":{self.name}" if self.place == "archive" else "")

    @classmethod
    def parse(cls, text: str) -> Self | None:
        place, validity, uid, name = [*text.split(":", 3), "", "", ""][:4]
        if place in ("inbox", "sent", "archive") and validity.isdecimal() and uid.isdecimal() and name.isprintable():
            return cls(cast(Place, place), int(validity), int(uid), name)
        return None


class Folders:
    def __init__(self) -> None:
        self._listed: list[tuple[set[bytes], str]] = []

    def name(self, client: Client, role: Role) -> str | None:
        if role == "inbox":
            return "INBOX"
        if not self._known(role):
            self._list(client)
        return self._known(role)

    def make(self, client: Client, role: Role) -> str:
        """The folder's name, having created it if there was none."""
        if name := self.name(client, role):
            return name
        personal = client.namespace().personal if client.has_capability("NAMESPACE") else None
        name = (personal[0][0] if personal else "") + role.title()
        client.create_folder(name)
        client.subscribe_folder(name)
        return name

    def select(self, client: Client, name: str | None, *, write: bool = False) -> Status | None:
        """Selects the folder and returns its status, or None if the folder no longer exists."""
        if not name:
            return None
        try:
            return dict(client.select_folder(name, readonly=not write))
        except IMAPClientAbortError:
            raise
        except IMAPClientError:
            self._list(client)
            if name == "INBOX" or any(name == listed for _, listed in self._listed):
                raise
            return None

    def open(self, client: Client, role: Role) -> Status | None:
        return self.select(client, self.name(client, role))

    def main(self, client: Client) -> list[tuple[Place, str]]:
        """The inbox, Sent and the archive: those of them that exist."""
        places: tuple[Place, ...] = ("inbox", "sent", "archive")
        return [(place, name) for place in places if (name := self.name(client, place))]

    def everywhere(self, client: Client, most: int | None = _MAX_SEARCHED) -> list[tuple[Place, str]]:
        """Every folder of mail that the person keeps: the main ones, and at most `most` others."""
        self._list(client)
        main = self.main(client)
        if any(b"\\all" in flags and name == self._known("archive") for flags, name in self._listed):
            return main
        taken = {name.lower() for role in _SIGNS if (name := self._known(role))} | {"inbox"}
        unwanted = _NO_MAIL_OF_ITS_OWN | {b"\\all"}
        others = [name for flags, name in self._listed if name.lower() not in taken and not flags & unwanted]
        # Mail programs delete a folder by moving it into the trash.
        binned = tuple(name + mark for name in (self._known("trash"), self._known("junk")) if name for mark in "/.")
        kept = [name for name in others if not name.startswith(binned)]
        return main + [("archive", name) for name in kept[:most]]

    def _list(self, client: Client) -> None:
        self._listed = [({flag.lower() for flag in flags}, str(name)) for flags, _, name in client.list_folders()]

    def _known(self, role: Role) -> str | None:
        attributes, names = _SIGNS[role]
        marked = [name for attribute in attributes for flags, name in self._listed if attribute in flags]
        wanted = [prefix + name for name in names for prefix in _PREFIXES]
        usual = [name for each in wanted for _, name in self._listed if name.lower() == each]
        return next(iter(marked + usual), None)
