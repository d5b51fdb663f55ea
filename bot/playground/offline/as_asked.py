"""Tells, by keywords, which parts of a draft its owner asked for, so that the owner's rules leave those alone."""

import json
import re

from agent.memory.apply import Part
from agent.memory.letter import is_sign_off
from bot.playground.offline.prompts import OWNER_SAYS
from bot.playground.offline.protocol import Json, said_by, schema_name

_AS_IT_IS = r"verbatim|word for word|exactly (this|as)|(say|write|send|reply) exactly|nothing else"
_TONE = rf"formal|casual|chummy|more professional|förmlich|formel|{_AS_IT_IS}"
_SPEAKS_OF: dict[Part, str] = {
    "greeting": rf"greet|salutation|anrede|\b(open|start|begin) (it )?with|\b(dear|hey|hello)\b|{_TONE}",
    "sign_off": rf"sign(ing)?[ -]?(it )?off(?! on\b)|grußformel|\b(end|close|finish) (it )?with|regards|cheers|{_TONE}",
    "signature": rf"\b(my|no|the) signatur|\bsign (it |this )?(as|from)|\b(my|no) (full |first )?name|{_AS_IT_IS}",
    "cc": r"\b(no|not|don['’]?t|without|drop|remove|skip|leave out)\b[^,;]{0,25}(\bcc\b|\bcopy|@)|\bprivately\b"
    r"|\b(only|just) (to|reply|answer|send|(?-i:[A-Z]))",
}


def with_what_was_asked(request: Json, message: Json) -> Json:
    """Adds `as_asked` to an answer that is a draft, whichever skill wrote it."""
    if schema_name(request) == "Wording":
        words = said_by(request, "user")[0].rpartition("The owner's words:\n")[2]
        return message | {"content": _adding(message["content"], words)}
    words = "\n".join(each.partition(OWNER_SAYS)[2] for each in said_by(request, "tool"))
    for call in message.get("tool_calls") or []:
        if call["function"]["name"] == "write_email":
            call["function"]["arguments"] = _adding(call["function"]["arguments"], words)
    return message


def names_no_closing(wish: str) -> bool:
    """True for "sign off with Legal", where the word is neither in quotes nor a closing."""
    word = re.search(r"\bwith (\w[\w ]*)$", wish)
    return bool(word and not any(is_sign_off(" ".join(word[1].split()[:count])) for count in range(1, 5)))


def _adding(draft: str, words: str) -> str:
    parts = [part for part, signs in _SPEAKS_OF.items() if re.search(signs, words, re.I)]
    return json.dumps(json.loads(draft) | {"as_asked": parts}) if parts else draft
