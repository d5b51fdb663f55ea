"""The offline learner. Code already learns greetings, sign-offs and the like, so only a few rules are needed here."""

import re
from statistics import median

from agent.memory.own_words import words_of
from agent.memory.statements import LASTING, as_typed, sentences
from bot.playground.offline.protocol import Json, said_by, schema_name, structured

_PREFERS = re.compile(r"\b(I (prefer|like|hate|don['’]?t like)|next time|any ?more|usually)\b", re.I)
_NOT = re.compile(r"\b(never|do not|don['’]?t|not|no)\b", re.I)
_EMPHASIS = re.compile(r"\b(always|please|any ?more)\b", re.I)
_LEAD = re.compile(r"^(please |also |from now on,? |in future,? |going forward,? |remember(?: that| to|:) )+", re.I)


def answer(request: Json) -> Json | None:
    if schema_name(request) != "Lessons":
        return None
    prompt = "\n".join(said_by(request, "user"))
    shown = re.search(r"<(edit|said|typed|sent)>\n(.*)\n</\1>", prompt, re.S)
    if shown and shown[1] == "typed":
        held = re.findall(r"^(m\d+) \(.*?\): (.*)", prompt, re.M)
        retire = {"action": "retire", "category": "fact", "scope": "everyone", "text": ""}
        return structured(lessons=[retire | {"id": id} for id, text in held if _opposed(text, shown[2])])
    texts = {"edit": _edit, "said": _said, "sent": _sent}[shown[1]](shown[2]) if shown else []
    usual = {"action": "add", "id": "", "scope": "everyone"}
    return structured(lessons=[usual | {"category": as_typed(text).category, "text": text} for text in texts])


def _opposed(old: str, new: str) -> bool:
    """Whether two memories have the same words, with a "not" in only one of them."""
    first, second = (set(words_of(_EMPHASIS.sub("", _NOT.sub("", each)))) for each in (old, new))
    return first == second and bool(_NOT.search(old)) != bool(_NOT.search(new))


def _said(words: str) -> list[str]:
    lasting = [each for each in sentences(words) if LASTING.search(each) or _PREFERS.search(each)]
    stated = [_LEAD.sub("", each) for each in lasting if not each.endswith("?")]
    return [each[:1].upper() + each[1:] for each in stated if not re.match(r"(tell|say|ask)\b", each, re.I)]


def _edit(change: str) -> list[str]:
    before, after = map(int, re.findall(r"\d+", change)[:2])
    return ["Keep replies short"] if "\nAdded: " not in change and after * 2 <= before else []


def _sent(samples: str) -> list[str]:
    mails = samples.split("\n---\n")
    short = median(len(mail.split()) for mail in mails) < 50
    casual = sum(bool(re.search(r"!|\w['’](ll|m|re|ve|t)\b", mail)) for mail in mails) * 2 >= len(mails)
    return [f"Write {'short' if short else 'thorough'} replies in a {'casual' if casual else 'measured'} tone"]
