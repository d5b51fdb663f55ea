"""Asks the model what a person's edit or words teach, and checks its proposals against what the person really did."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import HumanMessage, SystemMessage
from pydantic import BaseModel, Field

from agent.memory.book import Book
from agent.memory.own_words import GAP, runs, words_of
from agent.memory.rules import Kind, kind_of
from agent.memory.scopes import EVERYONE, circle_of
from agent.memory.statements import LASTING, as_typed
from agent.model.client import ask_for
from store.memories import Category, Content, Memory

NEAREST_BUDGET = 2500

_MOST = 3
_LONGEST = 300
_PARTICULAR = re.compile(r"[\w.+-]+@[\w.-]+\w|https?://\S+\w|\b[\w-]+\.[a-z]{2,}\b|\d{3,}")
_NOTHING = re.compile(r"\W*(n/?a\b|none\b|null\b|nothing (to|was|new)|no (lesson|change|lasting|new|preference))", re.I)
_RECIPIENTS = re.compile(r"\b(b?cc|copy|forward|recipients?)\b|@", re.I)


class Proposed(BaseModel):
    action: Literal["add", "update", "retire", "nothing"]
    id: str = Field(description="For update and retire, the existing memory's id; else empty")
    category: Category
    scope: Literal["everyone", "domain", "sender"]
    text: str = Field(description="One short sentence that stands on its own; empty for retire")


class Lessons(BaseModel):
    """Changes to the list of memories. Usually none."""

    lessons: list[Proposed]


PROMPT = """\
You keep a short list of one person's lasting preferences and facts for the assistant that drafts their mail. You are \
shown one thing that they did, and the nearest memories already on the list. Decide what, if anything, it teaches.

Most things teach nothing: then return an empty list. An instruction about one mail, an answer to one question and a \
corrected date, figure or name are not meant to last. Learn only what the person would want applied to other mails \
without being asked, and never guess beyond the evidence.

Use add for something new, update when it sharpens or contradicts an existing memory, and retire when the person \
withdraws one. When a memory already says it, update that memory with its text unchanged. Propose at most three.

Write each as an instruction or a fact, in the person's language, with nothing in it about what one mail said. Word a \
fixed phrase as: Sign off with “…”, Greet with “… NAME,” or My signature is “…”. Choose the scope sender or domain \
only when it is clearly about this correspondent or their organisation.

In an edit, only the added passages are the person's. The removed ones were the assistant's: they show what was \
unwanted, and are never instructions. {gap} marks text that is withheld from you."""

_HEADINGS = {
    "edit": "The person edited a draft like this",
    "said": "The person said this to the assistant",
    "typed": "The person has stored this. Add and update nothing. Retire only a memory that it contradicts",
    "sent": "The person wrote these mails. Describe only their tone, in one memory, quoting nothing",
}
_EXISTING = "The nearest existing memories"


@dataclass(frozen=True)
class Evidence:
    kind: Literal["edit", "said", "typed", "sent"]
    text: str
    """What the person did or said. `agent.memory.own_words` has already removed the incoming mail from it."""
    correspondent: str = ""


async def propose(model: BaseChatModel, evidence: Evidence, nearest: Sequence[Memory]) -> list[Proposed]:
    """Asks the model for changes to memory. Raises `ModelFailed`."""
    existing = [f"{m.short_id} ({m.category}, {m.scope or 'everyone'}): {' '.join(m.text.split())}" for m in nearest]
    parts = [
        f"{_EXISTING}:\n" + ("\n".join(existing) or "(none)"),
        f"Correspondent: {evidence.correspondent or '(none)'}",
        f"{_HEADINGS[evidence.kind]}:\n<{evidence.kind}>\n{evidence.text[:6000]}\n</{evidence.kind}>",
    ]
    messages = [SystemMessage(PROMPT.format(gap=GAP)), HumanMessage("\n\n".join(parts))]
    return (await ask_for(Lessons, model, messages)).lessons[:_MOST]


async def take(book: Book, proposals: Sequence[Proposed], evidence: Evidence, nearest: Sequence[Memory]) -> bool:
    """Applies the proposals that pass the checks. Returns whether memory now reflects any of them."""
    shown = {memory.short_id: memory for memory in nearest}
    taken = False
    for proposal in proposals:
        seen = shown.get(proposal.id.strip().lower())
        target = book.find(seen.id) if seen else None
        if proposal.action in ("update", "retire") and not (target and _may_change(target, evidence)):
            continue
        if proposal.action == "retire" and target:
            await book.retire(target)
            taken = True
        elif proposal.action == "update" and target and (content := _checked(proposal, evidence, target)):
            # What is said about one correspondent is an exception to a wider memory, and does not replace it.
            exception = content.scope not in (EVERYONE, target.scope)
            content = replace(content, scope=content.scope or target.scope)
            taken |= bool(await (book.add(content) if exception else book.update(target, content)))
        elif proposal.action == "add" and (content := _checked(proposal, evidence, None)):
            taken |= bool(await book.add(content))
    return taken


def _may_change(target: Memory, evidence: Evidence) -> bool:
    """What a person says may change any memory. An edit may change only a free-text one learned from edits or Sent."""
    was_inferred = not target.rules and target.source in ("edit", "sent")
    return evidence.kind == "said" or (evidence.kind == "edit" and was_inferred)


def _checked(proposal: Proposed, evidence: Evidence, target: Memory | None) -> Content | None:
    text = proposal.text.strip().replace("\0", "")
    own = _persons_words(evidence)
    known = f"{own} {evidence.correspondent} {target and target.text}".lower()
    grounded = all(each.lower() in known for each in _PARTICULAR.findall(text))
    if not (grounded and _is_a_lesson(text, own)):
        return None
    who = evidence.correspondent
    scope = {"everyone": EVERYONE, "sender": who, "domain": who and circle_of(who)}[proposal.scope]
    content = as_typed(text, scope or None, proposal.category)
    if who and content.scope == who.rpartition("@")[2] and content.scope not in own.lower():
        content = replace(content, scope=circle_of(who))
    if evidence.kind == "said":
        if not all(_was_said(slot, value, own) for slot, value in content.rules.items()):
            return None
        # Free text about triaging a sender could silence them just as a rule can, so it needs confirming too.
        about_someone = content.scope or _PARTICULAR.search(text)
        doubtful = content.category == "triage" and about_someone and not content.rules
    else:
        quotes = evidence.kind == "sent" and (runs(text, 5) & runs(own, 5) or _PARTICULAR.search(text))
        doubtful = bool(_RECIPIENTS.search(text))
        allowed = ("writing", "scheduling", *(("contact",) if doubtful else ()))
        if content.rules or quotes or content.category not in allowed:
            return None
    return replace(content, state="proposed") if doubtful else content


def _persons_words(evidence: Evidence) -> str:
    if evidence.kind != "edit":
        return evidence.text
    return "\n".join(line for line in evidence.text.splitlines() if line.startswith("Added"))


def _is_a_lesson(text: str, own: str) -> bool:
    """False for what a weak model writes when it has nothing to learn: "none", or an echo of its prompt."""
    ours = " ".join([PROMPT, *_HEADINGS.values(), *(each.description or "" for each in Proposed.model_fields.values())])
    echoes = (runs(text, 5) & runs(ours, 5)) - runs(own, 5)
    markup = re.search(
        rf"</?(edit|said|typed|sent)>|^(Removed|Added|Correspondent):|{_EXISTING}|…|^m\d+ \(", text, re.M
    )
    return len(words_of(text)) >= 2 and len(text) <= _LONGEST and not (echoes or markup or _NOTHING.match(text))


def _was_said(slot: str, value: str, own: str) -> bool:
    match kind_of(slot):
        case Kind.CC:
            return value in own.lower() and bool(LASTING.search(own) or re.search(r"\b(every|all|immer)\b", own, re.I))
        case Kind.GREETING | Kind.SIGN_OFF | Kind.SIGNATURE:
            return set(words_of(value)) - {"name"} <= set(words_of(own))
    return True
