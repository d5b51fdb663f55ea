"""What forms and interrupts need from JSON Schema."""

import json
from contextlib import suppress
from typing import Any

from jsonschema import Draft202012Validator, SchemaError
from jsonschema.validators import validator_for
from referencing import Registry
from referencing.exceptions import Unresolvable

Schema = dict[str, Any]

_DEEPEST = 10


def same_json(left: Any, right: Any) -> bool:
    """Unlike `==`, it tells true from 1."""
    return json.dumps(left, sort_keys=True) == json.dumps(right, sort_keys=True)


def resolved(schema: Any, root: Schema) -> Schema:
    """The schema with its own `$ref`, or a lone `allOf`, followed. A reference to outside `root` allows anything."""
    for _ in range(_DEEPEST):
        if not isinstance(schema, dict):
            break
        rest = {key: value for key, value in schema.items() if key not in ("$ref", "allOf")}
        target: Any = root
        if "$ref" in schema:
            for step in str(schema["$ref"]).removeprefix("#/").split("/"):
                target = target.get(step) if isinstance(target, dict) else None
        elif len(schema.get("allOf", ())) == 1:
            target = schema["allOf"][0]
        else:
            return schema
        schema = (target if isinstance(target, dict) else {}) | rest
    return {}


def faults(value: Any, schema: Schema) -> dict[str, str]:
    """What is wrong, by top-level key; "" stands for the whole. A broken schema finds nothing: the graph decides."""
    found: dict[str, str] = {}
    kind = validator_for(schema, default=Draft202012Validator)
    with suppress(SchemaError, Unresolvable, RecursionError):
        kind.check_schema(schema)
        # An empty registry, or a `$ref` to a URL would be fetched.
        for error in kind(schema, registry=Registry(), format_checker=kind.FORMAT_CHECKER).iter_errors(value):
            cause = next((each for each in error.context or () if each.validator != "type"), error)
            key, *inside = [*map(str, cause.absolute_path)] or [""]
            message = cause.message if len(cause.message) < 200 else f"…{cause.message[-200:]}"
            found.setdefault(key, f"{'.'.join(inside)}: {message}." if inside else f"{message}.")
    return found
