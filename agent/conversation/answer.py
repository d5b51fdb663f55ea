"""An answer to a request: the model's text, plus the source mails and remarks that code adds."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from agent.conversation.lookup import Lookup, Named

CITATION = re.compile(r" ?\[(e\d{1,15}(?:, ?e\d{1,15})*)]")


@dataclass(frozen=True)
class Answer:
    text: str
    """Simple Markdown, citing mails as `[e12]`. Untrusted."""
    sources: Sequence[Named] = ()
    remarks: Sequence[str] = ()
    """Facts added by code, not by the model: that a reminder was set, or that a search found nothing."""

    @property
    def source_ids(self) -> list[int]:
        return [each.id for each in self.sources]


def cited(text: str) -> list[int]:
    return list(dict.fromkeys(int(id) for names in CITATION.findall(text) for id in re.findall(r"\d+", names)))


async def resting_on(lookup: Lookup, text: str, read: Sequence[int], remarks: Sequence[str] = ()) -> Answer:
    """Builds an answer whose sources are the mails that it cites or, if it cites none, all that were `read`."""
    sources = await lookup.known(cited(text)) or await lookup.known(read)
    return Answer(text, sources, list(dict.fromkeys([*remarks, *lookup.unreadable])))
