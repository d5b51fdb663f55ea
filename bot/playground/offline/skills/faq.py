"""Answers a mail from an FAQ entry or a saved answer whose question it resembles."""

import re

from bot.playground.offline import drafting
from bot.playground.offline.answering import stems
from bot.playground.offline.prompts import owner_of, shown_mails
from bot.playground.offline.protocol import Json, calls, said_by, tool_names


def answer(request: Json) -> Json | None:
    entries = re.findall(r"^- .*?FAQ “(.*?)”[^:]*: (.+)$", "\n".join(said_by(request, "system")), re.M)
    brief = [*said_by(request, "user"), ""][0]
    recipients = re.search(r"use to=\[(.*?)] and cc=\[(.*?)]", brief.rpartition("</untrusted_mail>")[2])
    if not entries or not recipients or said_by(request, "tool") or "write_email" not in tool_names(request):
        return None
    mail = shown_mails(brief)[-1]
    asked = stems(f"{mail.subject} {mail.text}")
    share, best = max((len(stems(title) & asked) / (len(stems(title)) or 1), text) for title, text in entries)
    if share < 0.6:
        return None
    to, cc = (re.findall(r"""['"](\S+?)['"](?:,|$)""", listed) for listed in recipients.groups())
    letter = drafting.saying(drafting.first_letter(mail, owner_of(request)[0]), best)
    return calls("write_email", to=to, cc=cc, subject=f"Re: {mail.topic}"[:900], body=str(letter))
