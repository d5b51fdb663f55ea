"""What a draft can leave to its owner: a blank for a fact, written `[[what is missing]]`, or a choice of replies."""

import re
from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel, Field, field_validator

from agent.mail.draft import MAX_BODY, Draft, printable
from agent.mail.message import Mail

_BLANK = re.compile(r"\[\[((?:[^\[\]]|\[[^\[\]]{0,100}]){0,1000})]]")


class Alternative(BaseModel):
    label: str = Field(min_length=1)
    body: str = Field(min_length=1, max_length=MAX_BODY)

    @field_validator("label", "body", mode="before")
    @classmethod
    def _clean(cls, text: object) -> object:
        return printable(text).strip() if isinstance(text, str) else text


def blanks_in(*texts: str) -> list[str]:
    """The words of each blank, once: two blanks with the same words are filled in together."""
    return list(dict.fromkeys(_words(found) for text in texts for found in _BLANK.finditer(text)))


def blanks_of(draft: Draft, mail: Mail | None) -> list[str]:
    """Not a tag in the subject of the `mail` that it answers or forwards, such as a ticket's `[[4411]]`."""
    tags = blanks_in(mail.subject) if mail else []
    return list(
        dict.fromkeys([*(each for each in blanks_in(draft.subject) if each not in tags), *blanks_in(draft.body)])
    )


def filled(text: str, answers: Mapping[str, str]) -> str:
    return _BLANK.sub(lambda found: answers.get(_words(found), found[0]), text)


def around_blanks(text: str) -> list[str]:
    """The text in pieces, of which every second is a blank's words."""
    return _BLANK.split(text)


def choices_in(args: Mapping[str, Any]) -> list[Alternative]:
    """The replies that a draft offers, its own body first. Empty for a draft that is only one reply."""
    others = [Alternative(**each) for each in args.get("alternatives", [])]
    return [Alternative(label=args["label"], body=args["body"]), *others] if others else []


def _words(blank: re.Match[str]) -> str:
    return " ".join(blank[1].split()) or "…"
