"""Memories as they stand now. Every change goes through `store.lessons`, which keeps the history."""

from dataclasses import dataclass, field, fields
from datetime import datetime
from typing import Any, Literal, Self

from store.database import Sql

Category = Literal["triage", "writing", "scheduling", "contact", "fact"]
State = Literal["active", "proposed", "retired"]
Source = Literal["typed", "said", "edit", "choice", "sent", "faq", "answer", "undo", "reset"]


@dataclass(frozen=True)
class Holder:
    """Whose memory: a person's, a shared mailbox's or the workspace's."""

    team_id: str
    key: str

    @classmethod
    def person(cls, team_id: str, user: str) -> Self:
        return cls(team_id, f"person:{user}")

    @classmethod
    def mailbox(cls, team_id: str, mailbox_id: int) -> Self:
        return cls(team_id, f"mailbox:{mailbox_id}")

    @classmethod
    def team(cls, team_id: str) -> Self:
        return cls(team_id, "team")

    @property
    def user(self) -> str | None:
        return self.key.removeprefix("person:") if self.key.startswith("person:") else None

    @property
    def mailbox_id(self) -> int | None:
        return int(self.key.removeprefix("mailbox:")) if self.key.startswith("mailbox:") else None


@dataclass(frozen=True, kw_only=True)
class Content:
    """All of a memory that can change. History stores it as JSON, so a new field needs a default."""

    category: Category
    text: str
    title: str = ""
    scope: str = ""
    rules: dict[str, str] = field(default_factory=dict)
    state: State = "active"
    pinned: bool = False
    source: Source = "typed"
    author: str | None = None

    def as_json(self) -> dict[str, Any]:
        return {each.name: getattr(self, each.name) for each in fields(Content)}


@dataclass(frozen=True, kw_only=True)
class Memory(Content):
    id: int
    holder: str
    updated_at: datetime

    @property
    def short_id(self) -> str:
        return f"m{self.id}"


_COLUMNS = "id, holder, updated_at, category, text, title, scope, rules, state, pinned, source, author"


async def held(sql: Sql, holder: Holder, *, retired: bool = False) -> list[Memory]:
    """The holder's memories, oldest first."""
    rows = await sql.fetch(
        f"""SELECT {_COLUMNS} FROM memories
            WHERE team_id = $1 AND holder = $2 AND ($3 OR state <> 'retired') ORDER BY id""",
        *(holder.team_id, holder.key, retired),
    )
    return [Memory(**row) for row in rows]


async def in_force(sql: Sql, holder: Holder, scopes: list[str]) -> list[Memory]:
    """The active memories of the holder and the workspace in these scopes, highest-ranking first."""
    rows = await sql.fetch(
        f"""SELECT {_COLUMNS} FROM memories
            WHERE team_id = $1 AND holder IN ($2, 'team') AND state = 'active' AND scope = ANY($3)
            ORDER BY holder = 'team' DESC, scope LIKE '%@%' DESC, length(scope) DESC, pinned DESC, updated_at DESC""",
        *(holder.team_id, holder.key, scopes),
    )
    return [Memory(**row) for row in rows]


async def get(sql: Sql, holder: Holder, memory_id: int) -> Memory | None:
    row = await sql.fetchrow(
        f"SELECT {_COLUMNS} FROM memories WHERE team_id = $1 AND holder = $2 AND id = $3",
        *(holder.team_id, holder.key, memory_id),
    )
    return Memory(**row) if row else None


async def given(sql: Sql, holder: Holder, ids: list[int]) -> list[Memory]:
    """The memories with these ids that belong to the holder or the workspace, including retired ones."""
    rows = await sql.fetch(
        f"SELECT {_COLUMNS} FROM memories WHERE team_id = $1 AND holder IN ($2, 'team') AND id = ANY($3) ORDER BY id",
        *(holder.team_id, holder.key, ids),
    )
    return [Memory(**row) for row in rows]


async def write(sql: Sql, holder: Holder, memory_id: int | None, content: Content) -> Memory:
    values = (holder.team_id, holder.key, *content.as_json().values())
    if memory_id is None:
        row = await sql.fetchrow(
            f"""INSERT INTO memories
                    (team_id, holder, category, text, title, scope, rules, state, pinned, source, author)
                VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11) RETURNING {_COLUMNS}""",
            *values,
        )
    else:
        row = await sql.fetchrow(
            f"""UPDATE memories SET category = $3, text = $4, title = $5, scope = $6, rules = $7, state = $8,
                    pinned = $9, source = $10, author = $11, updated_at = clock_timestamp(),
                    vector_model = CASE WHEN (text, title) = ($4, $5) THEN vector_model END
                WHERE team_id = $1 AND holder = $2 AND id = $12 RETURNING {_COLUMNS}""",
            *values,
            memory_id,
        )
    return Memory(**row)


async def repeat(sql: Sql, memory: Memory) -> None:
    """Marks a memory as taught again, so that it is not the first to be dropped when memory is full."""
    await sql.execute("UPDATE memories SET updated_at = clock_timestamp() WHERE id = $1", memory.id)
