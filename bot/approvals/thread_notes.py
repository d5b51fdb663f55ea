"""Short messages about a thread, and the place where its people will see them."""

from agent.mail.message import Mail
from bot.slack.blocks import Message, actions, button, rich, says, span, warning
from bot.slack.card import CardAction
from bot.slack.text import one_line
from store import approvals, desks, posts
from store.database import Sql
from store.threads import Thread


async def say_in_thread(sql: Sql, thread: Thread, key: str, message: Message) -> None:
    """Once per thread and `key`; the same key again changes that message.

    It goes in the Slack thread where the work began, else under the latest card, else to the desk.
    """
    channel, thread_ts, recipient = thread.channel, thread.thread_ts, None
    if not channel:
        keys = [posts.card_key(approval.id) for approval in await approvals.of_thread(sql, thread.id)]
        cards = [await posts.get(sql, thread.team_id, each) for each in keys]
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


def stuck_key(thread_id: int) -> str:
    return f"stuck:{thread_id}"


def stuck(thread_id: int, mail: Mail | None) -> Message:
    about = [rich(span(one_line(mail.subject, 200), "bold"), f"\n{one_line(str(mail.sender), 200)}")] if mail else []
    problem = warning("Something went wrong on my side.", f"If Retry does not help, tell an admin: thread {thread_id}.")
    return Message("Something went wrong", [*about, problem, actions(button("Retry", CardAction.WAKE, str(thread_id)))])


def left_paused() -> Message:
    return says("The agent does not take no for an answer here, so I left its run paused. Mention me to start afresh.")
