"""A form made from a JSON Schema, or from the values' own types, and the reading of it back into those types."""

from dataclasses import dataclass
from typing import Any

from agent.core.json_schema import Schema, faults
from bot.approvals.schema_inputs import Input, JsonInput, input_for
from bot.slack.blocks import Block
from bot.slack.card import FieldErrors
from bot.slack.payloads import Submission
from bot.slack.text import one_line

_MOST_FIELDS = 40


@dataclass(frozen=True)
class _Field:
    id: str
    name: str
    input: Input
    required: bool


def form_blocks(values: dict[str, Any], schema: Schema) -> tuple[list[Block], dict[str, Any]]:
    """The inputs, and the metadata that the form must carry."""
    joins: dict[str, list[str]] = {}
    blocks = []
    for each in _fields(values, schema):
        value = values.get(each.name) if each.name else values
        may_be_empty = not each.required or each.input.nullable or each.input.empty is not None
        label = one_line(each.name.replace("_", " "), 200) or "Arguments"
        made = each.input.blocks(each.id, label[:1].upper() + label[1:], value, joins)
        blocks += [{**made[0], "optional": may_be_empty}, *made[1:]]
    return blocks, {"joins": joins}


def read_form(values: dict[str, Any], schema: Schema, form: Submission) -> dict[str, Any]:
    """A field that was left alone keeps its exact value. Raises `FieldErrors`."""
    fields, edited, errors = _fields(values, schema), dict(values), {}
    for each in fields:
        typed = each.input.typed(form, each.id)
        before = values.get(each.name) if each.name else values
        if each.input.is_untouched(typed, before) and (each.name in values or not each.required):
            continue
        try:
            if not each.name:
                edited = _whole(each.input.parse(typed))
            elif typed:
                edited[each.name] = each.input.changed(typed, before)
            elif each.input.nullable or each.required or each.input.empty is not None:
                edited[each.name] = None if each.input.nullable else each.input.empty
            else:
                del edited[each.name]
        except ValueError as error:
            errors[each.id] = str(error)
    ids = {each.name: each.id for each in fields}
    for name, fault in faults(edited, schema).items():
        if name in ids or not errors:
            errors.setdefault(ids.get(name, ""), fault)
    if errors:
        raise FieldErrors(errors)
    return edited


def _fields(values: dict[str, Any], schema: Schema) -> list[_Field]:
    described = schema.get("properties") or {}
    names = list(values | described)
    if not names or len(names) > _MOST_FIELDS or not all(name.strip("_ \n\t") for name in names):
        return [_Field("args", "", JsonInput(), required=True)]
    return [
        _Field(
            f"arg{place}",
            name,
            input_for(described.get(name, {}), schema, values.get(name)),
            required=name in schema.get("required", ()) if name in described else True,
        )
        for place, name in enumerate(names)
    ]


def _whole(value: Any) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise ValueError('Write a JSON object, like {"name": "value"}.')
    return value
