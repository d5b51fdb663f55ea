"""What the rest of the app calls to queue learning from a person's words, and to list what was learned lately."""

import re
from datetime import UTC, datetime, timedelta

from agent.memory.scopes import holder_of
from store import memories, queue
from store.database import Sql
from store.mailboxes import Mailbox
from store.memories import Holder, Memory

MAY_LAST = re.compile(
    r"\b(remember|keep in mind|note that|always|never|from now on|in (the )?future|going forward|next time|by default"
    r"|usually|prefer|i (do not |don['’]?t )?(like|hate)|sign[ -]?off|signature|greet|no (meetings|calls)|any ?more"
    r"|my (meetings|calls)|between (meetings|calls)|buffer|stop|ignore|silence|mute|don['’]?t (show|tell|book|schedule)"
    r"|immer|niemals|merke?|ab jetzt|toujours|jamais|désormais|retiens|siempre|nunca|recuerda|sempre|altijd|nooit)\b",
    re.I,
)


async def learn_from_words(
    sql: Sql,
    team_id: str,
    user: str,
    words: str,
    *,
    key: str,
    channel: str,
    thread_ts: str | None = None,
    mailbox: Mailbox | None = None,
) -> bool:
    """Queue learning from what a person typed, once per `key`. False, and no model call, if it shows no preference."""
    if not MAY_LAST.search(words):
        return False
    holder = holder_of(mailbox) if mailbox and mailbox.channel else Holder.person(team_id, user)
    said = {"user": user, "words": words, "key": f"said:{key}", "at": datetime.now(UTC).isoformat()}
    place = {"channel": channel, "thread_ts": thread_ts}
    await queue.enqueue(sql, "learn_from_words", after=0, holder=holder.key, **said, **place)
    return True


async def learned_lately(sql: Sql, team_id: str, user: str, *, days: int = 14, limit: int = 5) -> list[Memory]:
    """The person's recently changed memories, newest first, without FAQ entries."""
    since = datetime.now(UTC) - timedelta(days=days)
    held = await memories.held(sql, Holder.person(team_id, user))
    recent = [each for each in held if each.state == "active" and each.updated_at > since and not each.title]
    return sorted(recent, key=lambda each: each.updated_at, reverse=True)[:limit]
