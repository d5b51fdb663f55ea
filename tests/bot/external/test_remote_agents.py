"""Graphs on a real `langgraph dev` server, on loopback and with everything that could call out switched off."""

import asyncio
import json
import os
import socket
from contextlib import asynccontextmanager

import httpx
import pytest
from langgraph_sdk import get_client

from bot.playground.offline.server import answer as offline
from tests.support.agents import CHANNEL, GRAPHS, Team, pays
from tests.support.model import calls, says, text_of
from tests.support.world import ROOT, eventually

PROGRAM = os.environ.get("COUNTERSIGN_TEST_LANGGRAPH")
QUIET = {
    "LANGGRAPH_CLI_NO_ANALYTICS": "1",
    "LANGGRAPH_NO_VERSION_CHECK": "true",
    "LANGSMITH_TRACING": "false",
    "LANGCHAIN_TRACING_V2": "false",
    "OTEL_SDK_DISABLED": "true",
}


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        return taken.getsockname()[1]


@asynccontextmanager
async def langgraph_dev(world, port):
    graphs = {name: f"{GRAPHS}:{name}" for name in ("per_call", "batched", "inbox", "stepped", "plain")}
    graphs["refunds"] = f"{ROOT}/examples/refund_agent.py:graph"
    (world.folder / "langgraph.json").write_text(json.dumps({"dependencies": ["."], "graphs": graphs}))
    options = f"dev --host 127.0.0.1 --port {port} --no-browser --no-reload --allow-blocking".split()
    environment = {"PATH": os.environ["PATH"], "HOME": str(world.folder), "OPENAI_BASE_URL": world.model.url, **QUIET}
    with (world.folder / "server.log").open("w") as log:
        server = await asyncio.create_subprocess_exec(PROGRAM, *options, env=environment, stdout=log, stderr=log)
    try:
        async with get_client(url=f"http://127.0.0.1:{port}", api_key=None) as client:

            async def is_up():
                assert server.returncode is None, (world.folder / "server.log").read_text()
                try:
                    return await client.assistants.search()
                except httpx.TransportError:
                    return False

            await eventually(is_up, timeout=120)
            yield client
    finally:
        if server.returncode is None:
            server.kill()
        await server.wait()


@pytest.mark.timeout(400)
@pytest.mark.skipif(not PROGRAM, reason="Set COUNTERSIGN_TEST_LANGGRAPH to the program from langgraph-cli[inmem].")
async def test_threads_on_a_server_become_cards_whoever_started_them(unstarted_world):
    world, team, port = unstarted_world, Team(unstarted_world), free_port()
    ann, url = team.ann, f"http://127.0.0.1:{port}"
    world.model.usual["tools"] = says("All done.")
    channels = {"per_call": CHANNEL, "batched": "C1", "inbox": "C2", "misspelt": "C3", "refunds": "C4"}
    channels |= {"stepped": "C5", "plain": "C6"}
    for channel in channels.values():
        team.add_channel(channel)
    agents = {name: team.agent(url=url, assistant=name, channel=id) for name, id in channels.items()}
    agents["plain"] |= {"input": "request", "output": "summary"}
    team.configure(agents=agents)
    world.environment["COUNTERSIGN_POLL_SECONDS"] = "1"
    await world.start()

    async def open_cards(channel, count):
        def cards():
            return [shown for shown in ann.sees(channel) if "Approve" in shown.buttons]

        await eventually(lambda: len(cards()) == count)
        return sorted(cards(), key=lambda card: card.text)

    async with langgraph_dev(world, port) as client:

        async def started_elsewhere(assistant):
            thread_id = (await client.threads.create())["thread_id"]
            await client.runs.wait(thread_id, assistant, input={"messages": [{"role": "user", "content": "nightly"}]})
            return thread_id

        # Started from Slack, edited with the tool's own schema, and refused once by its validator.
        world.model.will("tools", calls("look_up", order="a"), pays(("a", 300)))
        asked = await team.asks("refund a")
        card = await team.sees(asked, "wants to run")
        await team.sees(asked, "a cost 300")
        await world.restart()
        await ann.clicks(card, "Edit")
        assert "whole number" in (await ann.submits(Amount="1.5"))["Amount"]
        await ann.submits(Amount="13")
        await team.sees(asked, "13 is unlucky")
        await ann.edits(card, Amount="30")
        await team.sees(asked, "All done.")
        assert team.effects == [["pay", "a", 30]] and ann.sees(CHANNEL) == []

        # A tool that raises on the server waits for Retry.
        (world.folder / "broken").touch()
        world.model.will("tools", pays(("b", 1)), says("Paid b."))
        await team.asks("and b", under=asked)
        await ann.clicks(team.cards(asked)[0], "Approve")
        stopped = await team.sees(asked, "per_call stopped")
        assert len(team.effects) == 2
        (world.folder / "broken").unlink()
        await ann.clicks(stopped, "Retry")
        await team.sees(asked, "Paid b.")
        assert len(team.effects) == 3 and "refund a" in text_of(world.model.requests[-1])

        # Started by something else: decided one by one, resumed together, and continued from the card's thread.
        world.model.will("tools", pays(("c", 3), ("d", 4)), says("Paid c."), says("Because."))
        await started_elsewhere("batched")
        c, d = await open_cards("C1", 2)
        await ann.clicks(c, "Approve")
        await ann.clicks(d, "Reject")
        await ann.submits(Reason="Too late")
        assert team.effects[3:] == [["pay", "c", 3]] and "Too late" in text_of(world.model.requests[-1])
        await team.asks("what did they say?", under=d)
        assert "takes no requests from you here" in team.cy.whispers[-1].text
        await team.asks("why?", by=ann, under=d)
        await eventually(lambda: {"Paid c.", "Because."} <= {*team.said(c), *team.said(d)})

        # Answered on the server, then paused there again.
        thread_id = await started_elsewhere("inbox")
        (card,) = await open_cards("C2", 1)
        await client.runs.wait(thread_id, "inbox", command={"resume": [{"type": "ignore", "args": None}]})
        await eventually(lambda: "Answered outside this card" in card.text)
        await client.runs.wait(thread_id, "inbox", input={"messages": [{"role": "user", "content": "again"}]})
        (card,) = await open_cards("C2", 1)
        await ann.clicks(card, "Approve")
        await team.sees(card, "The invoice got: accept")
        assert [effect[0] for effect in team.effects[4:]] == ["ignore", "accept"] and len(ann.sees("C2")) == 2

        # One approval passes one breakpoint, and one answer one question.
        asked = await team.asks("ship it", channel="C5")
        await ann.clicks(await team.sees(asked, "wants to run stage"), "Approve")
        await team.sees(asked, "wants to run deploy")
        assert team.effects[6:] == [["stage"]]
        asked = await team.asks("Oslo", channel="C6")
        await team.asks("in May", by=ann, under=asked)
        await ann.clicks(await team.sees(asked, "What budget?"), "Answer")
        await ann.submits(Euros="13", Cabin="0")
        await ann.clicks(await team.sees(asked, "euros: Value error, 13 is unlucky."), "Answer")
        await ann.submits(Euros="12")
        await team.sees(asked, "Booked Oslo for in May.")

        await team.sees(await team.asks("hello", channel="C3"), "check its url and assistant")

        world.model.usual["tools"] = offline
        asked = await team.asks("refund A-1001", channel="C4")
        await ann.clicks(await team.sees(asked, "wants to run"), "Approve")
        await team.sees(asked, "Refunded 49.00 EUR")


async def test_a_server_that_is_down_is_reported_and_the_request_is_kept(unstarted_world):
    team = Team(unstarted_world)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        await team.start(url=f"http://127.0.0.1:{deaf.getsockname()[1]}", assistant="refunds")
        asked = await team.asks("refund a", settle=False)
        await team.sees(asked, "I cannot reach the server of helper")
        assert await team.world.db.fetchval("SELECT text FROM inputs WHERE done_at IS NULL") == "refund a"
        await team.world.stop()
