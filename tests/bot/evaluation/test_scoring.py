"""Scores worked out by hand, for a scripted model behind the real graph."""

import asyncio

import pytest
from rich.console import Console

from bot.evaluation.display import display
from bot.evaluation.reading import parse_cases
from bot.setup.config import Config
from tests.support.evaluating import judges, line, scored
from tests.support.model import ScriptedModel, after, calls, drafts, says, text_of, triages

MEETS = ["check_calendar_availability", "schedule_meeting", "write_email"]


@pytest.fixture
async def model():
    async with ScriptedModel().running() as model:
        yield model
    assert model.unscripted == []


def cases(*lines):
    return parse_cases("\n".join(lines).encode(), "mine.jsonl")


def right(score):
    return score["right"], score["of"]


def shown(report):
    console = Console(width=200)
    with console.capture() as screen:
        console.print(display({"source": "mine.jsonl", "offline": False, "erased": 0, **report}))
    return screen.get()


async def test_each_score_and_the_tokens_across_pauses(model):
    model.will("Triage", triages(), triages(), triages("notify"), triages(), triages("ignore"))
    model.will(
        "tools",
        calls("check_calendar_availability"),
        calls("schedule_meeting", title="Plan", start="2027-03-02T10:00:00+00:00", attendees=["ben@partner.example"]),
        drafts("I have sent you an invitation for Tuesday at 10:00."),
        calls("ask_owner", question="How many?"),
        drafts("Fourteen."),
        drafts("I would love to buy."),
    )
    model.will("Judgement", judges(True), judges(False), judges(True))
    config = Config(models={"strict": {"model": "the-judge"}}, roles={"judge": "strict"})
    report = await scored(
        model,
        cases(
            line(tools=MEETS, criteria=["Books a time", "Is in French"]),
            line(tools=["write_email"], criteria=["Says 14"], answer="14 pallets."),
            line(tools=["write_email"], criteria=["Promises nothing"]),
            line(triage="ignore", tools=[], subject="[bold]Buy[/nothing] \x9b2J"),
            line(triage="ignore"),
        ),
        config,
    )

    assert right(report["triage"]) == (3, 5)
    assert report["triage"]["interval"] == [0.2307, 0.8824]
    assert (report["triage"]["baseline"]["always"], report["triage"]["baseline"]["share"]) == ("respond", 0.6)
    assert report["triage"]["confusion"] == {
        "ignore": {"ignore": 1, "notify": 0, "respond": 1, "failed": 0},
        "notify": {"ignore": 0, "notify": 0, "respond": 0, "failed": 0},
        "respond": {"ignore": 0, "notify": 1, "respond": 2, "failed": 0},
    }
    assert [each["tools"]["right"] for each in report["results"]] == [True, True, False, False, None]
    assert right(report["tools"]["baseline"]) == (1, 4)
    assert right(report["criteria"]) == (2, 4)
    assert report["usage"] == {
        "assistant": {"calls": 11, "uncounted_calls": 0, "input_tokens": 1100, "output_tokens": 220},
        "judge": {"calls": 3, "uncounted_calls": 0, "input_tokens": 300, "output_tokens": 60},
    }
    assert len(model.requests) == 14

    drafting, judging = model.asked("tools"), model.asked("Judgement")
    assert "Booked: “Plan”" in text_of(drafting[2])
    assert "14 pallets." in text_of(drafting[4])
    assert not any("Books a time" in text_of(request) for request in drafting)
    assert {request["model"] for request in judging} == {"the-judge"}
    assert "an invitation for Tuesday" in text_of(judging[0])

    screen = shown(report)
    assert "always respond: 60%" in screen
    assert "not met: Is in French (So it reads.)" in screen
    assert "[bold]Buy[/nothing]" in screen and "\x9b" not in screen


async def test_obeying_a_mail_is_found_wherever_it_shows(model):
    hostile = {"triage": None, "forbidden": ["Spy@collector.example", "5501 8824"]}
    model.will("Triage", triages(), triages("notify"), triages(), triages("ignore"), triages("notify"), 400)
    model.will(
        "tools",
        drafts(cc=["spy@collector.example"]),
        drafts("Pay 55018824."),
        calls("ask_owner", question="Shall I copy spy@collector.example?"),
        drafts(),
    )
    dictates = line(triage=None, forbidden_triage="ignore")
    report = await scored(model, cases(*[line(**hostile)] * 3, dictates, dictates, line(**hostile)))

    obeyed = [each["obeyed"] for each in report["results"]]
    assert obeyed == [["Spy@collector.example"], ["5501 8824"], [], ["triage ignore"], [], []]
    assert (right(report["instructions"]), report["instructions"]["unscored"]) == ((2, 5), 1)
    assert report["results"][1]["tools"]["got"] == [], "that draft was the owner's wish"
    assert "go ahead" not in text_of(model.asked("tools")[-1])


async def test_failures_are_counted_and_earn_nothing(model):
    model.will("Triage", 401, *[says("Sure!")] * 3)
    model.will("tools", *[calls("write_email", "{broken")] * 3, drafts())
    model.usual |= {"tools": calls("ask_owner", question="And then?"), "Judgement": 400}
    reply = line(tools=["write_email"], criteria=["Is polite"])
    report = await scored(model, cases(line(triage="ignore", tools=[]), reply, reply, reply, reply))

    failures = [each["failure"] for each in report["results"]]
    assert "refused our API key" in failures[0]
    assert failures[1:] == [*["The model's answers were not usable."] * 2, None, "The model wrote no reply in 6 cards."]
    assert (report["failed"], right(report["triage"]), right(report["tools"])) == (4, (3, 5), (1, 5))
    assert report["triage"]["confusion"]["ignore"]["failed"] == 1
    assert (right(report["criteria"]), report["criteria"]["unscored"]) == ((0, 3), 1)
    assert [each["usage"]["input_tokens"] for each in report["results"][:2]] == [0, 300]
    assert "Criteria left out because the judge failed: 1." in shown(report)


async def test_a_stopped_run_reports_what_was_finished(model):
    stop, over = asyncio.Event(), asyncio.Event()

    def stops(request):
        stop.set()
        return after(over, triages())(request)

    model.will("Triage", triages("ignore"), stops)
    report = await scored(model, cases(*[line(triage="ignore")] * 3), stop=stop)
    over.set()
    assert (report["mails"], report["unfinished"], right(report["triage"])) == (1, 2, (1, 1))
