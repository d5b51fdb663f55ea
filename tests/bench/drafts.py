"""What reaches the drafter on the invented week, and what requests in the DM cost. Parts of `make bench`."""

import json
import statistics

from tests.bench.rig import rig
from tests.support.mails import mail
from tests.support.model import drafts, text_of
from tests.support.talking import use_the_offline_model
from tests.support.week import ADDRESS, robin_with_a_past


def characters(requests):
    return sum(len(json.dumps(each, ensure_ascii=False)) for each in requests)


async def briefings(world):
    """For each new mail that needs facts: its row, and the model requests up to its card."""
    robin, new = await robin_with_a_past(world)
    for row, raw in new:
        asked = len(world.model.requests)
        world.model.will("tools", drafts(to=[row["from"]]))
        await robin.receives(raw)
        if row["needs"]:
            yield row, world.model.requests[asked:]


def has_its_facts(row, requests):
    return all(fact in text_of(requests[1]) for fact in row["needs"])


async def the_week():
    async with rig() as world:
        await world.start()
        replies = [each async for each in briefings(world)]
        await world.stop()
    return {
        "week": {
            "mails": len(replies),
            "with_their_facts": sum(has_its_facts(*each) for each in replies),
            "missed": [row["id"] for row, requests in replies if not has_its_facts(row, requests)],
            "model_calls": max(len(requests) for _, requests in replies),
            "median_request_characters": statistics.median(characters(requests) for _, requests in replies),
        }
    }


async def the_dm():
    """The week's mailbox with ten waiting cards. The offline model plays the supervisor."""
    found = {}
    async with rig() as world:
        await world.start()
        robin, new = await robin_with_a_past(world)
        dana = mail("Hi Robin,\n\nCan you join us on Friday?\n\nDana", sender="Dana Lee <dana@example.net>", to=ADDRESS)
        for raw in (*(raw for _, raw in new[:9]), dana):
            await robin.receives(raw)
        use_the_offline_model(world)
        for name, words in (("what_needs_me", "What needs me?"), ("email_dana", "email Dana that I can come")):
            asked = len(world.model.requests)
            await robin.says(words)
            if name == "email_dana":
                await robin.clicks(robin.sees()[-1], "Approve")
                assert [sent.to for sent in world.smtp.sent] == [["dana@example.net"]]
            requests = world.model.requests[asked:]
            found[name] = {"model_calls": len(requests), "request_characters": characters(requests)}
        await world.stop()
    return {"dm": found}
