"""Applies as much CSS as it takes to tell whether a person would see an element's text on a desktop screen.

tinycss2 parses the CSS, and fetches nothing. Selectors are matched here, so that each step counts towards a limit.
"""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

import tinycss2
from tinycss2.color4 import parse_color

from agent.mail.limits import Allowance

Style = dict[str, str]
Colour = tuple[float, ...] | str
"""Red, green and blue, or a name that can only be compared with itself."""

_OUTLOOK_COLOURS = {"window": "white", "windowtext": "black"}
_PIXELS = {"pt": 4 / 3, "rem": 16, "in": 96, "cm": 38, "mm": 3.8, "pc": 16, "vw": 10, "vh": 10}
_NUMBER = r"-?(?:\d{1,9}(?:\.\d{0,20})?|\.\d{1,20})"
_MATTERS = re.compile(
    r"!?(?:display|visibility|opacity|color|font(?:-size)?$|background|overflow|(?:max-)?(?:height|width)|position|left"
    r"|top|right|text-indent|margin|transform|clip|white-space|border(?:-left)?$)"
)
_SHOWS = re.compile(r"!?(?:display:(?!none).+|visibility:visible)")
_PASSING = re.compile(r"::|:(?:hover|focus|active|checked|target|before|after)")
_DESKTOP = re.compile(
    r"media\s*(?:(?:only\s+)?(?:screen|all)\s*(?:and\s*)?)?(?:\(\s*min-width\s*:\s*\d{1,3}px\s*\)\s*)?"
)


@dataclass(frozen=True)
class Look:
    """The appearance that an element passes on to its children. A child can undo all of it but `gone`."""

    gone: bool = False
    invisible: bool = False
    size: float = 16
    clear: bool = False
    colour: Colour | None = (0, 0, 0)
    background: Colour | None = (255, 255, 255)
    """None for a picture, or a colour that is not understood."""

    @property
    def hidden(self) -> bool:
        blends = self.colour is not None and self.colour == self.background
        if isinstance(self.colour, tuple) and isinstance(self.background, tuple):
            blends = all(abs(ink - paper) <= 10 for ink, paper in zip(self.colour, self.background, strict=True))
        return self.gone or self.invisible or self.size < 2.1 or self.clear or blends

    def within(self, style: Style) -> "Look":
        if not style:
            return self
        visibility, ink = style.get("visibility", ""), style.get("color", "inherit")
        inherits = ink in ("inherit", "unset", "currentcolor", "")
        size = _length(style.get("font-size") or _font_size(style.get("font", "")) or "100%", self.size)
        return Look(
            gone=self.gone or _is_gone(style),
            invisible=visibility in ("hidden", "collapse") or (self.invisible and visibility != "visible"),
            size=16 if size is None else size,
            clear=self.clear
            if inherits
            else _colour(ink) == "clear" and "text" not in style.get("background-clip", ""),
            colour=self.colour if inherits else _colour(ink),
            background=self._background(style),
        )

    def _background(self, style: Style) -> Colour | None:
        paint = " ".join(style.get(name, "") for name in ("background-color", "background", "background-image"))
        paint = re.sub(r"\b(?:none|initial|inherit|unset)\b", "", paint).strip()
        if "url(" in paint or "gradient(" in paint:
            return None
        return self.background if not paint or _colour(paint) == "clear" else _colour(paint)


class _Rule(NamedTuple):
    rank: tuple[int, int, int, int]
    own: set[str]
    above: list[tuple[set[str], bool]]
    """What the elements around it must be, from the inside out, each with whether it is the direct parent."""
    style: Style

    def fits_under(self, path: list[set[str]]) -> bool:
        places = [len(path)]
        for keys, is_parent in self.above:
            near = (place - 1 for place in places if place) if is_parent else range(max(places, default=0))
            places = [place for place in near if keys <= path[place]]
        return bool(places)


class Sheet:
    """A mail's rules that select by tag, class, id, parent and ancestors, but not those for print or phones."""

    def __init__(self, sheets: list[str], allowance: Allowance) -> None:
        self._allowance = allowance
        self._rules: dict[str, list[_Rule]] = {}
        self._parsed: dict[str, Style] = {"": {}}
        for order, rule in enumerate(rule for css in sheets for rule in _screen_rules(self._tokens(css))):
            self._add(tinycss2.serialize(rule.prelude), _declarations(rule.content), order)

    def _spend(self, steps: int) -> None:
        self._allowance.style_checks -= steps
        self._allowance.check()

    def _tokens(self, css: str) -> Any:
        self._spend(3 * len(css))
        return tinycss2.parse_component_value_list(css.lower(), skip_comments=True)

    def _inline(self, css: str) -> Style:
        if css not in self._parsed:
            self._parsed[css] = _declarations(self._tokens(css))
        return self._parsed[css]

    def _add(self, selectors: str, whole: Style, order: int) -> None:
        whole = {name: value for name, value in whole.items() if _MATTERS.match(name)}
        self._spend(10 * (selectors.count(",") + 1))
        # A selector that is only partly understood hides nothing. Its rule may still show text, or paint behind it.
        doubtful = {"background-image": "url()"} if any("background" in name for name in whole) else {}
        doubtful |= {name: value for name, value in whole.items() if _SHOWS.fullmatch(f"{name}:{value}")}
        for written in selectors.split(",") if whole else ():
            selector = re.sub(r"\[[^\[\]]*]|::?[\w-]+(?:\([^()]*\))?", "", written[:300])
            selector = re.split("[+~]", selector)[-1].strip()
            style = whole if selector == written.strip() else {} if _PASSING.search(written) else doubtful
            if style and re.fullmatch(r"[\w.#*>\s-]{1,200}", selector):
                found = re.findall(r"([^\s>]+)\s*(>?)", selector)
                steps = [(set(re.findall(r"[.#]?[\w-]+", step)), bool(child)) for step, child in reversed(found)]
                own = steps[0][0] if steps else set()
                tags = sum(key[0] not in ".#" for keys, _ in steps for key in keys)
                rank = selector.count("#"), selector.count(".") + written.count("[") + written.count(":"), tags, order
                self._rules.setdefault(min(own, default="*"), []).append(_Rule(rank, own, steps[1:], style))

    def style_of(
        self, keys: set[str], path: list[set[str]], ancestors: Counter[str], attributes: dict[str, str]
    ) -> Style:
        """`keys` are the element's tag, `.classes` and `#id`.

        `path` has those of each element around it, from the outside in, and `ancestors` counts them.
        """
        rules = [rule for key in (*keys, "*") for rule in self._rules.get(key, ())]
        if not rules and not attributes:
            return {}
        self._spend(sum(len(rule.style) + len(rule.above) + 3 for rule in rules))
        rules = [r for r in rules if r.own <= keys and all(ancestors[key] for step, _ in r.above for key in step)]
        self._spend(sum(len(rule.above) for rule in rules) * len(path) // 8)
        layers = [rule.style for rule in sorted(rules, key=lambda rule: rule.rank) if rule.fits_under(path)]
        style: Style = {}
        for layer in (_from_attributes(keys, attributes), *layers, self._inline(attributes.get("style", ""))):
            style |= layer
        return style | {name[1:]: value for name, value in style.items() if name.startswith("!")}


def _screen_rules(tokens: Any, depth: int = 0) -> Iterator[Any]:
    for rule in tinycss2.parse_stylesheet(tokens):
        if rule.type == "qualified-rule":
            yield rule
        elif rule.type == "at-rule" and rule.content and depth < 2:
            condition = rule.at_keyword + tinycss2.serialize(rule.prelude)
            if _DESKTOP.fullmatch(" ".join(condition.split())):
                yield from _screen_rules(rule.content, depth + 1)


def _declarations(tokens: Any) -> Style:
    """An `!important` declaration is kept under its name with `!` in front."""
    return {
        "!" * each.important + each.lower_name: " ".join(tinycss2.serialize(each.value)[:300].lower().split())
        for each in tinycss2.parse_declaration_list(tokens)
        if each.type == "declaration"
    }


def _from_attributes(keys: set[str], attributes: dict[str, str]) -> Style:
    style = {"color": "blue"} if "a" in keys and "href" in attributes else {}
    if "hidden" in attributes:
        style["display"] = "none"
    if "font" in keys and "size" in attributes:
        style["font-size"] = "medium"
    if attributes.get("background"):
        style["background-image"] = "url()"
    for tag, attribute, name in (("font", "color", "color"), ("body", "text", "color"), ("", "bgcolor", "background")):
        if attribute in attributes and (not tag or tag in keys):
            style[name] = re.sub(r"^(?=[0-9a-f]{6}$)", "#", attributes[attribute][:50].strip().lower())
    return style


def _is_gone(style: Style) -> bool:
    def at_most(limit: float, *names: str) -> bool:
        return any((n := _length(style[name], 100)) is not None and n <= limit for name in names if name in style)

    overflows = (style.get(name, "") for name in ("overflow", "overflow-x", "overflow-y"))
    clipped = any(each.startswith(("hidden", "clip")) for each in overflows)
    placed = style.get("position") in ("absolute", "fixed", "relative")
    return (
        style.get("display") == "none"
        or at_most(0.05, "opacity")
        or (clipped and at_most(1, "height", "max-height", "width", "max-width"))
        or (placed and at_most(-500, "left", "top", "right"))
        or at_most(-900, "text-indent", "margin-left", "margin-top")
        or bool(re.search(r"scale[xy]?\( ?0(?:\.0+)? ?[,)]", style.get("transform", "")))
        or bool(re.match(r"rect\((?: ?[01](?:px)? ?,?){4}\)", style.get("clip", "")))
        or bool(re.match(r"inset\((?:50|100)%\)|circle\(0(?:px)?\)", style.get("clip-path", "")))
    )


def _font_size(shorthand: str) -> str:
    found = re.search(rf"(?:^| )({_NUMBER}(?:[a-z]+|%)|0)(?:[/ ]|$)", shorthand)
    return found[1] if found else ""


def _length(value: str, inherited: float) -> float | None:
    if value in ("inherit", "unset"):
        return inherited
    if not (found := re.fullmatch(rf"({_NUMBER}) ?([a-z]*|%)", value)):
        return None
    return float(found[1]) * (_PIXELS | {"em": inherited, "%": inherited / 100}).get(found[2], 1)


@lru_cache(maxsize=1024)
def _colour(value: str) -> Colour | None:
    """The colour that the value starts with: "clear" if it is transparent, and None if it is not understood."""
    first = value.partition(" ")[0]
    # tinycss2 raises for a malformed color(), and for colour spaces that it cannot convert.
    with suppress(ValueError, IndexError, NotImplementedError):
        found = parse_color(tinycss2.parse_component_value_list(_OUTLOOK_COLOURS.get(first, value))[0])
        if found and found != "currentcolor":
            return "clear" if found.alpha < 0.1 else tuple(255 * (each or 0) for each in found.to("srgb").coordinates)
    return value if value.isalpha() and value not in ("initial", "revert", "currentcolor", "clear") else None
