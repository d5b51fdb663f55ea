"""What an owner is told about a mail that cannot be read, or a mailbox that is down."""

from agent.mail.message import Mail
from bot.slack.blocks import Message, actions, button, one_line, rich, section, warning
from store.mailboxes import Mailbox


def unreadable(mailbox: Mailbox, why: str, headers: Mail | None) -> Message:
    about = f" It is from {one_line(str(headers.sender), 200)}: “{one_line(headers.subject, 200)}”." if headers else ""
    text = f"A mail to {mailbox.address} could not be read: {why}.{about} Open it in your mail app."
    return Message("A mail could not be read", [rich(text)])


def mailbox_down(mailbox: Mailbox, problem: str, *, login: bool) -> Message:
    title = f"I cannot {'log in to' if login else 'reach'} {mailbox.address}."
    if not login:
        return Message(title, [warning(title, problem), section("I will keep trying, and catch up when it is back.")])
    again = button("Reconnect", "connect.reconnect", str(mailbox.id), "primary")
    advice = section("Sign in again, and I will catch up on what came meanwhile.")
    return Message(title, [warning(title, problem), advice, actions(again)])


def mailbox_back(mailbox: Mailbox) -> Message:
    text = f"{mailbox.address} is working again, and I have caught up."
    return Message(text, [rich(text)])
