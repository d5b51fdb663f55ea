"""Opens the account that a stored mailbox describes, and keeps it open."""

from collections.abc import Callable
from pathlib import Path
from urllib.parse import quote

from agent.connectors.access import Access
from agent.connectors.account import MailAccount
from agent.connectors.errors import ReconnectNeeded
from agent.connectors.google.gmail import GmailAccount
from agent.connectors.hosted.rest import Json
from agent.connectors.hosted.tokens import StoredLogin, Tokens
from agent.connectors.imap.account import ImapAccount
from agent.connectors.local.folder import FolderAccount
from agent.connectors.microsoft.outlook import MicrosoftAccount
from agent.connectors.server import Server, system_tls
from agent.mail.draft import Identity
from agent.mail.message import Mail
from store.database import Sql
from store.locks import Locks
from store.mailboxes import Mailbox
from store.vault import Vault


def open_account(
    provider: str, address: str, config: Json, secrets: Json, access: Access, stored: StoredLogin | None = None
) -> MailAccount:
    """Without `stored`, refreshed tokens are kept only in memory, and are lost when the account is closed."""
    match provider:
        case "imap":
            guarded = config.get("typed_in_slack", [])
            imap = Server.parse(config["imap"], "imap", address, guarded=config["imap"] in guarded)
            smtp = Server.parse(config["smtp"], "smtp", imap.user, guarded=config["smtp"] in guarded)
            return ImapAccount(imap, smtp, secrets["password"], system_tls(), access.network)
        case "folder":
            return FolderAccount(Path(config["path"]), Path(config["outbox"]))
        case "gmail" | "microsoft":
            return open_hosted(provider, address, config, secrets, access, stored)
    raise ValueError(f"Unknown mail provider {provider!r}.")


def open_hosted(
    provider: str, address: str, config: Json, secrets: Json, access: Access, stored: StoredLogin | None = None
) -> GmailAccount | MicrosoftAccount:
    app = access.app(provider)
    tokens = Tokens(access, app, secrets, stored)
    if provider == "gmail":
        return GmailAccount(access, app, tokens, address)
    return MicrosoftAccount(access, app, tokens, address, shared=bool(config.get("shared")))


def identity_of(mailbox: Mailbox) -> Identity:
    return Identity(mailbox.name, mailbox.address, tuple(mailbox.aliases))


def link_to(mailbox: Mailbox, ref: str, mail: Mail) -> str | None:
    """Where the mail opens in Gmail or Outlook. Other providers have no such address."""
    gmail = f"https://mail.google.com/mail/?authuser={quote(mailbox.address)}"
    if mailbox.provider == "gmail":
        return f"{gmail}#all/{quote(ref, safe='')}"
    if mailbox.provider == "microsoft":
        shared = f"{quote(mailbox.address)}/" if mailbox.config.get("shared") else ""
        return f"https://outlook.office.com/mail/{shared}deeplink/read/{quote(ref, safe='')}"
    if mailbox.provider == "imap" and mail.message_id:
        host = Server.parse(mailbox.config["imap"], "imap", mailbox.address).host
        if host == "imap.gmail.com":
            return f"{gmail}#search/{quote('rfc822msgid:' + mail.message_id.strip('<>'), safe='')}"
    return None


class Accounts:
    """One open account for each mailbox in this process."""

    def __init__(
        self, vault: Vault, db: Sql, locks: Locks, access: Access, wrap: Callable[[Mailbox, MailAccount], MailAccount]
    ) -> None:
        """`wrap` is put around every account as it is opened."""
        self.access = access
        self._wrap = wrap
        self._db = db
        self._locks = locks
        self.vault = vault
        self._open: dict[int, tuple[int, MailAccount]] = {}

    async def of(self, mailbox: Mailbox) -> MailAccount:
        revision, account = self._open.get(mailbox.id, (0, None))
        if account and mailbox.secret and revision >= mailbox.revision:
            return account
        stored = StoredLogin(self._db, self._locks, self.vault, mailbox.id)
        secrets = self.secrets_of(mailbox)
        opened = open_account(mailbox.provider, mailbox.address, mailbox.config, secrets, self.access, stored)
        fresh = self._wrap(mailbox, opened)
        self._open[mailbox.id] = (mailbox.revision, fresh)
        if account:
            await account.close()
        return fresh

    def secrets_of(self, mailbox: Mailbox) -> Json:
        if mailbox.secret is None:
            raise ReconnectNeeded(f"{mailbox.address} is no longer connected.")
        return self.vault.open(mailbox.secret)

    async def forget(self, mailbox_id: int) -> None:
        if opened := self._open.pop(mailbox_id, None):
            await opened[1].close()

    async def close(self) -> None:
        for mailbox_id in list(self._open):
            await self.forget(mailbox_id)
        await self.access.close()
