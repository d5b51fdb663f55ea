"""What a card offers about its mailbox: a link to the mail there, and Reconnect when the login was refused."""

from agent.connectors.errors import ReconnectNeeded
from agent.connectors.providers import link_to
from bot.mailboxes.views import open_in, reconnect_first
from bot.slack.card import Card, Extras


def link_to_the_mail(card: Card) -> Extras:
    if card.approval.state != "open" or not (card.mailbox and card.stored and card.mail):
        return Extras()
    link = link_to(card.mailbox, card.stored.ref, card.mail)
    return Extras([open_in(card.mailbox, link)] if link and len(link) < 2000 else [])


def offer_to_reconnect(card: Card) -> Extras:
    """Adds Reconnect to a card whose send was refused a login. Intake would not notice, if reading still works."""
    refused = card.failed and card.failed.report.get("cause") == ReconnectNeeded.__name__
    return Extras([reconnect_first(card.mailbox)] if refused and card.mailbox and card.approval.state == "open" else [])
