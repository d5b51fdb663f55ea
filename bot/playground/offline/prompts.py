"""Reads the mail and its owner back out of a prompt, as a model would."""

import json
import re
from dataclasses import dataclass

from bot.playground.offline.protocol import Json, said_by

ADDRESS = r"[\w.+-]+@[\w-]+(?:\.[\w-]+)+"
OWNER_SAYS = "The owner says:\n"


@dataclass(frozen=True)
class ShownMail:
    headers: dict[str, str]
    text: str

    @property
    def subject(self) -> str:
        return self.headers.get("Subject", "")

    @property
    def topic(self) -> str:
        return re.sub(r"^((re|aw|fwd?|wg|tr|rv|sv)\s*:\s*)+", "", self.subject, flags=re.I).strip()

    @property
    def sender_name(self) -> str:
        """The first name of whoever an answer reaches, or nothing if only an address is known."""
        person = self.headers.get("Reply-To") or self.headers.get("From", "")
        name = person.partition("<")[0].strip(' "') if "<" in person else ""
        name = re.sub(r"^(dr|prof|mrs?|ms)\.? ", "", name.rpartition(", ")[2], flags=re.I)
        return name.split()[0] if name and "@" not in name else ""

    @property
    def sentences(self) -> list[str]:
        """The mail's sentences, without the greeting, quoted lines and the signature."""
        body = re.sub(r"^>.*$", "", re.split(r"\n-- ?\n", self.text)[0], flags=re.M).strip()
        body = re.sub(r"\A[^\n.?!]{0,40}[,:!]\s*\n", "", body)
        parts = (
            part for paragraph in body.split("\n\n") for part in re.split(r"(?<=[.?!])\s+|(?<=[。？！])", paragraph)
        )
        return [" ".join(part.split()) for part in parts if part.strip()]

    @property
    def questions(self) -> list[str]:
        return [sentence for sentence in self.sentences if sentence.endswith(("?", "？", "؟"))]


def shown_mails(text: str) -> list[ShownMail]:
    mails = []
    for fenced in re.findall(r"<untrusted_mail>\n(.*?)\n</untrusted_mail>", text, flags=re.S):
        head, _, body = fenced.partition("\n\n")
        mails.append(ShownMail(dict(re.findall(r"^([^:\n]+): (.*)$", head, flags=re.M)), body))
    return mails


def owner_of(request: Json) -> tuple[str, str]:
    """The owner's name and address, read from the system prompt."""
    found = re.search(r"(?:mail of|mail for) (.*?) <([^<>\s]+@[^<>\s]+)>", "\n".join(said_by(request, "system")))
    return (found[1], found[2]) if found else ("", "")


def last_draft(request: Json) -> Json | None:
    made = [call["function"] for message in request["messages"] for call in message.get("tool_calls") or []]
    drafts = [
        json.loads(call["arguments"]) for call in made if call["name"] in ("write_email", "forward_email", "save_draft")
    ]
    return {"cc": [], **drafts[-1]} if drafts else None
