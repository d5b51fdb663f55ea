"""Puts a person between a tool's result and the model.

It pauses before the model, not after the tool: a paused node restarts from its top, and the tool would run again.
"""

from collections.abc import Collection
from itertools import takewhile
from typing import Any

from langchain.agents.middleware import AgentMiddleware, AgentState
from langchain_core.messages import AIMessage, ToolMessage
from langgraph.runtime import Runtime
from langgraph.types import interrupt

from agent.core.gates import ending_of
from agent.core.interrupts import ToolDetails


class ResultReview(AgentMiddleware[AgentState[Any], Any]):
    def __init__(self, tools: Collection[str]) -> None:
        self._reviewed = tools

    async def abefore_model(self, state: AgentState[Any], runtime: Runtime[Any]) -> dict[str, Any] | None:
        messages = state["messages"]
        results = [m for m in takewhile(_is_a_result, reversed(messages)) if isinstance(m, ToolMessage)][::-1]
        asking = next((m for m in reversed(messages) if isinstance(m, AIMessage)), AIMessage(""))
        calls = {call["id"]: call for call in asking.tool_calls}
        changed = []
        for result in results:
            call = calls.get(result.tool_call_id)
            if not call or call["name"] not in self._reviewed or ending_of(result):
                continue
            decision = interrupt(
                {
                    "type": "tool_approval",
                    "tool_call_id": f"result-{result.id}",
                    "name": "tool_result",
                    "args": {"result": str(result.text)},
                    "description": "",
                    "kind": "result",
                    "allowed": ["approve", "edit", "reject"],
                    "details": ToolDetails(tool=call["name"], args=call["args"]).stored(),
                }
            )
            if decision["type"] == "edit":
                text = decision["edited_action"]["args"]["result"]
            elif decision["type"] == "reject":
                text = f"The owner withheld this result. Do not ask for it again. {decision.get('message', '')}"
            else:
                continue
            changed.append(result.model_copy(update={"content": text.strip(), "artifact": None}))
        return {"messages": changed} if changed else None


def _is_a_result(message: object) -> bool:
    return isinstance(message, ToolMessage)
