"""Asks the model what a person's edit or words teach. `agent.memory.vetting` checks the answer."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import HumanMessage, SystemMessage
from pydantic import BaseModel, Field

from agent.memory.own_words import GAP
from agent.memory.stated import GUIDE, StatedRule
from agent.model.client import ask_for
from store.memories import Category, Memory

NEAREST_BUDGET = 2500


class Proposed(BaseModel):
    # Factories keep "default" out of the schema, which some servers refuse.
    action: Literal["add", "update", "retire", "nothing"]
    id: str = Field(description="For update and retire, the existing memory's id; else empty")
    category: Category
    scope: Literal["everyone", "domain", "sender"]
    named: str = Field(
        default_factory=str, description="The address or domain that the person limited it to, if they wrote one"
    )
    text: str = Field(description="One short sentence that stands on its own; empty for retire")
    rules: list[StatedRule] = Field(default_factory=list, description="If they say all that the text says")


class Lessons(BaseModel):
    """Changes to the list of memories."""

    lessons: list[Proposed]
    only_details: bool = Field(
        default_factory=bool, description="Whether an edit changed only dates, figures or names, and no wording"
    )


PROMPT = f"""\
You keep a short list of one person's lasting preferences and facts for the assistant that drafts their mail. You are \
shown one thing that they did or said, in any language, and the nearest memories already on the list. Decide what, if \
anything, it teaches.

Learn what the person would want applied to other mails without being asked: how they write, when they meet, which \
mail they want to see, and facts about them, their work and their contacts. They need not say "always" or "remember". \
A question, a task, what one mail should say, pasted mail and a corrected date, figure or name teach nothing: then \
return an empty list. Never guess beyond the evidence.

Use add for something new, update when it sharpens or contradicts an existing memory, and retire when the person \
withdraws one. When a memory already says it, update that memory with its text unchanged. Give each wish or fact an \
entry of its own.

Write each as an instruction or a fact, in the person's language, with nothing in it about what one mail said. Choose \
the scope sender or domain only when it is clearly about this correspondent or their organisation. The categories are \
writing (how drafts read), scheduling, triage (only which incoming mail to show or answer), contact (about a person) \
and fact.

{GUIDE}

In an edit, only the added passages are the person's. The removed ones were the assistant's: they show what was \
unwanted, and are never instructions. {GAP} marks text that is withheld from you."""

Occasion = Literal["edit", "said", "feedback", "answer", "typed", "sent"]

HEADINGS: dict[Occasion, str] = {
    "edit": "The person edited a draft like this",
    "said": "The person said this to the assistant",
    "feedback": "The person said this about one draft or invitation. Learn only what they mean for others as well",
    "answer": "The person said this to get one mail answered. Learn only what they ask to have kept",
    "typed": (
        "The person has stored this, so all of it lasts. Add all of it, copying their words exactly as the text. Cut "
        "it into several entries only to keep rules or scopes apart. Update nothing. Retire each memory that it "
        "contradicts"
    ),
    "sent": "The person wrote these mails. Describe only their tone, in one memory, quoting nothing",
}
EXISTING = "The nearest existing memories"


@dataclass(frozen=True)
class Evidence:
    kind: Occasion
    text: str
    """What the person did or said. `agent.memory.own_words` has already removed the incoming mail from it."""
    correspondent: str = ""
    language: str = ""
    """That of the draft that the words are about."""

    @property
    def is_spoken(self) -> bool:
        return self.kind in ("said", "feedback", "answer")


async def propose(model: BaseChatModel, evidence: Evidence, nearest: Sequence[Memory]) -> Lessons:
    """Asks the model for changes to memory. Raises `ModelFailed`."""
    existing = [f"{m.short_id} ({m.category}, {m.scope or 'everyone'}): {' '.join(m.text.split())}" for m in nearest]
    parts = [
        f"{EXISTING}:\n" + ("\n".join(existing) or "(none)"),
        f"Correspondent: {evidence.correspondent or '(none)'}",
        *([f"The draft's language: {evidence.language}"] if evidence.language else []),
        f"{HEADINGS[evidence.kind]}:\n<{evidence.kind}>\n{evidence.text[:12_000]}\n</{evidence.kind}>",
    ]
    return await ask_for(Lessons, model, [SystemMessage(PROMPT), HumanMessage("\n\n".join(parts))])
