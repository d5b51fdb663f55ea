"""Short messages that are not cards."""

from agent.mail.message import Mail
from bot.slack.blocks import Message, actions, button, one_line, rich, says, span, warning
from bot.slack.card import Card, CardAction


def stuck_key(thread_id: int) -> str:
    return f"stuck:{thread_id}"


def stuck(thread_id: int, mail: Mail | None) -> Message:
    about = [rich(span(one_line(mail.subject, 200), "bold"), f"\n{one_line(str(mail.sender), 200)}")] if mail else []
    problem = warning("Something went wrong on my side.", f"If Retry does not help, tell an admin: thread {thread_id}.")
    return Message("Something went wrong", [*about, problem, actions(button("Retry", CardAction.WAKE, str(thread_id)))])


def which_yes(card: Card) -> Message:
    buttons = [button("Tell them yes", CardAction.MEANT_YES, card.ref)]
    if card.approval.shown_at and not card.unknown:
        buttons.insert(0, button("Send the draft", CardAction.APPROVE, card.ref))
    return says("Should I send the draft as it is, or rewrite it to tell them yes?", actions(*buttons))


def left_paused() -> Message:
    return says("The agent does not take no for an answer here, so I left its run paused. Mention me to start afresh.")
