from datetime import date
from decimal import Decimal

import pytest
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from langgraph.types import Interrupt

from agent.core.interrupts import NO_ANSWER, Approve, Edit, Reject, Respond, ToolDetails
from agent.external.remote import _ask_id
from agent.external.shapes import read_interrupt
from agent.external.transcript import final_answer
from bot.slack.markdown import rich_markdown


def read(value, schema=None):
    return read_interrupt(Interrupt(value, "id", response_schema=schema))


def batched(*allowed):
    return read(
        {
            "action_requests": [{"name": f"t{n}", "args": {"n": n}} for n in range(len(allowed))],
            "review_configs": [
                {"action_name": f"t{n}", "allowed_decisions": kinds, "args_schema": {"title": f"t{n}"}}
                for n, kinds in reversed(list(enumerate(allowed)))
            ],
        }
    )


def inbox(*flags):
    return read([{"action_request": {"action": "t", "args": {"n": 1}}, "config": {f"allow_{f}": True for f in flags}}])


def test_a_batch_is_answered_at_once_and_in_order():
    request = batched(["approve"], ["reject", "edit"], ["respond"])
    assert [action.allowed for action in request.actions] == [["approve"], ["edit", "reject"], ["respond"]]
    assert ToolDetails.of(request.actions[1]).json_schema == {"title": "t1"}
    edit = Edit(request.actions[1].model_copy(update={"args": {"n": 5}}))
    assert request.answer([Approve(), edit, Respond("hi")]) == {
        "decisions": [
            {"type": "approve"},
            {"type": "edit", "edited_action": {"name": "t1", "args": {"n": 5}}},
            {"type": "respond", "message": "hi"},
        ]
    }


def test_agent_inbox_answers():
    request = inbox("accept", "ignore", "respond")
    assert request.actions[0].allowed == ["approve", "reject", "respond"]
    assert request.answer([Approve()]) == [{"type": "accept", "args": {"action": "t", "args": {"n": 1}}}]
    assert request.answer([Respond("shorter")]) == [{"type": "response", "args": "shorter"}]
    assert request.answer([Reject()]) == [{"type": "ignore", "args": None}]
    assert request.answer([Reject("too much")]) == [{"type": "response", "args": "Rejected: too much"}]
    assert inbox("ignore").answer([Reject("too much")]) == [{"type": "ignore", "args": None}]


def test_a_refusal_is_never_worded_in_a_way_that_was_not_allowed():
    assert batched(["approve", "respond"]).answer([Reject()])["decisions"][0]["type"] == "respond"
    assert inbox("accept", "respond").answer([Reject()])[0]["type"] == "response"
    assert batched(["reject"], ["approve", "edit"]).answer([Reject(), Reject()]) is NO_ANSWER
    assert inbox("accept").answer([Reject()]) is NO_ANSWER
    assert read("Shall I?").answer([Reject()]) is NO_ANSWER


@pytest.mark.parametrize(
    ("value", "description", "args"),
    [
        ("Shall I?", "Shall I?", {}),
        (None, "", {}),
        ([1, float("nan")], "", {"value": [1, "NaN"]}),
        ({"question": "Pay?", "amount": 5}, "Pay?", {"amount": 5}),
        ({"type": "tool_approval", "tool": "x"}, "", {"type": "tool_approval", "tool": "x"}),
        ({"action_requests": ["x"]}, "", {"action_requests": ["x"]}),
        ([{"action_request": 1}], "", {"value": [{"action_request": 1}]}),
    ],
)
def test_any_other_value_is_a_question(value, description, args):
    (action,) = read(value).actions
    assert (action.kind, action.description, action.args) == ("ask", description, args)


def test_an_edit_keeps_the_graphs_own_types_at_any_depth():
    args = {"lines": [{"price": Decimal("1.50"), "due": date(2027, 1, 31)}], "by_id": {7: 1}, "raw": "\0\\u0000"}
    request = read({"action_request": {"action": "t", "args": args}, "config": {"allow_edit": True}})
    (action,) = request.actions
    assert action.args["raw"] == "␀\\u0000"
    lines = [{"price": "2", "due": "2027-01-31"}, {"price": "3", "due": "2027-02-01"}]
    edit = Edit(action.model_copy(update={"args": action.args | {"lines": lines, "by_id": {"7": True}}}))
    typed = [{"price": Decimal(2), "due": date(2027, 1, 31)}, {"price": Decimal(3), "due": date(2027, 2, 1)}]
    assert repr(request.answer([edit])[0]["args"]["args"]) == repr(args | {"lines": typed, "by_id": {7: True}})


def test_a_server_that_uses_an_id_again_is_asking_anew():
    first, other = (_ask_id(id, {"run_id": "1"}) for id in "ab")
    run = {"run_id": "2", "metadata": {"countersign_pending": [first, other], "countersign_answered": [first]}}
    assert _ask_id("a", run) != first and _ask_id("b", run) == other
    assert _ask_id("a", run | {"status": "error"}) == first
    assert _ask_id("b", {"run_id": "somebody else's"}) != other


@pytest.mark.parametrize(
    ("values", "key", "answer"),
    [
        ({"messages": [AIMessage("Old."), HumanMessage("And?")]}, "messages", ""),
        ({"messages": [ToolMessage("42", tool_call_id="a")]}, "messages", "42"),
        ({"messages": [ToolMessage("No.", tool_call_id="a", status="error")]}, "messages", ""),
        ({"messages": [ToolMessage("x", tool_call_id="a")], "structured_response": {"n": 1}}, "messages", '{"n": 1}'),
        ({"chat": [HumanMessage("Hi"), AIMessage("Hello")]}, "chat", "Hello"),
        ({"chat": [{"role": "assistant", "content": "Hello"}]}, "chat", "Hello"),
        ({"reply": AIMessage("Hello")}, "reply", "Hello"),
        ({"names": ["a", "b"]}, "names", '["a", "b"]'),
        ({"": 5}, "messages", "5"),
    ],
)
def test_the_final_answer(values, key, answer):
    assert final_answer(values, key) == answer


def test_code_in_an_answer_stays_as_it_was_written():
    code = "# add\n- f(**a, **b)\n  x[0](y)"
    (block,) = rich_markdown(f"Run:\n```python\n{code}\n```\n<!channel>")
    assert [part["elements"] for part in block["elements"]] == [
        [{"type": "text", "text": text}] for text in ("Run:", code, "<!channel>")
    ]
    assert len(rich_markdown("```\nx\n```\ny\n" * 500)) == 1
