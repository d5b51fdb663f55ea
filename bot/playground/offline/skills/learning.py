"""The offline learner: it reads English rules by a grammar, and other preferences by keywords."""

import re
from statistics import median

from agent.memory.letter import NAME
from agent.memory.own_words import words_of
from agent.memory.rules import Kind, kind_of
from agent.memory.stated import DAYS
from bot.playground.offline import preferences, statements
from bot.playground.offline.protocol import Json, said_by, schema_name, structured

_NOT = re.compile(r"\b(never|do not|don['’]?t|not|no)\b", re.I)
_EMPHASIS = re.compile(r"\b(always|please|any ?more)\b", re.I)
_LEAD = re.compile(r"^(please |also |from now on,? |in future,? |going forward,? |remember(?: that| to|:) )+", re.I)
_DETAIL = re.compile(
    r"\S*\d\S*|(mon|tues?|wed(nes)?|thu(rs)?|fri|sat(ur)?|sun)(day)?|today|tomorrow|next|this|week|month|morning"
    r"|afternoon|noon|[ap]m|at|on|by|the|of|jan(uary)?|feb(ruary)?|march|april|may|june|july|aug(ust)?"
    r"|(septem|octo|novem|decem)ber|one|two|three|four|five|six|seven|eight|nine|ten|removed|added"
)
_A_FACT = re.compile(r"\bOur [^.!?\n]*\b(?:is|are)\b[^.!?\n]*")


def answer(request: Json) -> Json | None:
    if schema_name(request) != "Lessons":
        return None
    prompt = "\n".join(said_by(request, "user"))
    if not (shown := re.search(r"<(edit|said|feedback|answer|typed|sent)>\n(.*)\n</\1>", prompt, re.S)):
        return structured(lessons=[])
    kind, text, head = shown[1], shown[2], prompt[: shown.start()]
    if kind == "edit":
        changed = words_of(text.partition("\n")[2])
        return structured(lessons=[*map(_adds, _edit(text))], only_details=all(map(_DETAIL.fullmatch, changed)))
    if kind == "sent":
        return structured(lessons=[_adds(_tone(text))])
    facts = dict(re.findall(r"^(Correspondent|The draft's language): ([^(\n]+)$", head, re.M))
    who, language = facts.get("Correspondent", ""), facts.get("The draft's language", "")
    held = re.findall(r"^(m\d+) \(.*?\): (.*)", head, re.M)
    if kind == "typed":
        retired = [_adds("") | {"action": "retire", "id": id} for id, old in held if _opposed(old, text)]
        return structured(lessons=[*_typed(text, who), *retired])
    reading = statements.read(text, who, language)
    lessons = [_adds("", scope, rules) for scope, rules in reading.rules]
    for sentence in reading.rest:
        if preferences.lasts(sentence, in_the_dm=kind == "said"):
            wish = _LEAD.sub("", sentence)
            lesson = _adds(wish[:1].upper() + wish[1:], statements.scope_named(wish, who))
            lessons += [
                next((lesson | {"action": "update", "id": id} for id, old in held if _opposed(old, wish)), lesson)
            ]
    return structured(lessons=lessons)


def _typed(text: str, who: str) -> list[Json]:
    lessons = []
    for sentence in statements.sentences(text) if statements.read(text, who).rest or "\n" not in text else [text]:
        # "Their mail" with nobody named is still about sorting.
        [(scope, rules), *_] = [*statements.read(sentence, who or "them").rules, ("", {})]
        lessons.append(_adds(sentence, scope or statements.scope_named(sentence, who), rules))
    return lessons


def _adds(text: str, named: str = "", rules: dict[str, str] | None = None) -> Json:
    lesson = {"action": "add", "id": "", "category": preferences.category_of(text), "scope": "everyone", "text": text}
    return lesson | {"named": named, "rules": [_stated(*each) for each in (rules or {}).items()]}


def _stated(slot: str, value: str) -> Json:
    kind, detail = kind_of(slot), slot.partition(":")[2]
    if kind is Kind.CC:
        return {"kind": "always_cc" if value else "never_cc", "value": detail}
    if kind is Kind.DAY_OFF:
        return {"kind": kind, "value": DAYS[int(value)]}
    return {"kind": kind, "value": value.replace(NAME, "NAME"), "language": detail}


def _opposed(old: str, new: str) -> bool:
    """Whether two memories have the same words, with a "not" in only one of them."""
    first, second = (set(words_of(_EMPHASIS.sub("", _NOT.sub("", each)))) for each in (old, new))
    return first == second and bool(_NOT.search(old)) != bool(_NOT.search(new))


def _edit(change: str) -> list[str]:
    before, after = map(int, re.findall(r"\d+", change)[:2])
    added = re.findall(r"^Added: (.*)", change, re.M)
    return ["Keep replies short"] if not added and after * 2 <= before else _A_FACT.findall("\n".join(added))


def _tone(samples: str) -> str:
    mails = samples.split("\n---\n")
    short = median(len(mail.split()) for mail in mails) < 50
    casual = sum(bool(re.search(r"!|\w['’](ll|m|re|ve|t)\b", mail)) for mail in mails) * 2 >= len(mails)
    return f"Write {'short' if short else 'thorough'} replies in a {'casual' if casual else 'measured'} tone"
