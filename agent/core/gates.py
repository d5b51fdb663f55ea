"""Gates: tools that stop at a person. Every card is a call to one, whether the model or our own code made it."""

import uuid
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from langchain_core.messages import AIMessage, AnyMessage, ToolMessage
from langchain_core.tools import BaseTool, StructuredTool
from pydantic import BaseModel, Field

from agent.core.context import Context
from agent.mail.draft import Draft
from agent.mail.message import Address
from store.actions import DecisionKind, Details

Ending = Literal["done", "failed", "withdrawn", "rejected", "responded", "retried"]


class MailDetails(Details, frozen=True):
    """For an action that writes mail, or a card on which the person can write one."""

    sender: Address = Field(alias="from")
    attachments: list[str] = Field(default_factory=list)
    """The files that a forward carries, by name."""


class TroubleDetails(Details, frozen=True):
    request: str = ""
    """What the person asked for, when the work began in Slack."""
    outage: bool | None = None
    """Whether the model was down, so that the work can be tried again when it is back. Release 0.1.0 left it out."""


@dataclass(frozen=True)
class Proposal:
    args: dict[str, Any]
    details: dict[str, Any] = field(default_factory=dict)


Prepare = Callable[[Any, Sequence[AnyMessage], Context], Awaitable[Proposal]]


@dataclass(frozen=True)
class Gate:
    name: str
    kind: str
    schema: type[BaseModel]
    allowed: tuple[DecisionKind, ...]
    outgoing: bool = False
    """Whether approving it makes something leave the system."""
    ends_the_reply: bool = True
    """False for a step on the way to a reply, such as a meeting that the reply will announce."""

    def as_tool(self) -> BaseTool:
        def never(**_: Any) -> None:
            raise RuntimeError(f"{self.name} runs only through Review.")

        return StructuredTool.from_function(
            never, name=self.name, description=self.schema.__doc__, args_schema=self.schema
        )

    def call(self, proposal: Proposal, note: str = "") -> AIMessage:
        # Our own id: local model servers reuse theirs, and the ledger finds the approval by it.
        call = {"name": self.name, "args": proposal.args, "id": f"call_{uuid.uuid4().hex[:24]}"}
        return AIMessage(note, tool_calls=[call], response_metadata={"details": proposal.details})


class Question(BaseModel):
    """Ask the owner for a fact or a decision that the reply needs and that you were not given."""

    question: str = Field(min_length=1, max_length=1500, description="One short question that stands on its own")


class Notice(BaseModel):
    """Tell the owner about a mail that needs no reply."""

    summary: str


class Trouble(BaseModel):
    """Tell the owner that the work could not be done."""

    problem: str


WRITE_EMAIL = Gate("write_email", "draft", Draft, ("approve", "edit", "reject", "respond"), outgoing=True)
# On these three, an edit is the person writing the reply themselves.
ASK_OWNER = Gate("ask_owner", "question", Question, ("edit", "reject", "respond"))
NOTIFY_OWNER = Gate("notify_owner", "notice", Notice, ("edit", "reject", "respond"))
REPORT_TROUBLE = Gate("report_trouble", "trouble", Trouble, ("approve", "edit", "reject", "respond"))


def ending_of(message: AnyMessage) -> Ending | None:
    """How the gate that this message answers was passed."""
    artifact = message.artifact if isinstance(message, ToolMessage) else None
    return artifact.get("ending") if isinstance(artifact, dict) else None


def owner_words(messages: Sequence[AnyMessage]) -> list[str]:
    """What the person has said to cards in this thread."""
    return [m.artifact["words"] for m in messages if isinstance(m, ToolMessage) and ending_of(m) == "responded"]
