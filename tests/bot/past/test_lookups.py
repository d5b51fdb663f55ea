"""The drafter looks things up on an operator's MCP server."""

import pytest

from bot.setup.settings import SetupError
from tests.support.mails import mail
from tests.support.mcp_server import Shop, orders_server
from tests.support.model import calls, drafts, structured, text_of
from tests.support.talking import offered, outside_the_fence

SHIPPED = "Hi Ben,\n\nIt was shipped on 3 March.\n\nRobin"


def configure(world, url, tool="find_order", more=""):
    config = f"mcp_servers:\n  orders: {{url: '{url}', tools: [{tool}], timeout: 1}}\n{more}"
    (world.folder / "countersign.yml").write_text(config)


async def test_a_look_up_is_a_source_and_a_slow_or_dead_server_costs_a_line(unstarted_world):
    world, asks = unstarted_world, calls("find_order", number="1042")
    async with orders_server(shop := Shop()) as url:
        shop.orders["1042"] += " Paid with 4242 4242 4242 4242."
        configure(world, url)
        await world.start()
        robin = await world.person("Robin Hale").connects()
        world.model.will("tools", asks, drafts(SHIPPED))
        card = await robin.receives(mail("Where is order 1042?"))
        first, second = world.model.asked("tools")
        assert "find_order" in offered(first) and "cancel_order" not in offered(first)
        assert "[card ending 4242]" in text_of(second) and "ZX81" not in outside_the_fence(second)
        assert "📚 find_order(1042)" in card.text and "Check" not in card.text

        world.model.will("tools", asks, calls("draft", instruction="where it is", to=["ann@partner.example"]))
        world.model.will("Wording", structured(subject="Your order", body=SHIPPED))
        await robin.says("tell ann@partner.example where order 1042 is")
        assert "ZX81" in text_of(world.model.asked("Wording")[0]) and "find_order(1042)" in robin.sees()[-1].text

        shop.slow = True
        world.model.will("tools", asks, drafts())
        card = await robin.receives(mail("And now?"))
        assert "orders did not answer" in card.text and "Approve" in card.buttons
    await world.restart()
    card = await robin.receives(mail("Hello?"))
    assert "⚠️" in card.text and "orders" in card.text and "Approve" in card.buttons


async def test_a_look_ups_result_can_be_reviewed_and_its_name_cannot_be_one_of_ours(unstarted_world):
    world = unstarted_world
    async with orders_server() as url:
        configure(world, url, "write_email")
        with pytest.raises(SetupError, match="write_email, which is the name of one of my own tools"):
            await world.start()
        configure(world, url, more="tools: {find_order: {review_result: true}}")
        await world.start()
        robin = await world.person("Robin Hale").connects()
        world.model.will("tools", calls("find_order", number="1042"))
        card = await robin.receives(mail("Where is order 1042?"))
        assert "ZX81" in card.text and len(world.model.asked("tools")) == 1
        await robin.clicks(card, "Approve")
        assert "ZX81" in text_of(world.model.asked("tools")[1])
