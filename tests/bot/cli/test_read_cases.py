"""Every file in tests/cases reads as its entry in expected.json says."""

import json
from pathlib import Path

import pytest

from bot.cli.read import read

CASES = Path(__file__).parents[2] / "cases"


@pytest.mark.parametrize("case", json.loads((CASES / "expected.json").read_bytes()), ids=lambda case: case["file"])
def test_a_file_reads_as_expected(case, capsys):
    expected = dict(case["expect"])
    read([CASES / case["file"]], as_json=True, day=expected.get("day"), zone=expected.get("zone"))
    found = json.loads(capsys.readouterr().out)
    assert [words for words in expected.pop("text_contains", []) if words not in found["text"]] == []
    assert [words for words in expected.pop("text_lacks", []) if words in found["text"]] == []
    assert {key: found[key] for key in expected} == expected
