"""Backup, restore and key rotation. They need the database and not Slack."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path

from bot.admin.restore import after_restore
from bot.app import open_database
from bot.setup.settings import Settings, SetupError, reveal
from store import backups, keys
from store.database import Database
from store.embedded import embedded_postgres
from store.vault import MAKE_A_KEY


async def back_up(settings: Settings, target: Path) -> None:
    async with _as_it_is(settings) as db:
        await backups.dump(db, target)


async def restore(settings: Settings, source: Path | None) -> int:
    """Restores a backup and returns how many cards wait. With no `source`, the data was put back by other means."""
    settings.require()
    if not settings.countersign_secret_key and not key_file(settings).exists():
        raise SetupError(f"A backup needs its key. Put back {key_file(settings)}, or set COUNTERSIGN_SECRET_KEY.")
    async with _as_it_is(settings) as bare:
        if source:
            await backups.load(bare, source)
        async with open_database(settings) as (db, vault):
            if await keys.used_by_others(db):
                raise SetupError("Countersign is running. Stop it, then run `countersign data restored`.")
            waiting = await after_restore(db)
            await keys.check(db, vault)
    return waiting


async def rotate_key(settings: Settings) -> int:
    """Re-encrypts every login with the new key. It is one transaction, so a crash cannot leave a mix of keys."""
    settings.require()
    given = reveal(settings.countersign_secret_key)
    if given and "," not in given:
        raise SetupError(
            "COUNTERSIGN_SECRET_KEY holds one key. Set it to NEW,OLD for every process, restart them, and run this "
            f"again. Make the new key with: {MAKE_A_KEY}"
        )
    async with open_database(settings) as (db, vault), db.transaction() as sql:
        await keys.bar_new_processes(sql)
        await keys.check(sql, vault)
        others = await keys.used_by_others(sql)
        if not given and others:
            raise SetupError("Countersign is running with the old key. Stop it, run this again, and start it.")
        if set(others) - {vault.key_id}:
            raise SetupError("A process still encrypts with another key. Restart it with NEW,OLD, and run this again.")
        return await keys.reseal(sql, vault if given else keys.add_key(key_file(settings)))


def key_file(settings: Settings) -> Path:
    return settings.home / "secret.key"


@asynccontextmanager
async def _as_it_is(settings: Settings) -> AsyncIterator[Database]:
    """Opens the database without migrating it, so that a backup made before an upgrade still suits the old release."""
    async with AsyncExitStack() as stack:
        url = reveal(settings.database_url) or stack.enter_context(embedded_postgres(settings.home / "postgres"))
        yield await stack.enter_async_context(Database.open(url))
