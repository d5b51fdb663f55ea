"""One figure in a text, with the values that it may stand for."""

import re
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field

Key = tuple[Hashable, ...]
"""A kind of figure and a value, such as `("time", 900)`."""

ANY = "any"
# `\b` would miss a figure in Chinese or Japanese, which put no space around it.
START = r"(?<![A-Za-zÀ-ÿ0-9])"
END = r"(?![A-Za-zÀ-ÿ0-9])"


@dataclass
class Mention:
    start: int
    end: int
    wants: set[Key] = field(default_factory=set)
    """In a draft, the figure holds if the evidence gives any of these."""
    gives: set[Key] = field(default_factory=set)
    """In the evidence, the figure gives all of these."""
    parts: list["Mention"] = field(default_factory=list)
    """The separate numbers that it may also be, as "14 250" is in "14 250 g bags"."""
    bare: str = ""
    """The digits of a number without a unit, which the words around it may show to be a day, an hour or a code."""
    dates: list[tuple[int, int | None]] = field(default_factory=list)
    """Each month and year that a date may be in."""
    minutes: list[int] = field(default_factory=list)
    """Each minute of the day that a time may be."""

    def means(self, *keys: Key) -> "Mention":
        self.wants.update(keys)
        self.gives.update(keys)
        return self

    def means_qualified(self, key: Key, qualifiers: Iterable[Hashable]) -> None:
        """Adds a value with its unit or year, if it has one. Two values disagree on that only if both have one."""
        stated = {(*key, qualifier) for qualifier in qualifiers if qualifier}
        self.gives |= (stated or {(*key, None)}) | {(*key, ANY)}
        self.wants |= stated | {(*key, None)} if stated else {(*key, ANY)}

    def before(self, text: str) -> str:
        return text[max(0, self.start - 16) : self.start]


Reader = Callable[[re.Match[str]], Mention | None]
"""Returns None if the match is not a figure of its kind after all."""
