"""Checks what the learner proposes against what the person really did, and writes what passes into the book."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from agent.memory.book import MAX_TEXT, Book, Unkept
from agent.memory.learner import EXISTING, HEADINGS, PROMPT, Evidence, Proposed
from agent.memory.own_words import GAP, runs, words_of
from agent.memory.rules import category_of, rule
from agent.memory.scopes import EVERYONE, circle_of, parse_scope
from agent.memory.stated import checked_rule
from store.memories import Content, Memory

_PARTICULAR = re.compile(r"[\w.+-]+@[\w.-]+\w|https?://\S+\w|\b[\w-]+\.[a-z]{2,}\b|\d{3,}", re.A)
_NOTHING = re.compile(r"\W*(n/?a|none|null|(nothing (to|was|new)|no (lesson|lasting|preference)s?\b).{0,30})\W*", re.I)
_MARKUP = re.compile(
    rf"</?({'|'.join(HEADINGS)})>|^(Removed|Added|Correspondent):|{EXISTING}|{re.escape(GAP)}|^m\d+ \(", re.M
)
_MOST = 20


async def take(book: Book, proposals: Sequence[Proposed], evidence: Evidence, nearest: Sequence[Memory]) -> None:
    """Applies the proposals that pass the checks. The book notes those that a person should hear were left out."""
    shown = {memory.short_id: memory for memory in nearest}
    for proposal in proposals[:_MOST]:
        seen = shown.get(proposal.id.strip().lower()) if proposal.action != "add" else None
        target = book.find(seen.id) if seen else None
        if proposal.action == "retire":
            if target and _may_change(target, evidence):
                await book.retire(target)
        elif target and proposal.scope == "everyone" and not proposal.rules and proposal.text.strip() == target.text:
            await book.repeat(target)
        elif proposal.action != "nothing":
            await _store(book, proposal, evidence, target)


def parts_of(memory: Memory, proposals: Sequence[Proposed], *, keep_scope: bool) -> list[Content]:
    """A typed memory as the model read it. It is cut into several only if that loses none of the person's words."""
    parts, evidence = [], Evidence("typed", memory.text, memory.scope)
    for proposal in (each for each in proposals[:_MOST] if each.action == "add"):
        scope = memory.scope if keep_scope else _scope(proposal, evidence) or memory.scope
        rules = _rules(proposal, evidence)
        parts.append(_stated(proposal, rules or {}, scope))
    if not parts:
        return [memory]
    is_whole = words_of(" ".join(each.text for each in parts)) == words_of(memory.text)
    if parts[1:] and is_whole and any(each.rules or each.scope != parts[0].scope for each in parts):
        return parts
    if len({each.scope for each in parts}) > 1:
        return [memory]
    rules = {slot: value for each in parts for slot, value in each.rules.items()}
    first = next((each for each in parts if each.state == "proposed" or each.rules), parts[0])
    return [replace(first, text=memory.text, rules=rules)]


async def _store(book: Book, proposal: Proposed, evidence: Evidence, target: Memory | None) -> None:
    text, own = _text(proposal), _persons_words(evidence)
    if not (proposal.rules or _is_a_lesson(text, own)):
        return
    # Code counts the edits and the sent mails that make a rule, so one that the model sees there is left to it.
    if not evidence.is_spoken and (proposal.rules or _gives_away_a_mail(proposal, evidence)):
        return
    scope, rules = _scope(proposal, evidence), _rules(proposal, evidence)
    known = f"{own} {evidence.correspondent} {target and target.text}".lower()
    if (
        scope is None
        or rules is None
        or not (rules or all(each.lower() in known for each in _PARTICULAR.findall(text)))
    ):
        book.unkept.append(Unkept(text or ", ".join(each.value for each in proposal.rules), "unfounded"))
        return
    # What is said about one correspondent is an exception to a wider memory, and does not replace it.
    target = target if target and scope in (EVERYONE, target.scope) else None
    if target and not _may_change(target, evidence):
        book.unkept.append(Unkept(text, "contradicted", target))
        return
    content = _stated(proposal, rules, target.scope if target else scope)
    if not content.rules and _needs_confirming(content, evidence):
        content = replace(content, state="proposed")
    first, *rest = [rule(slot, value, content.scope) for slot, value in content.rules.items()] or [content]
    await (book.update(target, first) if target else book.add(first))
    for each in rest:
        await book.add(each)


def _stated(proposal: Proposed, rules: dict[str, str], scope: str) -> Content:
    if any(each.kind == "triage" for each in proposal.rules) and not (rules and scope):
        # With no sender it is no rule. As text it is left to the model that sorts, once the person confirms.
        return Content(category="triage", text=_text(proposal), state="proposed")
    category = category_of(next(iter(rules))) if rules else proposal.category
    return Content(category=category, text=_text(proposal), scope=scope, rules=rules)


def _text(proposal: Proposed) -> str:
    return re.sub(r"[\0\ud800-\udfff]", "", proposal.text).strip()[:MAX_TEXT]


def _rules(proposal: Proposed, evidence: Evidence) -> dict[str, str] | None:
    """None if any rule fails its check, since the others may mean something else without it."""
    # "For Ben" with no address can stay in a text, but a rule would then hold for everyone.
    if (proposal.named.strip() or proposal.scope != "everyone") and not _scope(proposal, evidence):
        return {}
    found = [checked_rule(each, evidence.text, evidence.language) for each in proposal.rules]
    return dict(filter(None, found)) if all(found) else None


def _scope(proposal: Proposed, evidence: Evidence) -> str | None:
    """None if the model limits it to an address or domain that the person neither wrote nor was writing to."""
    who, named = evidence.correspondent, ""
    with suppress(ValueError):
        named = parse_scope(proposal.named)
    if named and re.search(rf"(?<![\w.@-])@?{re.escape(named)}(?![\w@-])", _persons_words(evidence).lower(), re.A):
        return named
    if named and named not in (who, who.rpartition("@")[2]):
        return None
    if not who or not (named or proposal.scope != "everyone"):
        return EVERYONE
    return who if named == who or proposal.scope == "sender" else circle_of(who)


def _needs_confirming(content: Content, evidence: Evidence) -> bool:
    """Free text can silence a sender or add a recipient just as a rule can."""
    if evidence.is_spoken:
        return content.category == "triage" and bool(content.scope or _PARTICULAR.search(content.text))
    return content.category in ("triage", "contact") or "@" in content.text


def _may_change(target: Memory, evidence: Evidence) -> bool:
    """What a person says may change any memory. An edit may change only a free-text one learned from edits or Sent."""
    was_inferred = not target.rules and target.source in ("edit", "sent")
    return evidence.is_spoken or (evidence.kind == "edit" and was_inferred)


def _gives_away_a_mail(proposal: Proposed, evidence: Evidence) -> bool:
    """Admins can read memories, so from Sent mail only the tone may be learned."""
    quotes = runs(proposal.text, 5) & runs(evidence.text, 5) or _PARTICULAR.search(proposal.text)
    return evidence.kind == "sent" and bool(quotes or proposal.category != "writing" or proposal.action != "add")


def _persons_words(evidence: Evidence) -> str:
    if evidence.kind != "edit":
        return evidence.text
    return "\n".join(line for line in evidence.text.splitlines() if line.startswith("Added"))


def _is_a_lesson(text: str, own: str) -> bool:
    """False for what a weak model writes when it has nothing to learn: "none", or an echo of its prompt."""
    ours = " ".join([PROMPT, *HEADINGS.values(), *(each.description or "" for each in Proposed.model_fields.values())])
    echoes = (runs(text, 5) & runs(ours, 5)) - runs(own, 5)
    return len(words_of(text)) >= 2 and not (echoes or _MARKUP.search(text) or _NOTHING.fullmatch(text))
