"""Incoming mail: intake, the triage and reply graph, and sending."""

from agent.core.gates import WRITE_EMAIL
from agent.reply.graph import build_mail_graph
from bot.approvals.own_graphs import run_locally
from bot.mail.cards import KINDS
from bot.mail.put_away import file_sent
from bot.mail.send import MailSend, after_sending
from bot.mail.watch import watch_mailboxes
from bot.services import Graph, Services


def install(services: Services) -> None:
    parts = services.parts
    parts.graphs["mail"] = Graph(
        run_locally(
            lambda: build_mail_graph(services.models, parts.kit, needs_intent=any(rule.intent for rule in parts.rules))
        )
    )
    parts.kinds |= KINDS
    parts.performers[WRITE_EMAIL.name] = MailSend
    parts.on_done.append(after_sending)
    parts.jobs["file_sent"] = file_sent
    parts.loops.append(watch_mailboxes)
