"""The recipes in docs/architecture.md, run as they are printed."""

import re
import sys
from dataclasses import replace
from types import ModuleType

import pytest

from bot import routes
from bot.services import Feature
from tests.support.model import calls, says
from tests.support.talking import names_in
from tests.support.world import ROOT


def recipe(heading, monkeypatch):
    section = (ROOT / "docs" / "architecture.md").read_text().partition(f"### {heading}\n")[2]
    monkeypatch.setitem(sys.modules, "recipe", module := ModuleType("recipe"))
    exec(re.search(r"```python\n(.*?)```", section, re.S)[1], vars(module))
    return module


async def test_a_new_action_is_one_file_and_one_line(unstarted_world, monkeypatch):
    world, action = unstarted_world, recipe("Add an action", monkeypatch).MARK_READ
    monkeypatch.setattr(routes, "MAIL", replace(routes.MAIL, actions=(*routes.MAIL.actions, action)))
    await world.start()
    robin = await world.person("Robin Hale").connects()
    await robin.receives()

    def proposes(request):
        return calls("mark_read", mail=names_in(request)[0])

    world.model.will("tools", calls("triage", words="plan"), proposes, says("DONE"))
    await robin.says("Mark the mail about the plan as read")
    card = robin.sees()[-1]
    assert card.text == "Mark “The plan” as read"
    assert [b"\\Seen" in flags for _, flags in robin.imap.read()] == [False]

    await robin.clicks(card, "Approve")
    assert "Marked as read" in card.text
    assert [b"\\Seen" in flags for _, flags in robin.imap.read()] == [True]


async def test_a_new_command_is_one_entry_in_a_table(unstarted_world, monkeypatch):
    clock = recipe("Add a slash command", monkeypatch).CLOCK
    monkeypatch.setattr(routes, "INBOX", routes.joined(routes.INBOX, clock))
    await unstarted_world.start()
    robin = unstarted_world.person("Robin Hale")
    assert re.fullmatch(r"It is \d\d:\d\d where you are\.", (await robin.runs("/inbox time")).text)
    assert "Show your local time" in (await robin.runs("/inbox help")).text


def test_two_features_cannot_claim_one_name():
    with pytest.raises(ValueError, match="Two features have advance among their jobs"):
        routes.joined(routes.APPROVALS, Feature(jobs={"advance": print}))
