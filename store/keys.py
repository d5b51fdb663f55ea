"""Key rotation: re-encrypts every stored secret with a new key."""

import os
import secrets
import tempfile
from pathlib import Path

from cryptography.fernet import Fernet

from store.database import Sql
from store.vault import Vault, key_in

_SEALED = {
    "workspaces": ("team_id", "key_check"),
    "mailboxes": ("id", "secret"),
    "sign_ins": ("id", "secret"),
    "indexes": ("id", "key"),
}


def process_name(vault: Vault) -> str:
    """A name for a process's connections, from which a rotation sees which key it encrypts with."""
    return f"countersign {vault.key_id} {secrets.token_hex(4)}"


async def bar_new_processes(sql: Sql) -> None:
    """Makes any process that starts wait at its key check until this transaction ends."""
    await sql.execute("LOCK TABLE workspaces")


async def used_by_others(sql: Sql) -> list[str]:
    """For each other process on this database, the id of the key that it encrypts with."""
    rows = await sql.fetch(
        """SELECT DISTINCT application_name FROM pg_stat_activity
           WHERE datname = current_database() AND application_name LIKE 'countersign % %'
             AND application_name <> current_setting('application_name')"""
    )
    return [row["application_name"].split()[1] for row in rows]


async def check(sql: Sql, vault: Vault) -> None:
    """Raises unless `vault` holds this database's key."""
    for row in await sql.fetch("SELECT key_check FROM workspaces"):
        vault.open(row["key_check"])


async def reseal(sql: Sql, vault: Vault) -> int:
    """Encrypt everything again with the vault's first key. Returns how many logins there were."""
    logins = 0
    for table, (key, column) in _SEALED.items():
        rows = await sql.fetch(f"SELECT {key}, {column} FROM {table} WHERE {column} IS NOT NULL FOR NO KEY UPDATE")
        for id, sealed in rows:
            await sql.execute(f"UPDATE {table} SET {column} = $2 WHERE {key} = $1", id, vault.seal(vault.open(sealed)))
        logins += len(rows) if column == "secret" else 0
    return logins


def add_key(path: Path) -> Vault:
    """Put a new key first in that file. The old ones stay, so neither a crash nor an older backup is locked out."""
    keys = f"{Fernet.generate_key().decode()},{key_in(path)}"
    with tempfile.NamedTemporaryFile("w", dir=path.parent, delete=False) as draft:
        draft.write(keys)
        draft.flush()
        os.fsync(draft.fileno())
    Path(draft.name).replace(path)
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)
    return Vault(keys)
