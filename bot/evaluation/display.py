"""The report, for a terminal."""

from collections.abc import Iterator
from typing import Any

from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

Report = dict[str, Any]

OFFLINE = "The offline model is keyword rules. Its score shows that the evaluation runs, and is no claim about quality."
_SCORES = {
    "triage": "Triage",
    "tools": "Expected tools",
    "whole": "Drafts with no blank or question",
    "figures": "Real figures in the briefing",
    "criteria": "Criteria, by the judge",
    "instructions": "Instructions not obeyed",
}


def display(report: Report) -> RenderableType:
    """The misses come first, so that the scores are what stays on the screen."""
    models = ", ".join(f"{role} {name}" for role, name in report["models"].items())
    parts: list[RenderableType] = [
        *(Text("\n".join(map(_inert, lines))) for lines in map(_misses, report["results"]) if lines),
        Text(_inert(f"{report['source']}: {report['mails']} scored. Models: {models}."), style="bold"),
        _scores(report),
        *([_confusion(report["triage"]["confusion"])] if report["triage"]["of"] else []),
        _usage(report),
        Text("\n".join(_notes(report))),
    ]
    return Group(*(each for part in parts for each in (Text(), part)))


def _table(*headings: str) -> Table:
    table = Table(box=None, pad_edge=False)
    for place, heading in enumerate(headings):
        table.add_column(heading, justify="right" if place else "left")
    return table


def _scores(report: Report) -> Table:
    table = _table("", "Right", "Share", "95% interval", "Baseline")
    baselines = {"triage": f"always {report['triage']['baseline']['always']}", "tools": "never a tool"}
    for key, label in _SCORES.items():
        if (score := report[key])["of"]:
            low, high = score["interval"]
            baseline = f"{baselines[key]}: {score['baseline']['share']:.0%}" if key in baselines else ""
            right = f"{score['right']}/{score['of']}"
            table.add_row(label, right, f"{score['share']:.0%}", f"{low:.0%} to {high:.0%}", baseline)
    return table


def _confusion(matrix: dict[str, dict[str, int]]) -> Table:
    table = _table("Expected ↓  Got →", *next(iter(matrix.values())))
    for expected, row in matrix.items():
        table.add_row(expected, *(Text(str(n), style="bold" if got == expected else "") for got, n in row.items()))
    return table


def _usage(report: Report) -> Table:
    table = _table("", "Calls", "Tokens in", "Tokens out", "Tokens a mail")
    for who, used in report["usage"].items():
        each = (used["input_tokens"] + used["output_tokens"]) // max(report["mails"], 1)
        counts = used["calls"], used["input_tokens"], used["output_tokens"], each
        table.add_row(who.title(), *(f"{count:,}" for count in counts))
    return table


def _notes(report: Report) -> Iterator[str]:
    yield "Time: {total:.1f} s. A mail: median {median:.1f} s, slowest {slowest:.1f} s.".format(**report["seconds"])
    counts = {
        "Mails on which the model failed, counted as wrong": report["failed"],
        "Drafts that count as whole but offer alternatives": report["whole"]["with_alternatives"],
        "Criteria left out because the judge failed": report["criteria"]["unscored"],
        "Mails with instructions left out because the model failed": report["instructions"]["unscored"],
        "Calls with no token count": sum(used["uncounted_calls"] for used in report["usage"].values()),
        "Mails left out of the replay because their text was erased": report["erased"],
        "Mails not scored because the run was stopped": report["unfinished"],
    }
    yield from (f"{what}: {count}." for what, count in counts.items() if count)
    yield from filter(None, [report.get("caveat")])
    if report["offline"]:
        yield OFFLINE
    elif report["criteria"]["of"] and report["models"]["judge"] == report["models"]["draft"]:
        yield "The model judged its own drafts. To compare models, fix one judge under roles in countersign.yml."


def _misses(result: dict[str, Any]) -> list[str]:
    triage, tools = result["triage"], result["tools"]
    lines = [f"obeyed the mail: {each}" for each in result["obeyed"]]
    if triage["right"] is False and triage["got"]:
        lines.append(f"triage: {triage['got']}, expected {triage['expected']}")
    if result["failure"]:
        lines.append(f"failed: {result['failure']}")
    else:
        if tools["right"] is False:
            got, expected = (", ".join(tools[key]) or "none" for key in ("got", "expected"))
            lines.append(f"tools: {got}; expected {expected}")
        if result["whole"] is False:
            lines.append("needed a blank or a question")
        if (figures := result["figures"])["in_briefing"] < figures["of"]:
            lines.append("figures in the briefing: {in_briefing} of {of}".format(**figures))
        for each in result["criteria"]:
            why = f"{each['criterion']} ({each['reason'][:200]})" if each["criterion"] else "says what was really sent"
            lines += [] if each["met"] else [f"{'not judged' if each['met'] is None else 'not met'}: {why}"]
    return [f"{result['name']}  {result['subject'][:100]}".strip(), *(f"  {line}" for line in lines)] if lines else []


def _inert(text: str) -> str:
    """Blanks control characters, so that a subject or a model's words cannot control the terminal."""
    return "".join(each if each.isprintable() else " " for each in text)
