"""Decides whether a message is feedback on a waiting card or a new request. The verdict can never approve a card."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import HumanMessage, SystemMessage
from pydantic import BaseModel, Field

from agent.core.fence import RULE, fence
from agent.model.client import ask_for

PROMPT = f"""\
A person talks to their mail assistant in Slack, where the cards below wait for their approval. Decide whether their \
message is for one of those cards.

For a card: a change to what it proposes ("shorter", "say Tuesday instead", "add Carla in Cc", "remind her that it is \
due", "can you make it warmer?"), what a reply to its mail should say, an answer to what it asks, or a question about \
its wording.

A new request: any other question or task, even if it is about the same mail ("remind me if she hasn't answered", \
"what did he write last week?", "summarise this thread", "forward this to Carla", "archive it", a mail to someone else).

One message can hold both, as in "shorter, and nudge him on Friday".

{RULE}"""

_ASKS_FOR_MORE = re.compile(
    r"[?¿\uff1f]|^\W*(what|who|which|when|where|why|how|did|has|find|show)\b"
    r"|\b(remind|nudg|chas[ei]|follow.?up|(ping|tell|alert) me|let me know|summar|sum up|tl;?dr|forward|fwd|archiv"
    r"|label|search|look up|drafts\b|save (it|this|that)"
    r"|erinner|nachhak|nachfass|zusammen|weiter|rappel|relanc|r[eé]sum|transf[eéè]r|recu[eé]rd|av[ií]sa|reenv"
    r"|ricord|riassum|inoltr|lembr|encaminh|herinner|samenvat|doorstu)",
    re.I,
)
_JOINT = r"(?:[\s,;]|\b(?:and|also|then|please)\b){0,12}"


class Addressee(BaseModel):
    """What a message is meant for."""

    for_a_card: bool = Field(description="Whether any of it is for a card")
    besides: str = Field(description="If it holds both: the new request, copied letter for letter. Else empty")


@dataclass(frozen=True)
class Meant:
    """A person's message, split into feedback for a card and a new request. Either part may be empty."""

    for_a_card: str = ""
    new_request: str = ""


def may_ask_for_more(words: str) -> bool:
    """Whether the words might hold a new request. Most replies under a card do not, and so skip the model call."""
    return bool(_ASKS_FOR_MORE.search(words))


async def share_out(model: BaseChatModel, words: str, cards: Sequence[str]) -> Meant | None:
    """Asks the model to split a message. None if its answer does not match the words. Raises `ModelFailed`."""
    listing = "\n".join(fence(card[:1000]) for card in cards[-10:])
    question = HumanMessage(f"{listing}\n\nTheir message:\n{words[:4000]}")
    verdict = await ask_for(Addressee, model, [SystemMessage(PROMPT), question])
    if not verdict.for_a_card:
        return Meant(new_request=words)
    if not (besides := verdict.besides.strip()):
        return Meant(for_a_card=words)
    # Both parts will be trusted as the person's own words, so they are cut from the message, not from the answer.
    if not (found := re.search(rf"{_JOINT}({re.escape(besides)})[.!?]*{_JOINT}", words, re.I)):
        return None
    return Meant(f"{words[: found.start()]} {words[found.end() :]}".strip(), found[1])
