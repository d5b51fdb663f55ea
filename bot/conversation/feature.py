"""Talking to the inbox."""

from agent.conversation.actions import ARCHIVE_MAIL, FORWARD_EMAIL, LABEL_MAIL, SAVE_DRAFT
from agent.conversation.supervisor import build_supervisor
from bot.approvals.own_graphs import run_locally
from bot.conversation import host as answering
from bot.conversation import listen
from bot.conversation.answers import CHOOSE_CARD
from bot.conversation.dispatch import GRAPH, take_request
from bot.conversation.look_up import look_up
from bot.mail.filing import KINDS, Filing
from bot.mail.send import DraftSave, MailForward
from bot.services import Graph, Services, Subcommand


def install(services: Services) -> None:
    parts, host = services.parts, answering.SlackHost(services)
    parts.graphs[GRAPH] = Graph(run_locally(lambda: build_supervisor(host, parts.kit)), answering.ended)
    parts.jobs |= {"take_request": take_request, "look_up": look_up}
    parts.kinds |= KINDS
    parts.performers |= {
        FORWARD_EMAIL.name: MailForward,
        SAVE_DRAFT.name: DraftSave,
        LABEL_MAIL.name: Filing,
        ARCHIVE_MAIL.name: Filing,
    }
    parts.hearers.insert(0, listen.hear_under_card)
    parts.hearers.append(listen.hear_request)
    parts.clicks[CHOOSE_CARD] = listen.choose_card
    parts.on_proposed.append(answering.card_proposed)
    parts.on_done.append(answering.card_done)
    parts.inbox |= {
        "summary": Subcommand("summary [today|week|WORDS]", "Sum up what came in, or one conversation", listen.summary),
        "search": Subcommand("search WORDS", "Find mail; also `from:`, `to:`, `subject:`, `is:unread`", listen.search),
    }
