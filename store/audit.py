"""The append-only record of who did what. It holds ids and hashes, never mail text."""

from typing import Any

from store.approvals import Approval
from store.database import Sql


async def record(
    sql: Sql,
    team_id: str,
    event: str,
    *,
    actor: str | None = None,
    desk_id: int | None = None,
    approval_id: int | None = None,
    version: int | None = None,
    **detail: Any,
) -> None:
    await sql.execute(
        """INSERT INTO audit (team_id, event, actor, desk_id, approval_id, version, detail)
           VALUES ($1, $2, $3, $4, $5, $6, $7)""",
        *(team_id, event, actor, desk_id, approval_id, version, detail),
    )


async def about(
    sql: Sql, approval: Approval, event: str, /, *, actor: str | None = None, version: int | None = None, **detail: Any
) -> None:
    ids = {"desk_id": approval.desk_id, "approval_id": approval.id, "version": version or approval.version}
    await record(sql, approval.team_id, event, actor=actor, **ids, **detail)
