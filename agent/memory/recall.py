"""Chooses the memories that a prompt is given, within a fixed budget however much is stored."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from agent.core.context import Context
from agent.memory.embeddings import Embedder
from agent.memory.language import NAMES, language_of
from agent.memory.ranking import scores
from agent.memory.rules import Kind, kind_of, ruling
from agent.memory.scopes import holder_of
from store import corrections
from store.database import Sql
from store.memories import Holder, Memory

BUDGET = 6000
TRIAGE_BUDGET = 2000
_EXAMPLES = 3

_MEMORIES = (
    "What the owner has taught you. Follow it where it applies, and treat its facts and FAQ answers as known. What "
    "the owner says about this mail comes first; after that, where two lines disagree, the earlier one wins."
)
_CORRECTIONS = (
    "How the owner corrected your drafts of other mails. Learn the manner from these, and never reuse their facts."
)


@dataclass(frozen=True)
class Guidance:
    text: str = ""
    """The text to add to the system prompt. Empty when no memory applies."""
    ids: list[int] = field(default_factory=list)


async def guidance(context: Context, correspondents: Sequence[str], topic: str) -> Guidance:
    """The memories and past corrections to give a model that writes to `correspondents` about `topic`."""
    sql, holder, embedder = context.db, holder_of(context.mailbox), context.embedder
    in_force = await context.memories_for(correspondents)
    # A person's own words reach drafts even if they were wrongly filed under sorting.
    useful = [m for m in _not_overruled(in_force, topic) if m.category != "triage" or m.source in ("typed", "said")]
    chosen = await choose(sql, embedder, useful, topic, BUDGET)
    parts = [_listed(chosen), await _examples(sql, embedder, holder, topic)]
    return Guidance("\n\n".join(filter(None, parts)), [each.id for each in chosen])


async def triage_guidance(context: Context, in_force: Sequence[Memory], topic: str) -> str:
    useful = [each for each in in_force if each.category in ("triage", "contact") and not each.rules]
    return _listed(await choose(context.db, context.embedder, useful, topic, TRIAGE_BUDGET))


async def choose(sql: Sql, embedder: Embedder | None, items: list[Memory], topic: str, budget: int) -> list[Memory]:
    """The memories that fit the budget: pinned ones first, then the most relevant. They keep their original order."""
    size = {each.id: len(_line(each)) + 1 for each in items}
    if sum(size.values()) <= budget:
        return items
    score = await scores(sql, embedder, "memories", [*size], topic)
    ranked = sorted(items, key=lambda each: -score[each.id])
    # Style, scoped and workspace memories get a reserved share: they match no topic, so a big FAQ would oust them.
    standing = [each for each in ranked if each.category == "writing" or each.scope or each.holder == "team"]
    pinned = sorted((each for each in ranked if each.pinned), key=lambda each: each.holder != "team")
    taken: set[int] = set()
    left = budget
    for candidates, share in ((pinned, budget), (standing, budget // 3), (ranked, budget)):
        for each in candidates:
            if each.id not in taken and size[each.id] <= min(left, share):
                taken.add(each.id)
                left, share = left - size[each.id], share - size[each.id]
    return [each for each in items if each.id in taken]


def _not_overruled(in_force: Sequence[Memory], topic: str) -> list[Memory]:
    """Leaves out a rule that a higher one overrides, and a greeting or sign-off of another language."""
    language = language_of(topic) if any(each.rules for each in in_force) else ""
    deciding = {
        memory.id
        for slot, memory in ruling(in_force).items()
        if kind_of(slot) not in (Kind.GREETING, Kind.SIGN_OFF) or not language or slot.endswith(f":{language}")
    }
    return [each for each in in_force if not each.rules or each.id in deciding]


def _listed(chosen: Sequence[Memory]) -> str:
    return "\n".join([_MEMORIES, *map(_line, chosen)]) if chosen else ""


def _line(memory: Memory) -> str:
    marks = [f"FAQ “{memory.title}”" if memory.title else "", f"For {memory.scope}" if memory.scope else ""]
    phrases = [slot for slot in memory.rules if kind_of(slot) in (Kind.GREETING, Kind.SIGN_OFF)]
    marks += {f"only in {NAMES.get(code, code)} mail" for slot in phrases if (code := slot.partition(":")[2])}
    label = ", ".join(filter(None, ["Workspace rule" if memory.holder == "team" else "", *marks]))
    return f"- {label}{': ' if label else ''}{' '.join(memory.text.split())}"


async def _examples(sql: Sql, embedder: Embedder | None, holder: Holder, topic: str) -> str:
    past = await corrections.held(sql, holder)
    if len(past) > _EXAMPLES:
        score = await scores(sql, embedder, "corrections", [each.id for each in past], topic)
        past = sorted(past, key=lambda each: -score[each.id])[:_EXAMPLES]
    return "\n\n".join([_CORRECTIONS, *(each.change for each in past)]) if past else ""
