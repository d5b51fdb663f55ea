"""Cards, forms and decisions, for any graph."""

from bot.jobs.advance import advance
from bot.jobs.publish import publish
from bot.jobs.whisper import whisper
from bot.listeners import card_clicks, card_forms, card_replies, inbox_command
from bot.listeners.hearing import hear_later
from bot.services import Services, Subcommand
from bot.views.card import CardAction


def install(services: Services) -> None:
    parts = services.parts
    parts.jobs |= {"advance": advance, "publish": publish, "whisper": whisper, "hear_later": hear_later}
    parts.clicks |= {
        CardAction.APPROVE: card_clicks.approve,
        CardAction.EDIT: card_clicks.edit,
        CardAction.REVIEW: card_clicks.review,
        CardAction.REJECT: card_clicks.reject,
        CardAction.DISMISS: card_clicks.dismiss,
        CardAction.RESPOND: card_clicks.respond,
        CardAction.MEANT_YES: card_clicks.meant_yes,
        CardAction.WHOLE_MAIL: card_clicks.whole_mail,
        CardAction.MORE_ROOM: card_clicks.more_room,
        CardAction.OPEN: card_clicks.open_card,
        CardAction.WAKE: card_clicks.wake,
    }
    parts.forms |= {
        CardAction.EDIT: card_forms.edited,
        CardAction.REJECT: card_forms.rejected,
        CardAction.RESPOND: card_forms.responded,
    }
    parts.hearers.append(card_replies.hear_reply)
    parts.on_proposed.append(card_replies.announce_redraft)
    parts.commands["/inbox"] = inbox_command.inbox
    parts.inbox["help"] = Subcommand("help", "Show this list", inbox_command.show_help)
