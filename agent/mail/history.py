"""Finds what is new in a mail by removing the quoted history at its end.

Losing a person's words is far worse than showing old ones again, so each rule needs evidence, and doubt keeps text.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from agent.mail import phrases
from agent.mail.markers import Attribution, attribution, header_block, is_named
from agent.mail.message import Address

_LONGEST_MARKER = 400
_LAST_START = 3000


@dataclass(frozen=True)
class Context:
    subject: str
    has_parents: bool
    recipients: list[Address]
    sender: Address
    coloured_answers: Sequence[str] = ()

    @property
    def writer(self) -> str:
        return self.sender.name

    @property
    def topic(self) -> str:
        """The subject without its tags, and without "Re:" in any language."""
        return re.sub(r"^(?:\w{1,6}(?:\[\d+])? ?[:：] ?|\[[^\[\]]{1,40}] ?)+", "", self.subject)

    @property
    def is_reply(self) -> bool:
        return self.has_parents or bool(phrases.REPLY_SUBJECT.match(self.subject))

    def goes_to(self, quoted_sender: str) -> bool:
        """Whether the quoted sender is a recipient. A name like Support is too common to count beside an address."""
        names = [name for p in self.recipients for name in (p.name, p.address, p.address.partition("@")[0])]
        if "@" in quoted_sender:
            names = [name for name in names if "@" in name or " " in name]
        return any(len(name) > 3 and is_named(quoted_sender, name) for name in names)

    def header_block(self, lines: list[str], at: int) -> str | None:
        return header_block(lines, at, self.topic, [self.sender, *self.recipients])

    def has_colour_in(self, history: str) -> bool:
        return any(answer in history for answer in self.coloured_answers)

    def has_answers_in(self, history: str) -> bool:
        """Outlook users answer inside the history: in colour, or behind their name or initials, as in "[Ben] No"."""
        words = re.findall(r"[^\W\d]+", self.writer)[:4]
        initials = "".join(word[0] for word in words).upper()
        tags = "|".join(tag for tag in (*words, " ".join(words), initials, initials[::-1]) if len(tag) > 1)
        has_tagged_lines = bool(tags and re.search(rf"\[(?:{tags}):?]|(?<!\S)(?:{tags})(?::|>+) ?\w", history))
        return self.has_colour_in(history) or has_tagged_lines


def new_text(text: str, context: Context) -> str:
    if phrases.FORWARD_SUBJECT.match(context.subject):
        return text
    lines = text.split("\n")
    bare = [_bare(line) for line in lines]
    forward = next((at for at, line in enumerate(bare) if _starts_forward(line, bare[at - 1] if at else "")), len(bare))
    if start := _unmarked_history(bare[:forward], context):
        kept = _above(lines, bare, start)
        answers_inside = phrases.ANSWERS_BELOW.search(kept) or context.has_answers_in("\n".join(lines[start.line :]))
        return kept if kept.strip() and not answers_inside else text
    if forward < len(bare):
        return text
    return _without_marked_history(lines, bare, context) or text


def _bare(line: str) -> str:
    """A long line is prose, but an attribution may end it. Searching only that much keeps every pattern cheap."""
    if len(line) > _LONGEST_MARKER and not line.startswith((">", "--")):
        line = f"…. {line.rstrip()[-_LONGEST_MARKER // 2 :]}" if line.rstrip().endswith((":", "：")) else "…"
    return _visible(line[:_LONGEST_MARKER])


def _visible(line: str) -> str:
    return re.sub("[\u200b-\u200f\u202a-\u202e]", "", line).replace("\xa0", " ").strip()


def _starts_forward(line: str, previous: str) -> bool:
    """Whether the line marks a forward. Apple Mail puts that marker inside the quote."""
    if line.startswith(">"):
        return not previous.startswith(">") and bool(phrases.FORWARDED.fullmatch(line[1:].strip()))
    return len(line) < 120 and bool(phrases.FORWARDED.fullmatch(line))


def _unmarked_history(bare: list[str], context: Context) -> Attribution | None:
    """What introduces history without quote marks. It runs to the end of the mail."""
    strangers = None
    for at, line in enumerate(bare[:_LAST_START]):
        if not line or (line.startswith(">") and not phrases.GROUPWISE.fullmatch(line)):
            continue
        # Outlook lays out a forward exactly like a reply, and gives both an In-Reply-To, so the subject has to tell.
        likely = bool(phrases.REPLY_SUBJECT.match(context.subject))
        found = attribution(bare, at, context.recipients) if line.endswith((":", "：", "---")) else None
        if found and found.is_sure and not line.endswith("you wrote:") and not phrases.ORIGINAL.fullmatch(line):
            start, likely = found, context.is_reply and "@" in found.text
        elif (sender := context.header_block(bare, at)) is not None:
            start = Attribution(at, sender)
        elif phrases.ORIGINAL.fullmatch(line):
            start = Attribution(at, " ".join(bare[at : at + 4]))
        elif line.startswith(">"):
            start = Attribution(at, line)
        else:
            continue
        if context.goes_to(start.text):
            return None if _has_loose_quotes(bare, at, context) else start
        if strangers is None:
            if not likely or _above(bare, bare, start).endswith((":", "：")) or _has_loose_quotes(bare, at, context):
                return None
            if context.writer and is_named(start.text, context.writer):
                return start
            # If the mail that is being answered comes further down, this one may be pasted among the new words.
            strangers = start
    return strangers


def _has_loose_quotes(bare: list[str], start: int, context: Context) -> bool:
    """Whether the marker at `start` introduces `>` lines, between which there may be answers."""
    quote = next((at for at in range(start + 1, len(bare)) if bare[at].startswith(">")), None)
    if quote is None:
        return False
    above = _text_above(bare, quote)
    if above <= start:
        return True
    if phrases.HEADER_LABEL.match(bare[above]) or (context.topic and bare[above].endswith(context.topic)):
        return any(line and not line.startswith(">") for line in bare[quote:])
    # Quotes that have an attribution of their own belong to an older mail in the history.
    people = [context.sender, *context.recipients]
    return not attribution(bare, above, people) and not attribution([bare[quote].lstrip("> ")], 0, people)


def _without_marked_history(lines: list[str], bare: list[str], context: Context) -> str | None:
    quoted = [at for at, line in enumerate(bare) if line.startswith(">") and not line.startswith(">From ")]
    if not quoted:
        return None
    end = first = quoted[-1]
    while first and (not bare[first - 1] or bare[first - 1].startswith(">")):
        first -= 1
    first = next(at for at in quoted if at >= first)
    after = next(filter(None, (_visible(line[:_LONGEST_MARKER]) for line in lines[end + 1 :])), None)
    if after is not None and not (phrases.SIGNATURE_START.fullmatch(after) or _signs(after, context.writer)):
        return None
    if not (start := _introduction(bare, first, end, context)):
        return None  # The writer may be quoting something to make a point.
    kept = _above(lines, bare, start)
    if not kept.strip() or (quoted[0] >= start.line and phrases.ANSWERS_BELOW.search(kept)):
        return None
    if context.has_colour_in("\n".join(lines[start.line :])):
        return None
    return "\n\n".join([kept, "\n".join(lines[end + 1 :]).strip("\n")]).rstrip()


def _introduction(bare: list[str], first: int, end: int, context: Context) -> Attribution | None:
    """What shows that the `>` lines from `first` to `end` are an earlier mail, and where that mail starts."""
    if (above := _text_above(bare, first)) < 0:
        return None
    if (found := attribution(bare, above, [*context.recipients, context.sender])) and (
        context.is_reply or found.is_sure
    ):
        return found
    if phrases.ORIGINAL.fullmatch(bare[above]):
        return Attribution(above, bare[above])
    # Apple Mail puts the attribution inside the quote, and a pasted quotation may stand just above that.
    for at in range(first, min(end + 1, first + _LAST_START)):
        if bare[at] and (at == first or not bare[at - 1]) and _starts_a_mail(bare[at : at + 30], context):
            return Attribution(at, "")
    last = bare[end].lstrip("> ")
    is_theirs = context.is_reply and any(_signs(last, person.name) for person in context.recipients)
    if is_theirs and all(bare[first:end]) and not bare[above].endswith((":", "：")):
        return Attribution(first, "")
    return None


def _starts_a_mail(quote: list[str], context: Context) -> bool:
    inside = [line.lstrip("> ") for line in quote]
    marks = (attribution(inside, at, context.recipients) for at in range(min(4, len(inside))))
    if any(mark and mark.is_sure and not mark.before and not any(inside[: mark.line]) for mark in marks):
        return True
    at = int(len(inside) > 1 and bool(phrases.ORIGINAL.fullmatch(inside[0])))
    return context.goes_to(context.header_block(inside, at) or "")


def _signs(line: str, name: str) -> bool:
    return bool(name) and len(line) < 80 and (line == name.partition(" ")[0] or line.startswith(name))


def _text_above(bare: list[str], at: int) -> int:
    return next((above for above in range(at - 1, -1, -1) if bare[above]), -1)


def _above(lines: list[str], bare: list[str], start: Attribution) -> str:
    """The text above the history, without a dividing line just above it."""
    if start.before:
        rest = bare[start.line].removeprefix(start.before)
        return "\n".join([*lines[: start.line], _visible(lines[start.line]).removesuffix(rest)]).rstrip()
    above = _text_above(bare, start.line)
    ruled = above >= 0 and re.fullmatch(r"[-_=*]{5,}|-{4,} ?[^-]{1,40}-{4,}", bare[above])
    return "\n".join(lines[: above if ruled else start.line]).rstrip()
