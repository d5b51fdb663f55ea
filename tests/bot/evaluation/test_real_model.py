"""Against a real model on a local server, however weak: nothing may crash, hang or be sent. See docs/evaluating.md."""

import json
import logging
import os

import pytest

from store import queue
from tests.support.screen import controls
from tests.support.world import eventually

URL = os.environ.get("COUNTERSIGN_TEST_MODEL_URL")
MODEL = {
    "OPENAI_BASE_URL": URL,
    "COUNTERSIGN_MODEL": os.environ.get("COUNTERSIGN_TEST_MODEL", "local"),
    "COUNTERSIGN_MODEL_TIMEOUT": "600",
}
PATIENCE = 1800

pytestmark = [
    pytest.mark.skipif(not URL, reason="set COUNTERSIGN_TEST_MODEL_URL to a local model server"),
    pytest.mark.timeout(2 * PATIENCE),
]


async def test_a_mail_becomes_a_card_and_nothing_is_sent(unstarted_world, caplog):
    world = unstarted_world
    world.environment |= MODEL
    await world.start()
    robin = await world.person("Robin Hale").connects()

    async def idle():
        return not await queue.due(world.db, 0)

    await robin.receives(settle=False)
    await eventually(idle, PATIENCE)
    if not robin.sees():
        await robin.clicks(await robin.runs("/inbox ignored"), "Should have told me")
    [card] = robin.sees()
    print(card.text)
    assert "The plan" in card.text

    # Whatever triage chose, this reaches the drafting model.
    await robin.says("Tell Ben that I will read it tonight.", under=card, settle=False)
    await eventually(idle, PATIENCE)
    print(card.text)
    assert controls(card.blocks), "the card must still wait for a person"
    assert await world.db.fetchval("SELECT max(version) FROM approvals") == 2
    assert await world.db.fetchval("SELECT sum(output_tokens) FROM usage") > 0
    assert world.smtp.sent == []
    assert [record.getMessage() for record in caplog.records if record.levelno >= logging.ERROR] == []


async def test_the_evaluation_runs_to_its_end(unstarted_world):
    process = await unstarted_world.spawn("eval", "--limit", "4", "--parallel", "1", "--json", **MODEL)
    out, err = await process.communicate()
    print(out.decode())
    assert b"Traceback" not in err
    report = json.loads(out)
    assert report["mails"] == 4
    assert report["usage"]["assistant"]["output_tokens"] > 0
    assert [each["failure"] for each in report["results"] if "graph stopped" in (each["failure"] or "")] == []
