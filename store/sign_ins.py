"""Attempts to connect a mailbox from Slack. Passwords, codes and tokens wait here, sealed, and never in a job."""

import hashlib
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, Literal

from store import queue
from store.database import Sql

LASTS = timedelta(minutes=30)


@dataclass(frozen=True)
class SignIn:
    id: int
    user_id: str
    provider: str
    address: str
    config: dict[str, Any]
    stage: Literal["waiting", "checking", "ended"]
    secret: bytes | None


_COLUMNS = "id, user_id, provider, address, config, stage, secret"


async def create(
    sql: Sql,
    team_id: str,
    user_id: str,
    *,
    provider: str,
    address: str,
    config: dict[str, Any],
    secret: bytes,
    state: str | None = None,
) -> SignIn:
    row = await sql.fetchrow(
        f"""INSERT INTO sign_ins (team_id, user_id, provider, address, config, secret, state_hash, stage, expires_at)
            VALUES ($1, $2, $3, $4, $5, $6, $7, 'waiting', now() + $8) RETURNING {_COLUMNS}""",
        *(team_id, user_id, provider, address, config, secret, state and _hash(state), LASTS),
    )
    await queue.enqueue(sql, "expire_sign_in", after=LASTS.total_seconds(), sign_in_id=row["id"])
    return SignIn(**row)


async def get(sql: Sql, team_id: str, sign_in_id: int) -> SignIn | None:
    row = await sql.fetchrow(f"SELECT {_COLUMNS} FROM sign_ins WHERE team_id = $1 AND id = $2", team_id, sign_in_id)
    return SignIn(**row) if row else None


async def waiting_for(sql: Sql, team_id: str, state: str) -> SignIn | None:
    row = await sql.fetchrow(
        f"""SELECT {_COLUMNS} FROM sign_ins
            WHERE team_id = $1 AND state_hash = $2 AND stage = 'waiting' AND expires_at > now()""",
        *(team_id, _hash(state)),
    )
    return SignIn(**row) if row else None


async def hand_in(sql: Sql, sign_in: SignIn, secret: bytes) -> bool:
    """Queues the sign-in's check. False if it was queued before, or has expired."""
    taken = await sql.fetchval(
        """UPDATE sign_ins SET stage = 'checking', secret = $2
           WHERE id = $1 AND stage = 'waiting' AND expires_at > now() RETURNING true""",
        *(sign_in.id, secret),
    )
    if taken:
        await queue.enqueue(sql, "check_sign_in", sign_in_id=sign_in.id)
    return bool(taken)


async def keep(sql: Sql, sign_in: SignIn, secret: bytes) -> None:
    await sql.execute("UPDATE sign_ins SET secret = $2 WHERE id = $1 AND stage = 'checking'", sign_in.id, secret)


async def end(sql: Sql, sign_in: SignIn) -> None:
    await sql.execute("UPDATE sign_ins SET stage = 'ended', secret = NULL WHERE id = $1", sign_in.id)


async def delete(sql: Sql, sign_in: SignIn) -> None:
    await sql.execute("DELETE FROM sign_ins WHERE id = $1", sign_in.id)


def _hash(state: str) -> bytes:
    return hashlib.sha256(state.encode(errors="replace")).digest()
