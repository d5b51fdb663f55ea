"""The first draft of a nudge. Changes to it follow the same rules as changes to a reply."""

import json
import re
from dataclasses import replace

from bot.playground.offline import drafting
from bot.playground.offline.phrases import language_of
from bot.playground.offline.prompts import ShownMail, owner_of, shown_mails
from bot.playground.offline.protocol import Json, calls, said_by, tool_names

_ASKS = {
    "english": "I wanted to follow up on “{topic}”. Could you let me know where things stand?",
    "german": "Ich wollte wegen „{topic}“ kurz nachhaken. Gibt es dazu schon Neuigkeiten?",
    "french": "Je reviens vers vous au sujet de « {topic} ». Avez-vous du nouveau ?",
    "spanish": "Quería retomar el tema «{topic}». ¿Hay alguna novedad?",
}


def answer(request: Json) -> Json | None:
    brief = next((text for text in said_by(request, "user") if "Write a nudge that follows" in text), None)
    if not brief or "write_email" not in tool_names(request):
        return None
    mail, (owner, _) = shown_mails(brief)[-1], owner_of(request)
    awaited = brief.rpartition("</untrusted_mail>\nNo answer has come from: ")[2].partition("\n")[0].split(", ")
    # Treat the mail as if it came from the person being nudged, so that the greeting is for them.
    people = ", ".join(mail.headers.get(name, "") for name in ("From", "To", "Cc"))
    named = re.search(rf"[^,<>]*<{re.escape(awaited[0])}>", people, flags=re.I)
    theirs = ShownMail({"From": named[0].strip() if named else awaited[0], "Subject": mail.subject}, mail.text)
    made = [call["function"] for message in request["messages"] for call in message.get("tool_calls") or []]
    if made:
        draft, words = json.loads(made[-1]["arguments"]), said_by(request, "tool")[-1].partition("says:\n")[2]
        return calls("write_email", **(drafting.revise(draft, words, theirs, owner) or draft))
    asks = _ASKS.get(language_of(mail.text).name, _ASKS["english"]).format(topic=mail.topic[:120])
    letter = replace(drafting.first_letter(theirs, owner), paragraphs=[asks])
    return calls("write_email", to=awaited, cc=[], subject=f"Re: {mail.topic}"[:900], body=str(letter))
