"""Connecting and disconnecting a mailbox from Slack, and the link from a card to its mail."""

from functools import partial

from agent.connectors.errors import ReconnectNeeded
from agent.connectors.providers import link_to
from bot.mailboxes import connect_forms, deactivation, disconnect_forms, sign_in
from bot.mailboxes.oauth_callback import CALLBACK_PATH, signed_in
from bot.mailboxes.views import ConnectAction, open_in, reconnect_first
from bot.services import Extras, Services, Subcommand
from bot.slack.card import Card


def install(services: Services) -> None:
    parts = services.parts
    parts.inbox["connect"] = Subcommand("connect", "Connect a mailbox", connect_forms.connect_command)
    parts.inbox["disconnect"] = Subcommand(
        "disconnect [address]", "Disconnect a mailbox and delete its login", disconnect_forms.disconnect_command
    )
    parts.clicks |= {
        ConnectAction.START: connect_forms.start,
        ConnectAction.RECONNECT: connect_forms.reconnect,
        ConnectAction.AGAIN: connect_forms.try_again,
        ConnectAction.DEVICE_CODE: connect_forms.use_device_code,
        ConnectAction.DISCONNECT: disconnect_forms.ask_to_disconnect,
    }
    parts.forms |= {
        ConnectAction.START: connect_forms.address_given,
        ConnectAction.PASTE: connect_forms.address_pasted,
        ConnectAction.PASSWORD: connect_forms.password_given,
        ConnectAction.DISCONNECT: disconnect_forms.disconnect_confirmed,
    }
    parts.jobs |= {
        "check_sign_in": sign_in.check_sign_in,
        "expire_sign_in": sign_in.expire_sign_in,
        "disconnect_mailbox": sign_in.disconnect,
        "check_owners": deactivation.check_owners,
        "check_person": deactivation.check_person,
    }
    parts.events["user_change"] = deactivation.user_changed
    if services.settings.countersign_public_url:
        parts.routes[CALLBACK_PATH] = partial(signed_in, services)
    parts.card_extras += [_link_to_the_mail, _offer_to_reconnect]


async def _offer_to_reconnect(services: Services, card: Card) -> Extras:
    """A login can be refused for sending alone, and then intake has no reason to offer this."""
    refused = card.failed and card.failed.report.get("cause") == ReconnectNeeded.__name__
    return Extras([reconnect_first(card.mailbox)] if refused and card.mailbox and card.approval.state == "open" else [])


async def _link_to_the_mail(services: Services, card: Card) -> Extras:
    if card.approval.state != "open" or not (card.mailbox and card.stored and card.mail):
        return Extras()
    link = link_to(card.mailbox, card.stored.ref, card.mail)
    return Extras([open_in(card.mailbox, link)] if link and len(link) < 2000 else [])
