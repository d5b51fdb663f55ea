"""Says something about a thread, in the place where its people are looking."""

from bot.slack.blocks import Message
from store import approvals, desks, posts
from store.database import Sql
from store.threads import Thread


async def say_in_thread(sql: Sql, thread: Thread, key: str, message: Message) -> None:
    """Once per thread and `key`; the same key again changes that message.

    It goes in the Slack thread where the work began, else under the latest card, else to the desk.
    """
    channel, thread_ts, recipient = thread.channel, thread.thread_ts, None
    if not channel:
        cards = [
            await posts.get(sql, thread.team_id, posts.card_key(approval.id))
            for approval in await approvals.of_thread(sql, thread.id)
        ]
        if card := next((card for card in reversed(cards) if card and card.ts), None):
            channel, thread_ts = card.channel, card.ts
        else:
            desk = await desks.get(sql, thread.team_id, thread.desk_id)
            channel, recipient = desk.channel, None if desk.channel else desk.owner
    key, content = _key(thread, key), message.payload()
    await posts.note(sql, thread.team_id, key, content, recipient=recipient, channel=channel, thread_ts=thread_ts)


async def has_said(sql: Sql, thread: Thread, key: str) -> bool:
    return bool(await posts.get(sql, thread.team_id, _key(thread, key)))


def _key(thread: Thread, key: str) -> str:
    return f"thread:{thread.id}:{key}"
