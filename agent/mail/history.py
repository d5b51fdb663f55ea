"""Finds what is new in a mail by removing the quoted history at its end.

Losing a person's words is far worse than showing old ones again, so each rule needs evidence, and doubt keeps text.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from agent.mail import phrases
from agent.mail.message import Address

_LONGEST_MARKER = 400
_LAST_START = 3000
_ADDRESS = re.compile(r"[\w.+'-]{1,64}@[\w-]{1,63}\.[\w.-]{1,190}")
_TIME = re.compile(r"\d[:.h]\d\d(?!\d)|\d ?[時时点시]")
_DATE = re.compile(r"(?<!\d)(?:19|20)\d\d(?!\d)|\d[/.-]\d\d?[/.-]\d")


@dataclass(frozen=True)
class Context:
    subject: str
    has_parents: bool
    recipients: list[Address]
    writer: str
    """The sender's name."""
    coloured_answers: Sequence[str] = ()

    @property
    def is_reply(self) -> bool:
        return self.has_parents or bool(phrases.REPLY_SUBJECT.match(self.subject))

    def goes_to(self, quoted_sender: str) -> bool:
        """Whether the quoted sender is a recipient. A name like Support is too common to count beside an address."""
        names = [name for p in self.recipients for name in (p.name, p.address, p.address.partition("@")[0])]
        if "@" in quoted_sender:
            names = [name for name in names if "@" in name or " " in name]
        return any(len(name) > 3 and _names(quoted_sender, name) for name in names)

    def is_signed_by(self, line: str) -> bool:
        is_their_name = line == self.writer.partition(" ")[0] or line.startswith(self.writer)
        return len(line) < 80 and bool(self.writer) and is_their_name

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
    # Long lines are prose. Leaving them out of the search keeps every pattern cheap.
    bare = [_bare(line) if len(line) <= _LONGEST_MARKER or line.startswith((">", "--")) else "…" for line in lines]
    forward = next((at for at, line in enumerate(bare) if _starts_forward(line, bare[at - 1] if at else "")), len(bare))
    if (start := _unmarked_history(bare[:forward], context)) is not None:
        kept = "\n".join(lines[:start]).rstrip()
        answers_inside = phrases.ANSWERS_BELOW.search(kept) or context.has_answers_in(text[len(kept) :])
        return kept if kept.strip() and not answers_inside else text
    if forward < len(bare):
        return text
    return _without_marked_history(lines, bare, context) or text


def _names(text: str, name: str) -> bool:
    """Whether the text holds the name: as a whole word, in scripts that put spaces between words."""
    text, name = text.lower(), name.lower()
    return name in text and bool(re.search(rf"(?<![a-z0-9.]){re.escape(name)}(?![a-z0-9])", text))


def _bare(line: str) -> str:
    return re.sub("[\u200b-\u200f\u202a-\u202e]", "", line[:_LONGEST_MARKER]).replace("\xa0", " ").strip()


def _starts_forward(line: str, previous: str) -> bool:
    """Whether the line marks a forward. Apple Mail puts that marker inside the quote."""
    if line.startswith(">"):
        return not previous.startswith(">") and bool(phrases.FORWARDED.fullmatch(line[1:].strip()))
    return len(line) < 120 and bool(phrases.FORWARDED.fullmatch(line))


def _unmarked_history(bare: list[str], context: Context) -> int | None:
    """Where history without quote marks starts. It runs to the end of the mail."""
    strangers = None
    for at, line in enumerate(bare[:_LAST_START]):
        if not line or (line.startswith(">") and not phrases.GROUPWISE.fullmatch(line)):
            continue
        # Outlook lays out a forward exactly like a reply, and gives both an In-Reply-To, so the subject has to tell.
        likely = bool(phrases.REPLY_SUBJECT.match(context.subject))
        if (sender := _header_block(bare, at)) is not None:
            start = at
        elif phrases.ORIGINAL.fullmatch(line):
            start, sender = at, " ".join(bare[at : at + 4])
        elif line.startswith(">"):
            start, sender = at, line
        elif (found := _attribution(bare, at, sure=True)) is not None and not line.endswith("you wrote:"):
            start, sender = found, " ".join(bare[found : at + 1])
            likely = context.is_reply and "@" in sender
        else:
            continue
        start = _above_rules(bare, start)
        pasted = start > 0 and bare[_text_above(bare, start)].endswith((":", "："))
        if context.goes_to(sender):
            return None if _has_loose_quotes(bare, at) else start
        if strangers is None:
            if not likely or pasted or _has_loose_quotes(bare, at):
                return None
            if context.writer and _names(sender, context.writer):
                return start
            # If the mail that is being answered comes further down, this one may be pasted among the new words.
            strangers = start
    return strangers


def _has_loose_quotes(bare: list[str], start: int) -> bool:
    """Whether the marker at `start` introduces `>` lines, between which there may be answers."""
    quote = next((at for at in range(start + 1, len(bare)) if bare[at].startswith(">")), None)
    if quote is None:
        return False
    above = _text_above(bare, quote)
    if above <= start:
        return True
    if phrases.HEADER_LABEL.match(bare[above]):
        return any(line and not line.startswith(">") for line in bare[quote:])
    # Quotes that have an attribution of their own belong to an older mail in the history.
    return _attribution(bare, above) is None and _attribution([bare[quote].lstrip("> ")], 0) is None


def _header_block(bare: list[str], at: int) -> str | None:
    """The sender line of a block such as Outlook's From, Sent, To and Subject."""
    if not phrases.HEADER_LABEL.match(bare[at]):
        return None
    labels: dict[str | None, str] = {}
    strays = 0
    for line in bare[at : at + 30]:
        if label := phrases.HEADER_LABEL.match(line):
            labels.setdefault(label.lastgroup, line)
            strays = 0
        elif "@" not in line and line != "…" and (strays := strays + 1) > 2:
            break
    if "from" not in labels or not re.search(r"\d", labels.get("date", "")):
        return None
    # A travel itinerary also has From, To and Date lines, so those labels alone prove nothing.
    if "@" in labels["from"]:
        return labels["from"] if "subject" in labels or "to" in labels else None
    return labels["from"] if "subject" in labels and _TIME.search(labels["date"]) else None


def _attribution(bare: list[str], end: int, *, sure: bool = False) -> int | None:
    """Where a line such as "On …, Ann wrote:" starts, if one ends at `end`. It may be wrapped."""
    if not bare[end].endswith((":", "：", "---")) and not (bare[end].endswith(("wrote", "書きました")) and not sure):
        return None
    found = None
    for start in range(end, max(end - 3, -1), -1):
        line = bare[start]
        wrapped = (len(line.encode()) >= 50 or line.endswith("<")) and not re.search(r"[!?。:]$|[^\W\d]{4}\.$", line)
        if not line or line.startswith(">") or (start < end and not wrapped):
            break
        text = " ".join(bare[start : end + 1])
        verb, address = bool(phrases.WROTE.search(text)), "@" in text and bool(_ADDRESS.search(text))
        date, time = bool(_DATE.search(text)), bool(_TIME.search(text))
        named_last = address and bool(re.search(r">\W{0,3}[:：]$", text))
        if (verb and date and (time or address)) or (named_last and date and time):
            return start
        dated = address and ">" in text and date and time
        if found is None and not sure and (verb or named_last or dated) and (start == end or address or date):
            found = start
    return found


def _without_marked_history(lines: list[str], bare: list[str], context: Context) -> str | None:
    quoted = [at for at, line in enumerate(bare) if line.startswith(">") and not line.startswith(">From ")]
    if not quoted:
        return None
    end = start = quoted[-1]
    while start and (not bare[start - 1] or bare[start - 1].startswith(">")):
        start -= 1
    start = next(at for at in quoted if at >= start)
    after = next(filter(None, map(_bare, lines[end + 1 :])), None)
    if after is not None and not (phrases.SIGNATURE_START.fullmatch(after) or context.is_signed_by(after)):
        return None
    if (above := _text_above(bare, start)) < 0:
        return None
    inside = [line.lstrip("> ") for line in bare[start : start + 4]]
    introduced = _attribution(bare, above)
    if introduced is not None and (context.is_reply or _attribution(bare, above, sure=True) is not None):
        start = introduced
    elif phrases.ORIGINAL.fullmatch(bare[above]):
        start = above
    elif not any(_attribution(inside, at, sure=True) is not None for at in range(len(inside))) and (
        not context.is_reply or phrases.LEADS_INTO_A_QUOTE.search(bare[above]) or re.match(r">=? ?[\d$€£]", bare[start])
    ):
        return None  # The writer is quoting something to make a point.
    kept = "\n".join(lines[: _above_rules(bare, start)]).rstrip()
    if not kept.strip() or (quoted[0] >= start and phrases.ANSWERS_BELOW.search(kept)):
        return None
    if context.has_colour_in("\n".join(lines[start:])):
        return None
    return "\n\n".join([kept, "\n".join(lines[end + 1 :]).strip("\n")]).rstrip()


def _text_above(bare: list[str], at: int) -> int:
    return next((above for above in range(at - 1, -1, -1) if bare[above]), -1)


def _above_rules(bare: list[str], at: int) -> int:
    """Moves the start of the history up, to take in a dividing line just above it."""
    above = _text_above(bare, at)
    return above if above >= 0 and re.fullmatch(r"[-_=*]{5,}", bare[above]) else at
