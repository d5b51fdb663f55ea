"""Cuts a Markdown or text FAQ into questions and answers. Each entry may be written in another way than the last.

Only titles of sections, labels and dividing lines are dropped. A line that starts no entry joins the answer above it.
"""

import re
from dataclasses import dataclass, field

_MARK = r"[?？؟]"
_HEADING = re.compile(r"(#{1,6})\s+(.+?)(?:\s+#+)?")
_ITEM = r"(?:[-*+•]\s+|\d{1,3}[.)]\s+)"
_LABELLED = re.compile(rf"{_ITEM}?[*_]*(?:Q|Question|问|問) ?\d*[*_]*(?:[:：]|[.)](?=[*_]*\s))[*_]*\s*(.+)", re.I)
_ANSWER_LABEL = r"[*_]*(?:A|Answer|答) ?\d*[*_]*[:：][*_]*\s*"
_ALONE = re.compile(rf"{_ITEM}?(?:(.{{3,200}}{_MARK})[*_]*|\*\*([^*]*[^*.!。])\*\*)")
_WITH_ANSWER = re.compile(r"(.{2,200}?(?:\?(?=[*_]*[\s:])|[？؟]))[*_]*\s*(?:[-–—:|]\s)?\s*([^\s(*_].*|[*_]+\w.*)")
_BOLD_WITH_ANSWER = re.compile(rf"\*\*([^*]{{2,200}}{_MARK})\*\*(\w.*)")
_RULE = re.compile(r"[-=_*]{3,}|</?details[^<>]*>")


@dataclass
class Pair:
    question: str = ""
    lines: list[str] = field(default_factory=list)
    level: int = 0
    """A heading's depth, 7 for a `Q:` line, and 0 if only its wording or its bold type makes it a question."""
    on_one_line: bool = False

    @property
    def answer(self) -> str:
        return re.sub(rf"(?i)^(?:(?:[-*+]\s+)?{_ANSWER_LABEL}|:\s+)", "", "\n".join(self.lines).strip())

    @property
    def asks(self) -> bool:
        return self.level == 7 or bool(re.search(f"{_MARK}$", self.question))


def pairs(document: str) -> list[Pair]:
    """Text above the first question gives a pair with no question for each paragraph. An answer may be missing."""
    lines = _plain_lines(document)
    found, fenced = [Pair()], False
    for at, line in enumerate(lines):
        bare = line.strip()
        fenced ^= bare.startswith("```")
        if not fenced and _RULE.fullmatch(bare):
            found[-1].lines.append("")
        elif not fenced and (new := _marked(bare) or _unmarked(bare, found[-1], lines, at)):
            found.append(new)
        else:
            found[-1].lines.append(line)
    above, *rest = found
    kept = [Pair(lines=[paragraph]) for paragraph in re.split(r"\n\s*\n", above.answer) if paragraph]
    for pair, following in zip(rest, [*rest[1:], Pair()], strict=False):
        is_title = not pair.asks or 0 < pair.level < following.level
        kept += [pair] if pair.answer or not is_title else []
    return kept


def _plain_lines(document: str) -> list[str]:
    """Rewrites underlined headings, `<summary>` tags and tables of questions as headings."""
    text = "\n".join(line.rstrip() for line in document.replace("\0", "").lstrip("\ufeff").splitlines())
    text = re.sub(r"(?m)(?:\A|(?<=\n\n))([^\s#].*[^\n.!。])\n(?:={3,}|-{3,})$", r"## \1", text)
    text = re.sub(rf"(?m)^([^\s#].*{_MARK})\n(?:={{3,}}|-{{3,}})$(?=\n[^\n#])", r"## \1", text)
    text = re.sub(r"(?:<details[^<>]*>\s*)?<summary>(?:<\w+>)?([^<>\n]+)(?:</\w+>)?</summary>", r"\n### \1\n", text)
    text = re.sub(r"(?m)(?<=\S) *</details>$", "", text)
    row = rf"\| *([^|\n]+{_MARK})[*_]* *\|(.+)\|$"
    text = re.sub(rf"(?m)^\|.*\n\|[-:| ]+\n(?={row})", "", text)
    return re.sub(f"(?m)^{row}", r"Q: \1\n\2", text).split("\n")


def _marked(line: str) -> Pair | None:
    heading = _HEADING.fullmatch(line)
    labelled = _LABELLED.fullmatch(heading[2] if heading else line)
    if not (text := labelled[1] if labelled else heading[2] if heading else ""):
        return None
    pair = _on_one_line(text, is_labelled=bool(labelled)) or Pair(text.strip("*_ "))
    pair.level = len(heading[1]) if heading else 7
    return pair


def _on_one_line(text: str, *, is_labelled: bool = False) -> Pair | None:
    question, *answer = re.split(rf"(?<=[\s?？]){_ANSWER_LABEL}", text, maxsplit=1)
    if not answer or not (is_labelled or re.search(_MARK, question)):  # "Plan A: prices" holds no answer.
        if not (found := _BOLD_WITH_ANSWER.fullmatch(text) or _WITH_ANSWER.fullmatch(text)):
            return None
        question, answer = found[1], [found[2]]
        # "Can I return it? And how?" is one question.
        if re.fullmatch(rf"[^.!。]*{_MARK}[*_]*", found[2]):
            return None
    return Pair(question.strip("*_ \t"), answer, on_one_line=True)


def _unmarked(line: str, current: Pair, lines: list[str], at: int) -> Pair | None:
    """The entry that a line starts by its shape alone, unless it belongs to the answer above."""
    above = lines[at - 1].strip() if at else ""
    is_apart = not above or bool(_RULE.fullmatch(above))
    if current.asks and not current.answer and (current.level or not is_apart):
        return None
    if re.match(_ANSWER_LABEL, line) or line.startswith(("|", ">")):
        return None
    stands_out = line.startswith("**") or bool(re.match(_ITEM, line))
    is_listed = current.on_one_line and len(current.lines) == 1
    if pair := _on_one_line(re.sub(f"^{_ITEM}", "", line)):
        if is_listed or line.startswith("**") or not (current.question or current.answer):
            return pair
        # Inside a paragraph, a question that follows a sentence or is a word or two is a turn of phrase.
        is_own = not re.search(r"\w\w[.!] ", pair.question) and not line[0].islower()
        is_placed = is_apart or stands_out or above.endswith((".", "!", "。"))
        return pair if is_own and (not current.answer or is_apart or (is_placed and _is_long(pair.question))) else None
    if not (found := _ALONE.fullmatch(line)):
        return None
    pair = Pair((found[1] or found[2]).strip("*_ "))
    following = [each.strip() for each in lines[at + 1 : at + 10]]
    below = next(filter(None, following), "")
    if current.answer and (not below or (not is_apart and (not following[0] and _ALONE.fullmatch(below)))):
        return None  # An answer may end with a question of its own.
    if current.answer and _marked(below) and (not is_apart or not pair.asks):
        return None
    return pair if is_apart or stands_out or not (current.level and current.asks) or _is_long(pair.question) else None


def _is_long(question: str) -> bool:
    return len(question.split()) > 2 or question.endswith("？")
