"""Triage, and the reply to an incoming mail."""

import json
import re

from bot.playground.offline import drafting, sorting
from bot.playground.offline.prompts import OWNER_SAYS, ShownMail, owner_of, shown_mails
from bot.playground.offline.protocol import Json, calls, content, said_by, schema_name, structured, tool_names

_WHAT_I_KNOW = (
    "The offline model only follows simple wishes: shorter, formal, friendlier, “say …”, “cc ADDRESS”, “in German”."
)


def answer(request: Json) -> Json | None:
    briefs = [text for text in said_by(request, "user") if shown_mails(text)]
    if not briefs or "summarise" in tool_names(request):
        return None
    if schema_name(request) == "Triage":
        automated = "(sent by a machine)" in briefs[-1]
        return structured(**sorting.sort(shown_mails(briefs[-1])[-1], owner_of(request), automated=automated))
    recipients = re.search(r"use to=\[(.*?)] and cc=\[(.*?)]", briefs[0].rpartition("</untrusted_mail>")[2])
    if not recipients or "write_email" not in tool_names(request):
        return None
    to, cc = (re.findall(r"""['"](\S+?)['"](?:,|$)""", listed) for listed in recipients.groups())
    return _reply(request, shown_mails(briefs[0])[-1], {"to": to, "cc": cc})


def _reply(request: Json, mail: ShownMail, recipients: Json) -> Json:
    owner, shown, words = owner_of(request)[0], _last_draft(request), _last_words(request)
    letter = drafting.first_letter(mail, owner)
    draft = shown or {**recipients, "subject": f"Re: {mail.topic}"[:900], "body": str(letter)}
    if not words:
        question = None if shown or "ask_owner" not in tool_names(request) else drafting.question_for_the_owner(mail)
        return calls("ask_owner", question=question) if question else calls("write_email", **draft)
    if not shown and not drafting.dictation(words):
        # With no draft to change, the words are the answer itself.
        return calls("write_email", **draft | {"body": str(drafting.saying(letter, words))})
    revised = drafting.revise(draft, words, mail, owner)
    return calls("write_email", **revised) if revised else calls("write_email", **draft) | {"content": _WHAT_I_KNOW}


def _last_draft(request: Json) -> Json | None:
    made = [call["function"] for message in request["messages"] for call in message.get("tool_calls") or []]
    drafts = [json.loads(call["arguments"]) for call in made if call["name"] == "write_email"]
    return {"cc": [], **drafts[-1]} if drafts else None


def _last_words(request: Json) -> str:
    """What the owner has said since the last draft."""
    for message in reversed(request["messages"]):
        if message["role"] == "tool" and OWNER_SAYS in content(message):
            return content(message).partition(OWNER_SAYS)[2].strip()
        if any(call["function"]["name"] == "write_email" for call in message.get("tool_calls") or []):
            break
    return ""
