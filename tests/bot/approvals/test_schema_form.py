"""Generated forms, checked against Slack's limits and filled in as Slack would."""

from datetime import date, datetime
from enum import Enum
from typing import Literal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import BaseModel, Field

from agent.core.json_schema import faults
from agent.core.json_schema import same_json as same
from bot.approvals.schema_form import form_blocks, read_form
from bot.playground.slack.limits import view_faults
from bot.playground.slack.member import Member
from bot.playground.slack.server import LocalSlack
from bot.slack.card import FieldErrors
from bot.slack.forms import modal
from bot.slack.payloads import Submission


class Speed(Enum):
    SLOW = 1
    FAST = 2


class Place(BaseModel):
    city: str
    floor: int = 0


class Parcel(BaseModel):
    note: str = Field(max_length=20)
    count: int = Field(ge=1)
    weight: float
    fragile: bool
    speed: Speed
    on: date
    at: datetime
    sender: str = Field(json_schema_extra={"format": "email"})
    tags: list[str]
    sizes: list[int]
    extras: list[Literal["wrap", "card"]]
    place: Place
    code: str | None = None
    limit: int = 3


SCHEMA = Parcel.model_json_schema()
PARCEL = {
    **{"note": "007", "count": 1, "weight": 2.0, "fragile": False, "speed": 1, "on": "2027-01-31"},
    **{"at": "2027-01-31T09:00:00Z", "sender": "ada@shop.example", "tags": ["a, b"], "sizes": [1], "extras": ["card"]},
    **{"place": {"city": "Oslo"}, "code": "x"},
}


def submit(values, schema, /, **typed):
    """The new values, or the errors by label."""
    blocks, metadata = form_blocks(values, schema)
    view = modal("Edit", blocks, submit="Save", metadata=metadata)
    assert list(view_faults(view)) == []
    ids = {block["label"]["text"].lower(): block["block_id"] for block in blocks if block["type"] == "input"}
    member = Member(LocalSlack(), "U1")
    member.space.modals["U1"] = [{**view, "state": {"values": {}}}]
    filled = member.fill({ids[label]: text for label, text in typed.items()})
    try:
        return read_form(values, schema, Submission.parse({"user": {"id": "U1"}, "view": filled}))
    except FieldErrors as wrong:
        return {label: wrong.errors[id] for label, id in ids.items() if id in wrong.errors} or wrong.errors


def test_each_type_gets_its_own_input_and_comes_back_as_that_type():
    kinds = [block["element"]["type"].removesuffix("_input") for block in form_blocks(PARCEL, SCHEMA)[0]]
    assert kinds[:8] == [
        "plain_text",
        "number",
        "number",
        "static_select",
        "static_select",
        "datepicker",
        "plain_text",
        "email_text",
    ]
    typed = {"note": "12", "count": "2", "weight": "3", "fragile": "0", "speed": "1", "on": "2027-02-01"}
    typed |= {"at": "2027-02-01 10:30+01:00", "sender": "bo@shop.example", "tags": "a, b\n\n7", "sizes": "4\n5"}
    typed |= {"extras": ["0"], "place": '{"city": "Bergen", "floor": 2}', "code": "", "limit": "9"}
    expected = {"note": "12", "count": 2, "weight": 3.0, "fragile": True, "speed": 2, "on": "2027-02-01"}
    expected |= {"at": "2027-02-01T10:30:00+01:00", "sender": "bo@shop.example", "tags": ["a, b", "7"], "sizes": [4, 5]}
    expected |= {"extras": ["wrap"], "place": {"city": "Bergen", "floor": 2}, "code": None, "limit": 9}
    assert same(submit(PARCEL, SCHEMA, **typed), expected)
    assert same(submit(PARCEL, SCHEMA), PARCEL)


def test_without_a_schema_the_values_give_the_types():
    values = {"zip": "01234", "amount": 40, "rate": 1.0, "ok": True, "to": ["a@x.example"], "extra": None, "cc": []}
    typed = {"zip": "00501", "amount": "12.5", "rate": "2", "ok": "1", "to": "Bo <b@x.example>; c@x.example"}
    expected = {"zip": "00501", "amount": 12.5, "rate": 2.0, "ok": False, "to": ["b@x.example", "c@x.example"]}
    assert same(submit(values, {}, **typed, extra="[1]", cc='["d"]'), expected | {"extra": [1], "cc": ["d"]})


@pytest.mark.parametrize(
    ("label", "text", "error"),
    [
        ("count", "1.5", "whole number"),
        ("count", "0", "minimum of 1"),
        ("weight", "1,5", "Write a number"),
        ("weight", "1e999", "Write a number"),
        ("note", "x" * 21, "too long"),
        ("at", "tomorrow", "Write a date and time"),
        ("sender", "bo", "one mail address"),
        ("sizes", "1\nbig", "whole number"),
        ("place", "{“city”: 1}", "straight quotes"),
        ("place", '{"city": "Oslo", "floor": NaN}', "JSON has no NaN"),
        ("place", '{"city": 1}', "city: Write text."),
        ("place", '{"floor": 1}', "Add city."),
        ("note", " ", "Fill this in."),
        ("tags", "", "Fill this in."),
    ],
)
def test_an_error_is_shown_beside_its_field(label, text, error):
    errors = submit(PARCEL, SCHEMA, **{label: text})
    assert list(errors) == [label] and error in errors[label]


@pytest.mark.parametrize("odd", [{"$ref": "other.json"}, {"$ref": "#/properties/n"}, {"type": "whole"}, True])
def test_a_schema_that_cannot_be_used_does_not_stop_an_edit(odd):
    assert submit({"n": 1}, {"properties": {"n": odd}}, n="2") == {"n": 2}


def test_only_what_may_be_empty_is_called_optional():
    def optional(values, schema):
        return [block["label"]["text"] for block in form_blocks(values, schema)[0] if block["optional"]]

    assert optional(PARCEL, SCHEMA) == ["Code", "Limit"]
    assert optional({"reason": "Broken", "note": "", "cc": ["a@x.example"]}, {}) == ["Note", "Cc"]
    assert submit({}, {"properties": {"why": {"type": "string"}}, "required": ["why"]}) == {"why": "Fill this in."}


def test_a_default_is_shown_and_left_to_the_tool_unless_it_is_changed():
    class Search(BaseModel):
        most: int = 5
        speed: Speed = Speed.FAST

    schema = Search.model_json_schema()
    most, speed = form_blocks({}, schema)[0]
    assert (most["element"]["initial_value"], most["hint"]["text"]) == ("5", "Default: 5.")
    assert speed["element"]["initial_option"]["text"]["text"] == "2"
    assert submit({}, schema) == submit({}, schema, most="") == {}
    assert submit({}, schema, most="6") == {"most": 6}


@pytest.mark.parametrize(
    ("schema", "value", "words"),
    [
        ({"anyOf": [{"type": "integer"}, {"type": "null"}]}, "x", "Write a whole number or null."),
        ({"anyOf": [{"type": "null"}, {"items": {"type": "string"}, "type": "array"}]}, [1], "0: Write text."),
        ({"enum": ["a", "b"]}, "c", "Choose one of: a, b."),
        ({"additionalProperties": False}, {"x": 1}, "Remove x."),
        ({"not": {}}, 1, "The agent does not accept this value. Change it."),
    ],
)
def test_a_failed_check_says_what_to_write(schema, value, words):
    assert faults({"n": value}, {"properties": {"n": schema}}) == {"n": words}


def test_edited_text_keeps_the_white_space_that_slack_trims():
    assert submit({"code": "  x = 1\n"}, {}, code="x = 2") == {"code": "  x = 2\n"}


def test_optional_and_union_arguments():
    class Search(BaseModel):
        id: int | str
        since: date | None = None
        speed: Speed | None = None
        tags: list[str] | None = None
        most: int | None = 5

    values, schema = {"id": 7, "since": None, "most": 5}, Search.model_json_schema()
    assert same(submit(values, schema), values)
    typed = {"id": '"7"', "since": "2027-01-31", "speed": "1", "tags": "a\nb", "most": ""}
    expected = {"id": "7", "since": "2027-01-31", "speed": 2, "tags": ["a", "b"], "most": None}
    assert same(submit(values, schema, **typed), expected)
    assert list(submit(values, schema, id="1.5")) == ["id"]


def test_very_many_arguments_are_one_json_field():
    values = {f"k{n}": n for n in range(60)}
    assert submit(values, {}) == values
    assert "JSON object" in submit(values, {}, arguments="[]")["arguments"]


_TEXT = st.text(st.characters(exclude_categories=["Cs"]), max_size=12)
_LEAVES = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | _TEXT
_LEAVES |= st.sampled_from(["2027-02-30", "2027-01-31", "a@x.example", "word " * 900, " a\r\nb "])
_JSON = st.recursive(
    _LEAVES, lambda each: st.lists(each, max_size=3) | st.dictionaries(_TEXT, each, max_size=3), max_leaves=5
)


@settings(deadline=None, database=None, derandomize=True, max_examples=60)
@given(st.dictionaries(_TEXT, _JSON, max_size=4))
def test_a_form_that_is_left_alone_changes_nothing(values):
    assert same(submit(values, {}), values)
