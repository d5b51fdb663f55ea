"""Turns HTML into the text that a person would see, with quoted mail marked by `>` as in plain text."""

import re
from collections import Counter
from dataclasses import dataclass, field

from lxml import etree  # type: ignore[import-untyped]

from agent.mail.charsets import clean
from agent.mail.limits import MAX_HTML_DEPTH, Allowance
from agent.mail.links import Link
from agent.mail.message import Unreadable
from agent.mail.styles import Colour, Look, Sheet, Style

_NOT_TEXT = {"script", "style", "title", "template", "xml", "iframe", "noembed", "noframes", "datalist", "desc", "rp"}
_PARAGRAPHS = {"p", "h1", "h2", "h3", "h4", "h5", "h6", "pre"}
_BLOCKS = _PARAGRAPHS | {"address", "article", "aside", "blockquote", "caption", "center", "dd", "details", "div", "dl"}
_BLOCKS |= {"dt", "fieldset", "figcaption", "figure", "footer", "form", "header", "hr", "li", "main", "nav", "ol"}
_BLOCKS |= {"option", "section", "summary", "table", "tr", "ul"}
_FILLER = " \u200b\u200c\u200d\u034f\u00ad\u2007"
_CHUNK = 16_384
_MAX_QUOTE_MARKS = 20
_MAX_NOTED = 100


@dataclass(frozen=True)
class Rendered:
    text: str
    hidden: str
    """The text that is there but cannot be seen."""
    links: list[Link]
    coloured_answers: list[str]
    """Text that follows a question directly, in another colour."""


def render(html: str, allowance: Allowance | None = None, *, with_links: bool = False) -> Rendered:
    """Raises `Unreadable` past a limit."""
    allowance = allowance or Allowance()
    events = _Events(allowance)
    parser = etree.HTMLParser(target=events, huge_tree=True, no_network=True)
    # A browser reads on after these end tags, inside whatever is still open.
    html = "<html>" + re.sub(r"(?i)</(?:body|html)\s{0,9}>", "", clean(html))
    for at in range(0, len(html), _CHUNK):
        parser.feed(html[at : at + _CHUNK])
        if allowance.elements < 0:
            break
    parser.close()
    page = _Page(Sheet(["".join(pieces) for pieces in events.sheets], allowance), with_links)
    for event in events.found:
        if event is None:
            page.leave()
        elif isinstance(event, str):
            page.write(event)
        else:
            page.enter(*event)
    return page.result()


@dataclass
class _Events:
    """Collects the parser's events, since a style sheet applies to what came before it too."""

    allowance: Allowance
    found: list[tuple[str, dict[str, str]] | str | None] = field(default_factory=list)
    sheets: list[list[str]] = field(default_factory=list)
    text: list[str] = field(default_factory=list)
    depth: int = 0
    in_style: bool = False

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        self.close()
        self.depth += 1
        self.allowance.elements -= 1
        if self.depth > MAX_HTML_DEPTH:
            raise Unreadable(f"its HTML is nested more than {MAX_HTML_DEPTH:,} deep")
        self.in_style = tag == "style" and attributes.get("media", "all").lower() in ("all", "screen", "")
        self.sheets += [[]] if self.in_style else []
        self.found.append((tag, attributes))

    def end(self, tag: str) -> None:
        self.close()
        self.depth -= 1
        self.in_style = False
        self.found.append(None)

    def data(self, text: str) -> None:
        (self.sheets[-1] if self.in_style else self.text).append(text)

    def close(self) -> None:
        """Joins the text since the last tag, which the parser hands over in pieces as small as a character."""
        if self.text:
            self.found.append("".join(self.text))
            self.text.clear()


@dataclass
class _Element:
    tag: str = ""
    look: Look = field(default_factory=Look)
    quotes: int = 0
    preformatted: bool = False
    skipped: bool = False
    breaks: int = 0
    """Line ends around the element: none, one, or two for a blank line."""
    items: int = 0
    link: str = ""
    struck: bool = False


class _Page:
    def __init__(self, sheet: Sheet, with_links: bool) -> None:
        self._sheet, self._with_links = sheet, with_links
        self._open = [_Element()]
        self._path: list[set[str]] = []
        self._ancestors: Counter[str] = Counter()
        self._lines: list[tuple[int, str]] = []
        self._line: list[str] = []
        self._quotes = 0
        self._lead = ""
        """A bullet or a cell border, written only if text follows."""
        self._hidden: list[str] = []
        self._links: list[Link] = []
        self._link_words: list[str] = []
        self._question_ink: Colour | None = None
        self._answers: list[str] = []

    def enter(self, tag: str, attributes: dict[str, str]) -> None:
        parent = self._open[-1]
        keys = {tag, *(f".{name}" for name in attributes.get("class", "").lower().split())}
        keys.add(f"#{attributes.get('id', '').lower()}")
        style = self._sheet.style_of(keys, self._path, self._ancestors, attributes)
        element = _Element(tag, parent.look.within(style), parent.quotes + _is_quote(tag, attributes, style))
        element.preformatted = parent.preformatted or tag == "pre" or style.get("white-space", "").startswith("pre")
        element.skipped = parent.skipped or tag in _NOT_TEXT
        element.struck = parent.struck or tag in ("s", "strike", "del") or _is_struck(style)
        self._open.append(element)
        self._path.append(keys)
        for key in keys:
            self._ancestors[key] += 1
        if element.look.gone or element.skipped:
            return
        if tag in _BLOCKS or style.get("display") == "block":
            # Outlook writes each line as a paragraph without margins.
            tight = ".msonormal" in keys or re.fullmatch(r"0[a-z]*", style.get("margin", ""))
            element.breaks = 2 if tag in _PARAGRAPHS and not tight else 1
            self._break(element.breaks)
        if tag == "br":
            self._end_line()
        elif tag == "ol" and re.fullmatch(r"[0-9]{1,6}", attributes.get("start", "")):
            element.items = int(attributes["start"]) - 1
        elif tag == "li":
            parent.items += 1
            self._lead = f"{parent.items}. " if parent.tag == "ol" else "- "
        elif tag in ("td", "th") and self._line:
            self._lead = " | "
        elif tag == "img" and re.fullmatch(r"[^\w\0-\x7f]{1,12}", attributes.get("alt", "")):
            self.write(attributes["alt"])  # An emoji, sent as a picture.
        elif tag == "a" and re.match(r"https?://", attributes.get("href", "")):
            element.link, self._link_words = attributes["href"], []

    def leave(self) -> None:
        if len(self._open) == 1:
            return
        if link := self._open[-1].link:
            if len(self._links) < _MAX_NOTED and (words := " ".join("".join(self._link_words).split())):
                self._links.append((words, link))
            if self._with_links and self._line and link.rstrip("/") not in "".join(self._line[-9:]):
                self.write(f" <{link}>")
        element = self._open.pop()
        for key in self._path.pop():
            self._ancestors[key] -= 1
        if element.breaks:
            self._break(element.breaks)
        if element.tag == "li":
            self._lead = ""

    def write(self, text: str) -> None:
        element = self._open[-1]
        if element.skipped:
            return
        if element.look.hidden and (element.look.gone or text.strip()):
            self._hidden.append(text)
            return
        if words := " ".join(text.split()):
            self._note_answer(words, element.look.colour)
            if element.struck:
                text = text.replace(text.strip(), f"~~{text.strip()}~~")
            elif element.tag == "sup" and words.isdecimal() and self._line and self._line[-1][-1].isdecimal():
                text = f"^{text}"
        if self._ancestors["a"] and len(self._link_words) < _MAX_NOTED:
            self._link_words.append(text)
        for number, piece in enumerate(text.split("\n") if element.preformatted else [re.sub(r"[ \t\n]+", " ", text)]):
            if number:
                self._end_line()
            if not element.preformatted and (self._lead or not self._line or self._line[-1].endswith(" ")):
                piece = piece.lstrip(" ")
            if piece:
                spaced = self._line and self._line[-1].endswith(" ")
                self._line.append((self._lead.lstrip() if spaced else self._lead) + piece)
                self._quotes, self._lead = element.quotes, ""

    def result(self) -> Rendered:
        self._break(1)
        marked = (f"{'>' * min(quotes, _MAX_QUOTE_MARKS)} {line}" if quotes else line for quotes, line in self._lines)
        text = "\n".join(line.rstrip() for line in marked).strip("\n")
        hidden = " ".join(clean("".join(self._hidden)).split()).strip(_FILLER)
        return Rendered(clean(text), hidden, self._links, self._answers)

    def _note_answer(self, words: str, ink: Colour | None) -> None:
        coloured = max(ink) - min(ink) > 60 if isinstance(ink, tuple) else ink not in (None, "gray", "grey")
        follows = self._question_ink not in (None, ink) and not self._ancestors["a"]
        if coloured and follows and len(self._answers) < _MAX_NOTED:
            self._answers.append(words[:40])
        self._question_ink = ink if words.endswith(("?", "？")) else None

    def _break(self, count: int) -> None:
        if self._line:
            self._end_line()
        if count == 2:
            self._end_line()

    def _end_line(self) -> None:
        line = "".join(self._line).replace("\xa0", " ").rstrip(_FILLER)
        if not line:
            self._question_ink = None
        if line or (self._lines and self._lines[-1][1]):
            self._lines.append((self._quotes if line else min(self._quotes, self._open[-1].quotes), line))
        self._line = []
        if self._lead == " | ":
            self._lead = ""


def _is_struck(style: Style) -> bool:
    return any("line-through" in style.get(name, "") for name in ("text-decoration", "text-decoration-line"))


def _is_quote(tag: str, attributes: dict[str, str], style: Style) -> bool:
    """Gmail's Indent button makes a blockquote too, with no border."""
    indent = style.get("border", "").startswith(("none", "medium")) and "border-left" not in style
    return tag == "blockquote" and (attributes.get("type") == "cite" or not indent)
