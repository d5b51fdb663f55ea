"""Desks: where cards go and who may decide them."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal

from store.database import Sql

Audience = Literal["private", "public", "external"]


@dataclass(frozen=True)
class Desk:
    id: int
    team_id: str
    owner: str
    channel: str | None = None
    approvers: list[str] = field(default_factory=list)
    quorum: int = 1
    rules: list[dict[str, Any]] = field(default_factory=list)
    timers: dict[str, Any] = field(default_factory=dict)
    audience: Audience = "private"
    private_until: datetime | None = None
    private_to: str | None = None
    expiry_since: datetime | None = None
    """When its expiry was last introduced or shortened while cards were waiting."""

    def was_private_at(self, settled_at: datetime | None) -> bool:
        return bool(settled_at and self.private_until and settled_at < self.private_until)


async def create(sql: Sql, team_id: str, owner: str) -> Desk:
    return Desk(**await sql.fetchrow("INSERT INTO desks (team_id, owner) VALUES ($1, $2) RETURNING *", team_id, owner))


async def get(sql: Sql, team_id: str, desk_id: int) -> Desk:
    return Desk(**await sql.fetchrow("SELECT * FROM desks WHERE team_id = $1 AND id = $2", team_id, desk_id))


async def lock(sql: Sql, team_id: str, desk_id: int) -> Desk:
    row = await sql.fetchrow("SELECT * FROM desks WHERE team_id = $1 AND id = $2 FOR NO KEY UPDATE", team_id, desk_id)
    return Desk(**row)


async def every(sql: Sql, team_id: str) -> list[Desk]:
    return [Desk(**row) for row in await sql.fetch("SELECT * FROM desks WHERE team_id = $1 ORDER BY id", team_id)]


async def save(sql: Sql, desk: Desk) -> None:
    await sql.execute(
        """UPDATE desks SET owner = $2, channel = $3, approvers = $4, quorum = $5, rules = $6, timers = $7,
                            audience = $8 WHERE id = $1""",
        *(desk.id, desk.owner, desk.channel, desk.approvers, desk.quorum, desk.rules, desk.timers, desk.audience),
    )


async def end_privacy(sql: Sql, desk_id: int, owner: str) -> None:
    await sql.execute("UPDATE desks SET private_until = now(), private_to = $2 WHERE id = $1", desk_id, owner)


async def restart_expiry(sql: Sql, desk_id: int) -> None:
    await sql.execute("UPDATE desks SET expiry_since = now() WHERE id = $1", desk_id)
