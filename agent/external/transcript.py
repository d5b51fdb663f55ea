"""Reads a run's state for display: its messages, the tools that it called, and its answer."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, ToolMessage, convert_to_messages

from agent.external.shapes import plain_data
from agent.model.masking import mask

_LINES = 40
_LINE_LENGTH = 2000
_EDIT_NOTE = re.compile(r".{0,600}? Executed instead: \S+ with arguments (\{.*\})\.(?:\n\nTool response:\n?|$)")


@dataclass(frozen=True)
class Step:
    tool: str
    args: dict[str, Any]
    result: str | None
    failed: bool


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(plain_data(value), ensure_ascii=False)


def transcript(values: dict[str, Any]) -> list[tuple[str, str]]:
    """The latest messages as (speaker, text) pairs. For a graph with no messages, the entries of its state."""
    lines = []
    for message in _messages(values):
        if message.text.strip():
            who = {"human": "Request", "ai": "Agent", "tool": f"Result of {message.name or 'a tool'}"}
            lines.append((who.get(message.type, "Instructions"), str(message.text)))
        if isinstance(message, AIMessage):
            lines += [(f"Call to {call['name']}", as_text(call["args"])) for call in message.tool_calls]
    lines = lines or [(str(key) or "State", as_text(value)) for key, value in values.items()]
    left_out = [("Earlier", f"{len(lines) - _LINES} more are not shown.")] if len(lines) > _LINES else []
    shown = left_out + lines[-_LINES:]
    return [(who, mask(text)[:_LINE_LENGTH] + "…" * (len(text) > _LINE_LENGTH)) for who, text in shown]


def steps(values: dict[str, Any]) -> list[Step]:
    """The tools called since the last request."""
    turn, found = _turn(_messages(values)), []
    for place, message in enumerate(turn):
        for call in message.tool_calls if isinstance(message, AIMessage) else ():
            # Take the nearest result after the call, because some model servers reuse call ids.
            answers = (m for m in turn[place:] if isinstance(m, ToolMessage) and m.tool_call_id == call["id"])
            result = next(answers, None)
            args, text = _as_run(call["args"], result) if result else (call["args"], None)
            found.append(Step(call["name"], args, text, bool(result and result.status == "error")))
    return found


def _as_run(args: dict[str, Any], result: ToolMessage) -> tuple[dict[str, Any], str]:
    """The arguments that a tool really ran with, and its result. LangChain notes edited arguments in the result."""
    if edited := _EDIT_NOTE.match(text := str(result.text)):
        with suppress(ValueError):
            return json.loads(edited[1]), text[edited.end() :]
    return args, text


def final_answer(values: dict[str, Any], key: str) -> str:
    value = values.get("", values.get(key))
    if isinstance(value, BaseMessage):
        return value.text.strip()
    # LangChain would convert a list of plain strings to messages, so look for a real message first.
    is_a_chat = isinstance(value, list) and any(isinstance(each, BaseMessage) or _has_a_role(each) for each in value)
    if not is_a_chat and (key != "messages" or "" in values):
        return "" if value is None else as_text(value).strip()
    last = next(reversed(_turn(_messages({"messages": value}))), None)
    if isinstance(last, ToolMessage) and last.status != "error":
        # A run ends on a tool result when the agent has a response format, or a tool that returns directly.
        return as_text(values.get("structured_response") or _as_run({}, last)[1]).strip()
    return last.text.strip() if isinstance(last, AIMessage) else ""


def _has_a_role(value: Any) -> bool:
    return isinstance(value, dict) and "content" in value and ("role" in value or value.get("type") in ("ai", "human"))


def _messages(values: dict[str, Any]) -> list[BaseMessage]:
    try:
        return convert_to_messages(found) if isinstance(found := values.get("messages"), list) else []
    except (ValueError, TypeError, KeyError, NotImplementedError):
        return []


def _turn(messages: list[BaseMessage]) -> list[BaseMessage]:
    start = max((place for place, each in enumerate(messages) if isinstance(each, HumanMessage)), default=-1)
    return messages[start + 1 :]
