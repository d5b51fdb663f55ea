"""Turns what an MCP server says into text of bounded length that Postgres can store."""

import json
import re
from typing import Any

from mcp.types import CallToolResult, ContentBlock, EmbeddedResource, TextContent, TextResourceContents, Tool

from agent.lookups.servers import RemoteTool

_LONGEST_RESULT = 20_000
# Some model APIs refuse a description of more than 1,024 characters.
_LONGEST_DESCRIPTION = 1000
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


def remote_tool(server: str, tool: Tool) -> RemoteTool:
    description = _UNSTORABLE.sub("", tool.description or "").strip()[:_LONGEST_DESCRIPTION]
    # Model APIs refuse an object with no `properties`, which is how some servers describe a tool without arguments.
    return RemoteTool(server, tool.name, description, {"type": "object", "properties": {}, **tool.input_schema})


def result_text(result: CallToolResult) -> str:
    text = "\n".join(map(_block_text, result.content)).strip()
    # A server that gives both repeats the same data in each.
    if not text and result.structured_content is not None:
        text = json.dumps(result.structured_content, ensure_ascii=False)
    return as_error(text) if result.is_error else _cut(text) or "The result is empty."


def as_error(text: str) -> str:
    return _cut(f"The look-up gave an error: {text or 'it named no reason.'}")


def sendable(arguments: dict[str, Any]) -> dict[str, Any]:
    """A lone surrogate, which a model can write, cannot be encoded and would end the connection."""
    return dict(json.loads(_UNSTORABLE.sub("", json.dumps(arguments, ensure_ascii=False))))


def _block_text(block: ContentBlock) -> str:
    if isinstance(block, TextContent):
        return block.text
    if isinstance(block, EmbeddedResource) and isinstance(block.resource, TextResourceContents):
        return block.resource.text
    return f"[Left out: {block.type.replace('_', ' ')}]"


def _cut(text: str) -> str:
    ending = "\n[The rest was cut off.]" if len(text) > _LONGEST_RESULT else ""
    return _UNSTORABLE.sub("", text[:_LONGEST_RESULT]) + ending
