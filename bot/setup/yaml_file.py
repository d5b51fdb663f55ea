"""Reads a YAML file into a pydantic model. A mistake is reported with its key and line, and never with a secret."""

import difflib
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, TypeVar, get_args

import yaml
from pydantic import BaseModel, ValidationError

from agent.mail.charsets import decode
from bot.setup.settings import SetupError

Shape = TypeVar("Shape", bound=BaseModel)
Key = tuple[str | int, ...]
Lines = dict[Key, int]

_VARIABLE = re.compile(r"\$(\$?)\{([A-Za-z_]\w*)(?::-([^}\n]*))?\}")
# Each ${VARIABLE} is swapped for this marker while parsing, so that it cannot change the file's structure.
_STAND_IN = re.compile("\ue000(\\d+)\ue001")
_PLAINLY = {
    "missing": "is missing.",
    "model_type": "should hold keys with values, indented below it.",
    "dict_type": "should hold keys with values, indented below it.",
    "list_type": "should be a list, like [one, two].",
    "string_type": "should be text. Put it in quotes.",
}


class Mistake(ValueError):
    """Raised by a validator that knows which key below its own is at fault."""

    def __init__(self, *key: str | int, problem: str) -> None:
        super().__init__(problem)
        self.key = key


def read_yaml(path: Path, shape: type[Shape], variables: Mapping[str, str]) -> tuple[Shape, Lines]:
    """Returns the validated model and the line number of each key. Raises `SetupError` with all the mistakes."""
    document = _Document(path, variables)
    data = document.parse()
    if not document.faults:
        try:
            return shape.model_validate(data), document.lines
        except ValidationError as error:
            for fault in error.errors():
                cause = fault.get("ctx", {}).get("error")
                key = (*fault["loc"], *(cause.key if isinstance(cause, Mistake) else ()))
                document.fault(tuple(part for part in key if part != "[key]"), _in_words(fault, shape))
    raise SetupError("\n".join(message for _, message in sorted(set(document.faults))))


def located(file: str, lines: Lines, key: Key, problem: str) -> tuple[int, str]:
    """Returns the key's line number (or its nearest parent's), and the error message that names that line."""
    line = next((lines[key[:length]] for length in range(len(key), -1, -1) if key[:length] in lines), 0)
    name = "".join(f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in key).lstrip(".")
    return line, f"{file}{f', line {line}' if line else ''}: {name or 'The file'} {problem}"


class _Document:
    def __init__(self, path: Path, variables: Mapping[str, str]) -> None:
        self.faults: list[tuple[int, str]] = []
        self._path = path
        self._variables = variables
        self._used: list[re.Match[str]] = []
        self.lines: Lines = {(): 1}

    def parse(self) -> Any:
        text = _VARIABLE.sub(self._set_aside, _text_of(self._path))
        try:
            self._loader = yaml.SafeLoader(text)
            root = self._loader.get_single_node()
            return (self._value(root, ()) if root else None) or {}
        except yaml.MarkedYAMLError as error:
            # An unclosed quote or bracket is noticed far below the line that opened it.
            unclosed = re.search("quoted|flow|simple key", error.context or "")
            mark = error.context_mark if unclosed else error.problem_mark
            line, problem = mark.line + 1 if mark else 1, _syntax(error)
        except yaml.reader.ReaderError as error:
            line, problem = text.count("\n", 0, error.position) + 1, "There is a control character. Delete it."
        except RecursionError:
            line, problem = 1, "An anchor refers to itself."
        raise SetupError(f"{self._path.name}, line {line}: {problem}")

    def fault(self, key: Key, problem: str) -> None:
        self.faults.append(located(self._path.name, self.lines, key, problem))

    def _set_aside(self, variable: re.Match[str]) -> str:
        self._used.append(variable)
        return f"\ue000{len(self._used) - 1}\ue001"

    def _value(self, node: yaml.Node, key: Key) -> Any:
        if isinstance(node, yaml.MappingNode):
            return dict(self._entries(node, key))
        if isinstance(node, yaml.SequenceNode):
            self.lines |= {(*key, place): each.start_mark.line + 1 for place, each in enumerate(node.value)}
            return [self._value(each, (*key, place)) for place, each in enumerate(node.value)]
        assert isinstance(node, yaml.ScalarNode)
        text = _STAND_IN.sub(lambda found: self._variable(self._used[int(found[1])], key), node.value)
        tag = node.tag
        if text != node.value and not node.style:
            tag = self._loader.resolve(yaml.ScalarNode, text, (True, False))  # type: ignore[no-untyped-call]
        # YAML 1.1 reads the country NO as false, 010 as 8 and 9:30 as 570. Here they stay as they were typed.
        if tag.endswith(":null") or re.fullmatch(r"(?i)true|false|-?(0|[1-9]\d*)(\.\d+)?", text):
            return self._loader.construct_object(yaml.ScalarNode(tag, text, node.start_mark))
        return text

    def _entries(self, node: yaml.MappingNode, key: Key) -> Iterator[tuple[str, Any]]:
        seen = set()
        for name, _ in node.value:
            if not isinstance(name, yaml.ScalarNode):
                raise yaml.MarkedYAMLError(problem="a key must be plain text", problem_mark=name.start_mark)
            if name.value in seen:
                self.lines[(*key, name.value)] = name.start_mark.line + 1
                self.fault((*key, name.value), "is there twice. Keep one.")
            seen.add(name.value)
        self._loader.flatten_mapping(node)
        for name, value in node.value:
            self.lines[(*key, name.value)] = name.start_mark.line + 1
            if (parsed := self._value(value, (*key, name.value))) is not None:
                yield name.value, parsed
            elif ":" in name.value:
                # The message leaves out what follows the colon, which may be a secret.
                meant = (*key, name.value.partition(":")[0])
                self.lines[meant] = name.start_mark.line + 1
                self.fault(meant, "needs a space after its colon.")
            elif "rules" in key:
                # Elsewhere an empty key takes its default. A rule that lost a condition would match more.
                self.fault((*key, name.value), "has no value.")

    def _variable(self, variable: re.Match[str], key: Key) -> str:
        escaped, name, default = variable.groups()
        if escaped:
            return variable[0][1:]
        value = self._variables.get(name, "").strip() or default
        if value is None:
            self.fault(key, f"needs {name}, which is not set. Set it in the environment or in .env.")
        return value or ""


def _text_of(path: Path) -> str:
    try:
        raw = path.read_bytes()
    except OSError as error:
        raise SetupError(f"Cannot read {path}: {error.strerror}.") from None
    # Text copied from a web page is indented with no-break spaces.
    return re.sub(r"\r\n?", "\n", decode(raw)).replace("\u00a0", " ")


def _syntax(error: yaml.MarkedYAMLError) -> str:
    problem = error.problem or ""
    if "'\\t'" in problem:
        return "There is a tab. Indent with spaces."
    if "escape" in problem:
        return "A backslash has a meaning inside double quotes. Use single quotes, or / in a path."
    return f"This is not valid YAML ({problem}). Check the indentation, quotes and brackets."


def _in_words(fault: Any, shape: type[BaseModel]) -> str:
    if fault["type"] == "extra_forbidden":
        known = _keys_at(shape, fault["loc"][:-1])
        nearest = difflib.get_close_matches(str(fault["loc"][-1]), known, n=1)
        advice = f"Did you mean {nearest[0]}?" if nearest else f"Use one of: {', '.join(known)}." if known else ""
        return f"is not a key that I know. {advice}".strip()
    if isinstance(cause := fault.get("ctx", {}).get("error"), Mistake):
        return str(cause)
    message = fault["msg"].removeprefix("Value error, ").rstrip(".")
    plain = re.sub(r"^(Input|String|List) should", "should", message)
    return _PLAINLY.get(fault["type"], f"{plain}." if plain != message else f"is wrong: {message}.")


def _keys_at(shape: Any, key: Key) -> list[str]:
    if isinstance(shape, type) and issubclass(shape, BaseModel):
        fields = {field.alias or name: field for name, field in shape.model_fields.items()}
        if not key:
            return list(fields)
        return _keys_at(fields[str(key[0])].annotation, key[1:]) if key[0] in fields else []
    inner = key[1:] if getattr(shape, "__origin__", None) in (dict, list) else key
    return [name for each in get_args(shape) for name in _keys_at(each, inner)]
