"""One input for each kind of value: how it is shown in a form, and how what was typed becomes that kind again."""

import json
import math
import re
from dataclasses import dataclass, field
from datetime import date, datetime
from decimal import Decimal
from typing import Any, ClassVar

from agent.core.json_schema import Schema, resolved
from agent.external.shapes import plain_data
from agent.external.transcript import as_text
from agent.mail.addresses import is_address, parse_addresses
from bot.slack import forms
from bot.slack.blocks import Block, given, option
from bot.slack.payloads import Submission
from bot.slack.text import one_line, width

_ONE_BOX = 2000
_MOST_OPTIONS = 100
_TYPES = {bool: "boolean", int: "number", float: "number", str: "string", list: "array", dict: "object"}


@dataclass
class Input:
    """Plain text. `parse` raises ValueError with words for the person."""

    empty: ClassVar[Any] = None
    """What it means when left empty, if that is a value of its kind."""
    advice: ClassVar[str] = ""

    nullable: bool = False
    description: str = ""

    def show(self, value: Any) -> Any:
        return as_text(value)

    def parse(self, typed: Any) -> Any:
        return typed

    def changed(self, typed: Any, before: Any) -> Any:
        return self.parse(typed)

    def element(self, shown: Any) -> Block:
        return forms.text_box(shown.strip(), multiline="\n" in shown or len(shown) > 80)

    def blocks(self, id: str, label: str, value: Any, joins: dict[str, list[str]]) -> list[Block]:
        shown = "" if value is None else self.show(value)
        if isinstance(shown, str) and width(shown) > _ONE_BOX:
            return forms.long_field(id, label, shown, joins, multiline=True)
        return [forms.field(id, label, self.element(shown), hint=f"{self.description} {self.advice}".strip())]

    def typed(self, form: Submission, id: str) -> Any:
        return forms.read_long(form, id).strip()

    def is_untouched(self, typed: Any, value: Any) -> bool:
        return not typed if value is None else bool(typed == self.show(value).strip())


class TextInput(Input):
    empty = ""

    def changed(self, typed: str, before: str | None) -> str:
        """Slack trims a box, and code must keep its first line's indent and its last line's end."""
        lead, text, tail = (before or "").partition((before or "").strip() or "\0")
        return f"{lead}{typed}{tail}" if text else typed


@dataclass
class NumberInput(Input):
    whole: bool = False
    was_float: bool = False

    def show(self, value: Any) -> str:
        return f"{Decimal(repr(value)):f}"

    def element(self, shown: str) -> Block:
        return {"type": "number_input", "is_decimal_allowed": not self.whole, **given(initial_value=shown)}

    def parse(self, typed: str) -> int | float:
        if re.fullmatch(r"[+-]?\d{1,300}", typed):
            return float(typed) if self.was_float else int(typed)
        if not self.whole and re.fullmatch(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?", typed) and _finite(typed):
            return float(typed)
        raise ValueError("Write a whole number, like 12." if self.whole else "Write a number, like 12.5.")


class DateInput(Input):
    def element(self, shown: str) -> Block:
        return {"type": "datepicker", **given(initial_date=shown)}


class MomentInput(Input):
    """Text, because Slack's picker would lose the zone."""

    advice = "Like 2027-01-31T09:00:00+01:00."

    def parse(self, typed: str) -> str:
        try:
            return datetime.fromisoformat(typed).isoformat()
        except ValueError:
            raise ValueError("Write a date and time, like 2027-01-31T09:00:00+01:00.") from None


class AddressInput(Input):
    def element(self, shown: str) -> Block:
        return {"type": "email_text_input", **given(initial_value=shown)}

    def parse(self, typed: str) -> str:
        if not is_address(typed):
            raise ValueError("Write one mail address, like name@example.com.")
        return typed


class AddressesInput(Input):
    empty: ClassVar[Any] = []
    advice = "Separate addresses with commas."

    def show(self, value: list[str]) -> str:
        return ", ".join(value)

    def parse(self, typed: str) -> list[str]:
        return parse_addresses(typed)


@dataclass
class LinesInput(Input):
    empty: ClassVar[Any] = []
    advice = "One on each line."

    each: Input = field(default_factory=Input)

    def show(self, value: list[Any]) -> str:
        return "\n".join(map(self.each.show, value))

    def element(self, shown: str) -> Block:
        return forms.text_box(shown, multiline=True)

    def parse(self, typed: str) -> list[Any]:
        return [self.each.parse(line.strip()) for line in typed.split("\n") if line.strip()]


@dataclass
class ChoiceInput(Input):
    choices: list[Any] = field(default_factory=list)

    def show(self, value: Any) -> Any:
        return str(self.choices.index(value)) if value in self.choices else ""

    def element(self, shown: Any) -> Block:
        options = self._options()
        return {"type": "static_select", "options": options, **given(initial_option=shown and options[int(shown)])}

    def parse(self, typed: Any) -> Any:
        return self.choices[int(typed)]

    def _options(self) -> list[Block]:
        words = map(in_words, self.choices)
        return [option(one_line(each, 75) or "(empty)", str(place)) for place, each in enumerate(words)]


class ChoicesInput(ChoiceInput):
    empty: ClassVar[Any] = []

    def show(self, value: Any) -> list[str]:
        return [str(self.choices.index(each)) for each in value if each in self.choices]

    def element(self, shown: Any) -> Block:
        options = self._options()
        chosen = [options[int(place)] for place in dict.fromkeys(shown)]
        return {"type": "multi_static_select", "options": options, **given(initial_options=chosen)}

    def typed(self, form: Submission, id: str) -> Any:
        return form.values.get(id) or []

    def is_untouched(self, typed: Any, value: Any) -> bool:
        return set(typed) == set(self.show(value or []))

    def parse(self, typed: Any) -> Any:
        return [self.choices[int(place)] for place in typed]


class JsonInput(Input):
    advice = "As JSON."

    def show(self, value: Any) -> str:
        return json.dumps(value, indent=2, ensure_ascii=False)

    def element(self, shown: str) -> Block:
        return forms.text_box(shown, multiline=True)

    def parse(self, typed: str) -> Any:
        try:
            return plain_data(json.loads(typed, parse_constant=_number, parse_float=_number))
        except json.JSONDecodeError as error:
            quotes = ' Use straight quotes (").' if "“" in typed or "'" in typed else ""
            raise ValueError(f"This is not JSON: {error.msg}, at line {error.lineno}.{quotes}") from None


def in_words(value: Any) -> str:
    return ("Yes" if value else "No") if isinstance(value, bool) else as_text(value)


def input_for(described: Any, root: Schema, value: Any) -> Input:
    schema = resolved(described, root)
    kinds = schema["type"] if isinstance(schema.get("type"), list) else []
    branches = [resolved(each, root) for each in schema.get("anyOf") or schema.get("oneOf") or []]
    branches = branches or [{**schema, "type": kind} for kind in kinds] or [schema]
    others = [each for each in branches if each.get("type") != "null"]
    if len(others) > 1 and all("const" in each for each in others):
        others = [{"enum": [each["const"] for each in others]}]
    others = others if len(others) == 1 else [each for each in others if each.get("type") == _TYPES.get(type(value))]
    chosen = _simple(others[0], root, value) if len(others) == 1 else JsonInput()
    chosen.nullable = any(each.get("type") == "null" for each in branches) or (value is None and not schema)
    chosen.description = one_line(str(schema.get("description", "")), 500)
    return chosen


def _simple(schema: Schema, root: Schema, value: Any) -> Input:
    if choices := _choices(schema):
        return ChoiceInput(choices=choices)
    actual = _TYPES.get(type(value))
    kind = schema.get("type", actual)
    if value is not None and actual != ("number" if kind == "integer" else kind):
        return JsonInput()
    match kind:
        case "boolean":
            return ChoiceInput(choices=[True, False])
        case "integer" | "number":
            whole = kind == "integer"
            return NumberInput(whole=whole, was_float=isinstance(value, float) and not whole)
        case "string":
            return _text(schema.get("format") if "type" in schema else _format_of(value), value)
        case "array" if "prefixItems" not in schema:
            return _list(resolved(schema.get("items", {}), root), root, value or [])
    return JsonInput()


def _text(format: str | None, value: str | None) -> Input:
    fitting: dict[str | None, type[Input]] = {"date": DateInput, "date-time": MomentInput, "email": AddressInput}
    return fitting.get(format if not value or _format_of(value) == format else None, TextInput)()


def _list(items: Schema, root: Schema, values: list[Any]) -> Input:
    if choices := _choices(items):
        return ChoicesInput(choices=choices)
    inputs = [_simple(items, root, value) for value in values or [None]]
    if all(isinstance(each, AddressInput) for each in inputs):
        return AddressesInput()
    if all(isinstance(each, NumberInput) for each in inputs) and None not in values:
        return LinesInput(each=inputs[0])
    is_text = items.get("type") == "string" if not values else True
    if is_text and all(isinstance(value, str) and re.fullmatch(r"\S(.*\S)?", value) for value in values):
        return LinesInput()
    return JsonInput()


def _choices(schema: Schema) -> list[Any]:
    choices = [schema["const"]] if "const" in schema else schema.get("enum", [])
    return [each for each in choices if each is not None] if len(choices) <= _MOST_OPTIONS else []


def _format_of(text: str) -> str | None:
    try:
        if re.fullmatch(r"\d{4}-\d\d-\d\d", text) and date.fromisoformat(text):
            return "date"
        if re.match(r"\d{4}-\d\d-\d\dT", text) and datetime.fromisoformat(text):
            return "date-time"
    except ValueError:
        return None
    return "email" if is_address(text) else None


def _finite(text: str) -> bool:
    return math.isfinite(float(text))


def _number(text: str) -> float:
    if not _finite(text):
        raise ValueError(f"JSON has no {text}. Write a number.")
    return float(text)
