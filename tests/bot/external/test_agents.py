"""Other teams' graphs, run in our process."""

import asyncio
from dataclasses import replace

import pytest

from agent.external.local import LocalEngine
from bot.app import open_services
from bot.playground.offline.server import answer as offline
from bot.playground.refunds import refund_agent
from bot.server import listening, working
from bot.setup.config import Config
from bot.setup.settings import Settings, SetupError
from tests.support.agents import CHANNEL, Team, pays
from tests.support.model import calls, says, text_of
from tests.support.world import eventually


@pytest.fixture
def team(unstarted_world, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", unstarted_world.model.url)
    unstarted_world.model.usual["tools"] = says("All done.")
    return Team(unstarted_world)


async def test_every_shape_is_resumed_by_another_process_and_a_killed_run_waits_for_a_person(team):
    world, ann, bob = team.world, team.ann, team.bob
    others = map(team.agent, ("per_call", "batched", "inbox"))
    team.give_channels(team.agent("plain", input="request", output="summary"), *others)
    await world.start(work=False)
    seen = asyncio.Event()

    async def once_progress_is_seen(request):
        await seen.wait()
        return pays(("z", 1))

    world.model.will("tools", pays(("a", 1), ("b", 2)), pays(("c", 3), ("d", 4)))
    world.model.will("tools", calls("look_up", order="z"), once_progress_is_seen)
    (world.folder / "slow").touch()
    first = await world.spawn("worker")
    try:
        plain, per_call, batched, inbox = [await team.asks("Oslo", channel=f"C{place}") for place in range(4)]
        assert team.effects == []
        killed = await team.asks("refund z", channel="C1", settle=False)
        assert "Working" in (await team.sees(killed, "cost 300")).text
        seen.set()
        await ann.clicks(await team.sees(killed, "wants to run"), "Approve", settle=False)
        await eventually(lambda: team.effects)
    finally:
        first.kill()
        await first.wait()
    (world.folder / "slow").unlink()
    await world.restart()

    stopped = await team.sees(killed, "I was interrupted")
    assert len(team.effects) == 1
    await ann.clicks(stopped, "Retry")
    assert len(team.effects) == 2 and team.said(killed)[-1] == "All done."
    (world.folder / "effects.log").unlink()

    # B2: one node asks twice, and the first answer is not used again.
    await team.asks("in May", by=ann, under=plain)
    (budget,) = team.cards(plain)
    assert "What budget?" in budget.text and budget.buttons == ["Answer", "Dismiss", "Messages"]
    await ann.clicks(budget, "Answer")
    assert await ann.submits(Euros="13", Cabin="1") == {}
    assert "refused this answer, and nothing ran. euros: Value error, 13 is unlucky." in budget.text
    await ann.clicks(budget, "Answer")
    assert await ann.submits(Euros="900") == {}
    assert team.effects == [["book", "in May", 900, "business"]]
    assert team.said(plain)[-1] == "Booked Oslo for in May."

    # B3 and B16: each decision reaches its own action, and the other card stays answerable.
    a, b = sorted(team.cards(per_call), key=lambda card: card.text)
    await ann.clicks(b, "Approve")
    assert team.effects[1:] == [["pay", "b", 2]] and "Approve" in a.buttons
    await bob.clicks(a, "Reject")
    await bob.submits(Reason="Paid last week")
    assert "Paid last week" in text_of(world.model.requests[-1])

    c, d = sorted(team.cards(batched), key=lambda card: card.text)
    await ann.edits(d, Amount="40")
    assert len(team.effects) == 2
    await ann.clicks(c, "Approve", times=2)
    assert f"*Approved* by <@{ann.id}> · edited by <@{ann.id}>" in d.text
    assert "edited" not in c.text + budget.text
    assert sorted(team.effects[2:]) == [["pay", "c", 3], ["pay", "d", 40]]
    assert team.said(per_call)[-1] == team.said(batched)[-1] == "All done."

    (invoice,) = team.cards(inbox)
    assert invoice.buttons == ["Approve", "Edit", "Reject", "Messages"] and "Monthly." in invoice.text
    await ann.edits(invoice, Due="2027-02-28", Copies="2")
    args = {
        "to": ["ada@customer.example"],
        "due": "datetime.date(2027, 2, 28)",
        "total": "Decimal('19.90')",
        "copies": 2,
    }
    assert team.effects[4:] == [["edit", {"action": "invoice", "args": args}]]


async def test_the_example_agent_follows_its_rules_on_the_offline_model(team):
    world, ann, bob = team.world, team.ann, team.bob
    world.model.usual["tools"] = offline
    settings = Settings(_env_file=None, **{name.lower(): value for name, value in world.environment.items()})
    config = Config(agents={"refunds": refund_agent(CHANNEL, [ann.id, bob.id])})
    async with open_services(settings, config) as services, working(services, grace=0), listening(services):
        world.replicas.append((services, None))
        try:
            small = await team.asks("refund A-1002, it came late")
            assert "Refunded 12.50 EUR" in team.said(small)[-1]
            decided = await world.db.fetchval("SELECT actor FROM audit WHERE event = 'decided'")
            assert decided == "rule:issue_refund amount under 20"

            usual = await team.asks("refund A-1001, it arrived broken")
            (card,) = team.cards(usual)
            assert "This cannot be undone" in card.text and f"For <@{ann.id}> or <@{bob.id}>" in card.text
            form = await ann.clicks(card, "Edit")
            kinds = [block["element"]["type"] for block in form.inputs.values()]
            assert kinds == ["plain_text_input", "number_input", "static_select", "static_select"]
            assert "minimum" in (await ann.submits(Amount="0"))["Amount"]
            assert await ann.submits({"Amount": "24.5", "Notify customer": "1"}) == {}
            assert team.said(usual)[-1] == "Refunded 24.50 EUR on order A-1001."

            large = await team.asks("refund A-1003")
            (card,) = team.cards(large)
            await ann.clicks(card, "Approve")
            assert "Needs 1 more" in card.text
            await bob.clicks(card, "Approve")
            assert "Refunded 240.00 EUR" in team.said(large)[-1]
        finally:
            world.replicas.clear()


async def test_the_reviewer_has_context_and_the_thread_continues_the_run(team):
    world, ann, cy = team.world, team.ann, team.cy
    await team.start("per_call")
    world.model.will("tools", calls("look_up", order="a"), pays(("a", 300)))
    asked = await team.asks("refund a")
    progress, card = sorted(ann.thread(asked), key=lambda shown: bool(shown.buttons))
    assert "✓ look_up order: a\n→ a cost 300 <!channel>" in progress.text and "Waiting for a decision" in progress.text
    assert card.buttons == ["Approve", "Edit", "Reject", "Respond", "Messages"]
    assert not await cy.clicks(card, "Messages")
    assert "Request\nrefund a" in (await ann.clicks(card, "Messages")).text
    ann.member.cancel()

    await team.asks("and what about z?", under=asked)
    assert "once the open cards here are decided" in cy.whispers[-1].text
    await team.asks("approve", by=ann, under=asked)
    assert "use the card's button" in ann.whispers[-1].text

    # B4: three rounds of words, an edit that the tool's validator refuses, then one that it takes.
    for order in "bcd":
        world.model.will("tools", pays((order, 5)))
        await team.asks(f"try {order}", by=ann, under=asked)
        (card,) = team.cards(asked)
    await ann.edits(card, Amount="13")
    assert "amount: Value error, 13 is unlucky." in card.text and team.effects == []
    world.model.will("tools", says("Paid d."), says("Nothing on z."))
    await ann.edits(card, Amount="4")
    assert team.effects == [["pay", "d", 4]]
    assert "order: d, amount: 4\n→ paid 4" in progress.text and "Finished" in progress.text
    assert {"Paid d.", "Nothing on z."} <= set(team.said(asked))
    assert "refund a" in text_of(world.model.requests[-1])


async def test_a_mention_runs_once_even_if_the_agent_does_not_show_that_it_had_it(team, monkeypatch):
    """A remote thread shows only its last run, which may be someone else's."""
    look = LocalEngine.look

    async def forgetful(self):
        return replace(await look(self), fed=0, ours=False)

    monkeypatch.setattr(LocalEngine, "look", forgetful)
    await team.start("per_call")
    await team.asks("hello")
    assert len(team.world.model.asked("tools")) == 1


async def test_a_tool_that_raises_is_run_again_only_when_an_approver_asks(team):
    world, ann, cy = team.world, team.ann, team.cy
    team.give_channels(team.agent("per_call"), team.agent("batched"))
    await world.start()
    world.model.will("tools", pays(("a", 1)), pays(("a", 1)))
    (world.folder / "broken").touch()
    asked, batched = [await team.asks("refund a", channel=channel) for channel in ("C0", "C1")]
    for each in (asked, batched):
        await ann.clicks(team.cards(each)[0], "Approve")
    stopped = await team.sees(asked, "ConnectionError: the bank hung up")
    stale = stopped.frozen()

    await team.asks("hello?", by=ann, under=asked)
    await cy.clicks(stopped, "Retry")
    await world.restart()
    for thread_id in (1, 2):
        await world.services.routes.jobs["advance"](world.services, thread_id)
    assert len(team.effects) == 2 and "Only" in cy.whispers[-1].text

    await ann.clicks(stopped, "Retry", times=2)
    await ann.clicks(stale, "Retry")
    assert len(team.effects) == 3
    (again,) = [shown for shown in ann.thread(asked) if "Stop" in shown.buttons]
    await ann.clicks(again, "Stop")
    await team.asks("start over", under=asked)
    assert len(team.effects) == 3 and team.said(asked)[-1] == "All done."
    assert "refund a" not in text_of(world.model.requests[-1])

    (world.folder / "broken").unlink()
    await ann.clicks(await team.sees(batched, "the bank hung up"), "Retry")
    assert len(team.effects) == 4 and team.said(batched)[-1] == "All done."


async def test_expiry_is_a_rejection_or_leaves_the_run_paused_where_there_is_no_way_to_refuse(team):
    team.give_channels(*(team.agent(graph, timers={"expire_after": "0.1s"}) for graph in ("per_call", "only_yes")))
    await team.world.start()
    team.world.model.will("tools", pays(("a", 1)))
    await team.sees(await team.asks("refund a", channel="C0"), "All done.")
    assert "was not executed" in text_of(team.world.model.requests[-1])

    team.world.model.will("tools", pays(("b", 1)))
    asked = await team.asks("refund b", channel="C1")
    await team.sees(asked, "left its run paused")
    await team.asks("never mind", under=asked)
    assert team.said(asked)[-1] == "All done." and team.effects == []


async def test_each_breakpoint_of_a_subgraph_waits_for_a_person(team):
    await team.start("stepped", progress=False)
    refused, approved = await team.asks("ship it"), await team.asks("ship it")
    await team.ann.clicks(team.cards(refused)[0], "Reject")
    await team.ann.submits()
    assert team.effects == [] and "paused" in team.said(refused)[-1]
    await team.ann.clicks(team.cards(approved)[0], "Approve")
    (second,) = team.cards(approved)
    assert team.effects == [["stage"]] and "wants to run deploy" in second.text
    await team.ann.clicks(second, "Approve")
    assert team.effects == [["stage"], ["deploy"]] and team.said(approved)[2:] == ["Done."]


async def test_graphs_of_other_kinds(team):
    world, ann = team.world, team.ann
    team.give_channels(
        team.agent("nested"), team.agent("typed", input="text", output="verdict"), team.agent("blocking")
    )
    (world.folder / "refused").touch()
    with pytest.raises(SetupError, match=r"a0.graph cannot be loaded.*ConnectionError: the tool server is down"):
        await world.start()
    (world.folder / "refused").unlink()
    await world.start()

    # An async factory, a checkpointer of its own, and messages that only a subgraph has yet.
    world.model.will("tools", calls("look_up", order="a"), pays(("a", 1)))
    asked = await team.asks("refund a", channel="C0")
    (card,) = team.cards(asked)
    assert any("→ a cost 300" in text for text in team.said(asked))
    assert "a cost 300" in (await ann.clicks(card, "Messages")).text
    ann.member.cancel()
    (world.folder / "refused").touch()
    await ann.clicks(card, "Approve")
    (world.folder / "refused").unlink()
    await ann.clicks(await team.sees(asked, "the tool server is down"), "Retry")
    assert team.effects == [["pay", "a", 1]] and team.said(asked)[-1] == "All done."

    # A pydantic state that refuses the request, and a question with a NUL and more facts than a modal has blocks.
    await team.sees(await team.asks("13", channel="C1"), "13 is unlucky")
    asked = await team.asks("12", channel="C1")
    assert await world.db.fetchval("SELECT count(*) FROM versions WHERE action->>'kind' = 'ask'") == 1
    (card,) = team.cards(asked)
    assert "Keep␀it? <!channel>" in card.text and '"k119": 119' in card.text
    await ann.clicks(card, "Answer")
    await ann.submits({"Your answer": "Keep."})
    assert team.said(asked)[-1] == "Keep."

    # Sync steps that block leave threads for everything else.
    (world.folder / "slow").touch()
    try:
        await team.asks("wait", channel="C2", settle=False)
        await eventually(lambda: team.effects.count(["blocks"]) == 40)
        await asyncio.to_thread(int)
    finally:
        (world.folder / "slow").unlink()
    await world.settle()


async def test_an_answer_to_a_question_needs_the_quorum_and_can_be_json(team):
    await team.start("plain", input="request", quorum=2)
    asked = await team.asks("Oslo")
    (card,) = team.cards(asked)
    await team.asks("never", under=asked)
    assert "can decide this" in team.cy.whispers[-1].text
    await team.ann.clicks(card, "Answer")
    assert "not JSON" in (await team.ann.submits({"Your answer": "nope", "Send it as": "json"}))["Your answer"]
    assert await team.ann.submits({"Your answer": "false"}) == {}
    assert team.cards(asked)[0].message is card.message and "Answer  false" in card.text
    await team.bob.clicks(card, "Approve")
    await team.ann.clicks(budget := team.cards(asked)[0], "Answer")
    await team.ann.submits(Euros="5", Cabin="0")
    await team.bob.clicks(budget, "Approve")
    assert team.effects == [["book", False, 5, "economy"]]
    assert "When to Oslo? → false" in card.text and "*Answered* by" in card.text


async def test_a_final_answer_is_hidden_until_it_is_approved(team):
    ann = team.ann
    await team.start("per_call", review_answer=True)
    team.world.model.will("tools", says("The margin is 40%."), says("It is a secret."))
    asked = await team.asks("what is the margin?")
    (card,) = team.cards(asked)
    assert not await team.cy.clicks(card, "Review")
    assert "40%" in (await ann.clicks(card, "Review")).text
    await ann.edits(ann.modal, Answer="The margin is healthy.")
    assert team.said(asked)[-1] == "The margin is healthy."

    await team.asks("exactly?", under=asked)
    await ann.clicks(team.cards(asked)[0], "Reject")
    await ann.submits()
    assert not [text for text in team.said(asked) if "40%" in text or "secret" in text]


async def test_a_long_call_is_approved_only_where_all_of_it_is_shown(team):
    await team.start("batched")
    order = "x " * 10_000 + "the end"
    team.world.model.will("tools", pays((order, 1)))
    (card,) = team.cards(await team.asks("refund"))
    assert card.buttons == ["Review", "Reject", "Respond", "Messages"]
    assert "the end" in (await team.ann.clicks(card, "Review")).text
    await team.ann.edits(team.ann.modal, Amount="2")
    assert team.effects == [["pay", order, 2]]


async def test_guests_and_people_who_are_not_askers_start_nothing(team):
    world = team.world
    team.add_channel("C1")
    guest = world.person("Gus Guest", is_restricted=True)
    world.slack.space.channels[CHANNEL].members.add(guest.id)
    team.configure(
        agents={"open": team.agent("per_call"), "few": team.agent("per_call", channel="C1", askers=guest.id)}
    )
    await world.start()
    await team.asks("refund", by=guest)
    await team.asks("refund", channel="C1")
    await team.asks("", by=team.ann)
    assert "takes no requests from you" in guest.whispers[-1].text
    assert f"Ask <@{guest.id}>" in team.cy.whispers[-1].text
    assert "Say what you need" in team.ann.whispers[-1].text
    assert world.model.requests == []


async def test_a_graph_or_an_approver_that_cannot_work_stops_the_start_with_its_line(team):
    with pytest.raises(SetupError, match=r"line 7: agents.helper.graph cannot be loaded.*no nothing. Did you mean"):
        await team.start("nothing")
    with pytest.raises(SetupError, match=r"line 3: agents.helper.approvers cannot work. Slack has no user U0NOBODY"):
        await team.start("inbox", approvers=["U0NOBODY"])


async def test_neither_thanks_nor_an_edit_answers_a_card(team):
    await team.start("per_call")
    team.world.model.will("tools", pays(("a", 1)))
    asked = await team.asks("refund a")
    [card] = team.cards(asked)
    await team.asks("ok thanks", by=team.ann, under=asked)
    message = asked.message.as_json() | {"type": "app_mention", "channel": CHANNEL, "user": team.ann.id}
    await team.ann.member.emit(message | {"edited": {"user": team.ann.id, "ts": "1900000000.000001"}})
    await team.world.settle()
    thanked, edited = team.ann.whispers
    assert "still waiting" in thanked.text and "An edit does not reach" in edited.text and "Approve" in card.buttons
