"""Keeps a mailbox's access token fresh. Processes take turns to refresh, and each uses what the last one stored."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from agent.connectors.access import Access, App
from agent.connectors.errors import ReconnectNeeded
from agent.connectors.hosted import oauth
from agent.connectors.hosted.oauth import Secrets
from store import mailboxes
from store.database import Sql
from store.locks import Locks
from store.vault import Vault

Renew = Callable[[Secrets], Awaitable[Secrets]]

_MARGIN = 120


@dataclass(frozen=True)
class StoredLogin:
    db: Sql
    locks: Locks
    vault: Vault
    mailbox_id: int

    async def renew(self, renew: Renew) -> Secrets:
        async with self.locks.hold(f"login:{self.mailbox_id}"):
            if not (sealed := await mailboxes.sealed_login(self.db, self.mailbox_id)):
                raise ReconnectNeeded("The mailbox is no longer connected.")
            old = self.vault.open(sealed)
            if (new := await renew(old)) != old:
                await mailboxes.rotate_login(self.db, self.mailbox_id, sealed, self.vault.seal(new))
            return new


class Tokens:
    def __init__(self, access: Access, app: App, secrets: Secrets, stored: StoredLogin | None) -> None:
        self._access = access
        self._app = app
        self._secrets = secrets
        self._stored = stored
        self._rejected: str | None = None
        self._turn = asyncio.Lock()

    async def current(self) -> str:
        async with self._turn:
            if not self._is_good(self._secrets):
                self._secrets = await (self._stored.renew(self._renew) if self._stored else self._renew(self._secrets))
            return str(self._secrets["access_token"])

    def reject(self, token: str) -> None:
        if token == self._secrets.get("access_token"):
            self._rejected = token

    async def _renew(self, secrets: Secrets) -> Secrets:
        if not self._is_good(secrets):
            secrets = await oauth.refresh(self._access, self._app, secrets)
            self._rejected = None
        return secrets

    def _is_good(self, secrets: Secrets) -> bool:
        fresh = secrets.get("expires_at", 0) > self._access.clock.now() + _MARGIN
        return bool(fresh and secrets["access_token"] != self._rejected)
