"""Turns text in any script into the terms that the index counts."""

import unicodedata
from collections import Counter
from dataclasses import dataclass
from typing import Self

import regex

from agent.mail.message import Mail
from agent.memory.letter import read_letter

# Cutting a word to six letters does about as well as a stemmer, and needs no knowledge of its language.
_STEM = 6
_LONGEST_TEXT = 8000
_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}ー]"
# The standard library's `\w` would split Thai and Hindi words at their vowel marks.
_TOKEN = regex.compile(rf"({_UNSPACED}+)|([[\p{{L}}\p{{N}}\p{{M}}]--{_UNSPACED}]+)", regex.V1)
_REPLY_PREFIX = regex.compile(r"^(?:\p{L}{2,4}\s?[:：]\s*)+")


@dataclass(frozen=True)
class Topic:
    """What a mail, or a search, is about."""

    subject: str
    text: str

    @classmethod
    def of(cls, mail: Mail) -> Self:
        """Leaves out the greeting and the signature, whose rare words would outweigh what the mail says."""
        letter = read_letter(mail.text[:_LONGEST_TEXT], mail.sender.name, mail.to[0].name if mail.to else "")
        said = (letter.message, letter.postscript, *mail.attachments[:20])
        return cls(_REPLY_PREFIX.sub("", mail.subject[:300]), "\n".join(filter(None, said)))

    @property
    def terms(self) -> Counter[str]:
        """The subject counts twice."""
        return Counter(2 * terms_of(self.subject) + terms_of(self.text[:_LONGEST_TEXT]))

    def __str__(self) -> str:
        return f"{self.subject}\n{self.text}".strip()


def terms_of(text: str) -> list[str]:
    """A script with no spaces between words gives overlapping pairs of characters. Numbers and codes stay whole."""
    found = []
    for unspaced, word in _TOKEN.findall(unicodedata.normalize("NFKC", text).casefold()):
        if unspaced:
            found += [unspaced[at : at + 2] for at in range(max(len(unspaced) - 1, 1))]
        else:
            found.append(word if any(map(str.isdigit, word)) else word[:_STEM])
    return found
