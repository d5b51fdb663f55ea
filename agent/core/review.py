"""The middleware that pauses at a gate, and tells the model what came of the person's decision.

It carries nothing out: the ledger has done that, from the stored version, before the graph is resumed.
"""

import json
from collections.abc import Awaitable, Callable, Sequence
from typing import Any, cast

from langchain.agents.middleware import AgentMiddleware, ToolCallRequest, hook_config
from langchain_core.messages import AIMessage, ToolMessage
from langgraph.runtime import Runtime
from langgraph.types import Command, interrupt

from agent.core.context import Context
from agent.core.fence import fence
from agent.core.gates import Ending, Gate, Proposal, ending_of
from agent.core.run import Facts, RunState
from store.actions import Action


class Review(AgentMiddleware[RunState, Context]):
    state_schema = RunState

    def __init__(self, gates: Sequence[Gate]) -> None:
        self._gates = {gate.name: gate for gate in gates}
        self.tools = [gate.as_tool() for gate in gates]

    @hook_config(can_jump_to=["tools"])
    async def abefore_model(self, state: RunState, runtime: Runtime[Context]) -> dict[str, Any] | None:
        """After a failed send, offer the same text again. The model has no part in that."""
        last = state["messages"][-1]
        if not isinstance(last, ToolMessage) or ending_of(last) != "failed":
            return None
        action = Action(**last.artifact["action"])
        again = self._gates[action.name].call(Proposal(action.args, action.details), Facts.of(state))
        return again | {"jump_to": "tools"}

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[ToolMessage | Command[Any]]]
    ) -> ToolMessage | Command[Any]:
        call = request.tool_call
        if not (gate := self._gates.get(call["name"])):
            return await handler(request)
        call_id, proposing = str(call["id"]), request.state["messages"][-1]
        decision = interrupt(
            {
                "type": "tool_approval",
                "tool_call_id": call_id,
                "name": gate.name,
                "args": call["args"],
                "description": proposing.text[:600],
                "kind": gate.kind,
                "allowed": list(gate.allowed),
                "details": Facts.of(request.state).proposed[call_id].stored(),
            }
        )

        def result(ending: Ending, text: str, **more: Any) -> ToolMessage:
            return ToolMessage(text, tool_call_id=call_id, name=gate.name, artifact={"ending": ending, **more})

        words = decision.get("message", "")
        if decision["type"] == "respond":
            said = result("responded", f"Nothing was sent. The owner says:\n{words}", words=words)
            return _as_edited(proposing, decision["edited_action"], said) if "edited_action" in decision else said
        if decision["type"] == "reject":
            return result("rejected", f"The owner declined this. Do not propose it again. {words}".strip())
        if decision["type"] == "approve" and not gate.outgoing:
            return result("retried", "Try again.")
        performed = await cast(Context, request.runtime.context).outcome(call_id)
        if not performed.action:
            return result("withdrawn", "This was withdrawn, and nothing was sent.")
        if performed.outcome == "failed":
            return result("failed", "This did not go through.", action=performed.action.model_dump())
        edited = f" They changed it to: {json.dumps(performed.action.args, ensure_ascii=False)}"
        changed = performed.action.args != call["args"]
        return result("done", f"The owner approved, and it is done.{edited if changed else ''}")


def _as_edited(proposing: AIMessage, edited: dict[str, Any], said: ToolMessage) -> Command[Any]:
    """Puts a person's version in place of the model's own call, so that whatever comes next starts from it."""
    [call] = proposing.tool_calls
    before = {word for value in call["args"].values() for word in str(value).split()}
    typed = [word for value in edited["args"].values() for word in str(value).split() if word not in before]
    lines = "\n".join(f"{name}: {value}" for name, value in edited["args"].items())
    edit = f"A person edited it. Keep their changes:\n{fence(lines)}\n"
    artifact = said.artifact | {"edit": edit, "typed": " ".join(typed)}
    said = said.model_copy(update={"name": edited["name"], "content": edit + said.text, "artifact": artifact})
    return Command(update={"messages": [proposing.model_copy(update={"tool_calls": [call | edited]}), said]})
