"""What countersign.yml puts around our own agents."""

import json

import pytest
import yaml

from bot.setup.settings import SetupError
from tests.support.mails import mail
from tests.support.model import ScriptedModel, calls, drafts, says, text_of, triages

CARD = "4111 1111 1111 1111"
KEY = "sk-" + "proj-Ab1" * 4


async def start(world, **config):
    (world.folder / "countersign.yml").write_text(yaml.safe_dump(config))
    await world.start()
    return await world.person("Robin Hale").connects()


async def checkpoints(world):
    rows = await world.db.fetch(
        """SELECT blob FROM checkpoint_blobs UNION ALL SELECT blob FROM checkpoint_writes
           UNION ALL SELECT convert_to(checkpoint::text || metadata::text, 'utf8') FROM checkpoints"""
    )
    return b"".join(row["blob"] or b"" for row in rows).decode(errors="replace")


async def test_card_numbers_and_keys_reach_no_model_and_no_checkpoint(world, robin):
    card = await robin.receives(mail(to=robin.address, body=f"Charge {CARD}, and use {KEY}. All right?"))
    assert CARD in card.text
    world.model.will("tools", drafts("Hi Ben,\n\nNoted.\n\nRobin"))
    await robin.says(f"Never repeat {KEY} or {CARD}", under=card)
    kept = await checkpoints(world)
    await robin.edits(card, Body=f"Hi Ben,\n\nI charged {CARD} as you asked me to.\n\nRobin")

    assert world.model.asked("Triage") and world.model.asked("Lessons")
    for seen in (json.dumps(world.model.requests + world.model.learning), kept):
        assert "[card ending 1111]" in seen and "[secret key]" in seen
        assert CARD not in seen and KEY not in seen
    assert f"I charged {CARD}" in world.smtp.sent[0].text


async def test_roles_have_their_own_models_and_instructions_and_a_fallback(unstarted_world):
    world = unstarted_world
    async with ScriptedModel().running() as spare:
        robin = await start(
            world,
            models={"small": {"model": "tiny"}, "spare": {"model": "other", "url": spare.url}},
            roles={
                "triage": {"model": "small", "instructions": "Invoices matter."},
                "draft": {"instructions": "No puns."},
            },
            guards={"fallback": "spare", "mask": False},
            tools={"write_email": {"description": "Goes to {to} about {subject}{nothing}."}},
        )
        world.model.usual = {"Triage": 500, "tools": 401}
        card = await robin.receives(mail(to=robin.address, body=f"Is {CARD} right?"))
    assert "Approve" in card.buttons and "Goes to ben@partner.example about Re: The plan." in card.text
    assert [request["model"] for request in world.model.requests] == ["tiny"] * 3 + ["gpt-6.1-terra"]
    triage, draft = (request["messages"][0]["content"] for request in spare.requests)
    assert triage.endswith("Invoices matter.") and "No puns." not in triage and draft.endswith("No puns.")
    assert CARD in text_of(spare.requests[0])


async def test_a_person_approves_edits_or_withholds_a_result_before_the_model_sees_it(unstarted_world):
    world = unstarted_world
    robin = await start(world, tools={"list_follow_ups": {"review_result": True}})
    world.model.will("tools", *[calls("list_follow_ups")] * 3, says("That is all."))

    def waiting():
        messages = [*robin.sees(), *(reply for shown in robin.sees() for reply in robin.thread(shown))]
        (card,) = [shown for shown in messages if "Withhold" in shown.buttons]
        return card

    def last_result():
        return [message for message in world.model.asked("tools")[-1]["messages"] if message["role"] == "tool"][-1][
            "content"
        ]

    await robin.says("what are my reminders?")
    assert len(world.model.asked("tools")) == 1
    result = (await robin.clicks(waiting(), "Edit")).fields["Result"]
    assert result in waiting().text
    await robin.submits(Result="Only the dentist.")
    assert last_result() == "Only the dentist."
    await robin.clicks(waiting(), "Withhold")
    await robin.submits(Reason="Private.")
    assert "withheld" in last_result() and result not in text_of(world.model.asked("tools")[-1])
    await robin.clicks(waiting(), "Approve")
    assert last_result() == result


async def test_limits_on_tool_and_model_calls_end_in_a_card(unstarted_world):
    world = unstarted_world
    robin = await start(world, guards={"model_calls": 4}, tools={"list_follow_ups": {"max_calls": 1}})
    world.model.usual["tools"] = lambda request: {
        **(call := calls("list_follow_ups")),
        "tool_calls": [call["tool_calls"][0] | {"id": f"call_{len(request['messages'])}"}],
    }
    asked = await robin.says("what are my reminders?")
    assert len(world.model.asked("tools")) == 4
    assert text_of(world.model.requests[-1]).count("limit exceeded") == 2
    assert any("round in circles" in shown.text for shown in [*robin.sees(), *robin.thread(asked)])


async def test_a_rule_in_the_file_holds_for_every_mailbox(unstarted_world):
    world = unstarted_world
    boss = world.person("Bea Boss")
    robin = await start(world, rules=[{"tool": "write_email", "intent": "refund", "approvers": [boss.id]}])
    world.model.will("Triage", triages(intent="refund"))
    card = await robin.receives()
    await robin.clicks(card, "Approve")
    assert world.smtp.sent == [] and f"<@{boss.id}>" in card.text


async def test_a_misspelt_tool_stops_the_start(unstarted_world):
    with pytest.raises(SetupError, match=r"line 2: tools.summarize is not one of my tools: .*summarise.*write_email"):
        await start(unstarted_world, tools={"summarize": {"review_result": True}})
