"""Cards, forms and decisions, for any graph."""

from bot.approvals import clicks, submissions, thread_replies
from bot.approvals.advance import advance
from bot.approvals.hear import hear_later
from bot.approvals.private_reply import whisper
from bot.approvals.publish import publish
from bot.services import Services
from bot.slack.card import CardAction


def install(services: Services) -> None:
    parts = services.parts
    parts.jobs |= {"advance": advance, "publish": publish, "whisper": whisper, "hear_later": hear_later}
    parts.clicks |= {
        CardAction.APPROVE: clicks.approve,
        CardAction.EDIT: clicks.edit,
        CardAction.REVIEW: clicks.review,
        CardAction.REJECT: clicks.reject,
        CardAction.DISMISS: clicks.dismiss,
        CardAction.RESPOND: clicks.respond,
        CardAction.MEANT_YES: clicks.meant_yes,
        CardAction.WHOLE_MAIL: clicks.whole_mail,
        CardAction.MORE_ROOM: clicks.more_room,
        CardAction.OPEN: clicks.open_card,
        CardAction.WAKE: clicks.wake,
    }
    parts.forms |= {
        CardAction.EDIT: submissions.edited,
        CardAction.REJECT: submissions.rejected,
        CardAction.RESPOND: submissions.responded,
    }
    parts.hearers.append(thread_replies.hear_reply)
    parts.on_proposed.append(thread_replies.announce_redraft)
