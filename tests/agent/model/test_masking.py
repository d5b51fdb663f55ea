import json

import pytest
from langchain_core.messages import AIMessage
from langgraph.types import Interrupt, Send

from agent.model.masking import mask, masked

# Put together here, so that no scanner takes this file for a leak.
KEY = "sk-" + "proj-Ab1" * 4
PEM = "-----BEGIN RSA " + "PRIVATE KEY-----\nMIIEow\nAAAA==\n-----END RSA PRIVATE KEY-----"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Card 4111 1111 1111 1111 12/27.", "Card [card ending 1111] 12/27."),
        ("card:5555-5555-5555-4444.", "card:[card ending 4444]."),
        ("Card-4111111111111111", "Card-[card ending 1111]"),
        ("card=4111111111111111&x", "card=[card ending 1111]&x"),
        ("卡号4111111111111111。", "卡号[card ending 1111]。"),
        ("Amex 3782 822463 10005", "Amex [card ending 0005]"),
        ("2026 4111 1111 1111 1111", "2026 [card ending 1111]"),
        ("4111\u00a01111\u00a01111\u00a01111", "[card ending 1111]"),
        ("4111 1111\n1111 1111", "[card ending 1111]"),
        (json.dumps("It is:\n4111111111111111"), json.dumps("It is:\n[card ending 1111]")),
        (f"Use {KEY}.", "Use [secret key]."),
        ("token xoxb-" + "1234567890-abcdef", "token [secret key]"),
        ("id AKIA" + "IOSFODNN7EXAMPLE,", "id [secret key],"),
        ("API key: " + "9f8e7d6c5b4a" * 2 + ". Thanks", "API key: [secret key]. Thanks"),
        (f"Here:\n{PEM}\nBye", "Here:\n[secret key]\nBye"),
        (json.dumps({"k": PEM}), '{"k": "[secret key]"}'),
    ],
)
def test_card_numbers_and_keys_are_hidden(text, expected):
    assert mask(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        "Order 4111 1111 1111 1112",
        "IBAN DE00 4111 1111 1111 1111 00",
        "+49 30 1234 5678 9012",
        "<4111111111111111@mail.example>",
        "41111111-1111-1111-1111-111111111111",
        "0.4111111111111111",
        "https://shop.example/orders/4111111111111111",
        "Ask sk-support-team-for-the-details@acme.example",
        "The API key: ask-somebody-in-operations",
        "ben@partner.example",
    ],
)
def test_other_numbers_and_words_stay(text):
    assert mask(text) == text


def test_state_is_masked_in_a_copy():
    call = {"name": "write_email", "args": {"body": f"It is {KEY}"}, "id": "1"}
    state = [("tasks", Send("tools", [AIMessage("", tool_calls=[call])])), (Interrupt({"args": call["args"]}, "id"),)]
    assert KEY not in repr(masked(state)) and repr(masked(state)) == repr(state).replace(KEY, "[secret key]")
    assert repr(state).count(KEY) == 2
