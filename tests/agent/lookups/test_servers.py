"""Look-ups on real MCP servers, over HTTP and over stdio."""

import asyncio
import json
import os
import signal
import subprocess
import sys
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from types import SimpleNamespace

import pytest
import uvloop

from agent.lookups import servers
from agent.lookups.servers import LookupFailed, LookupServers, Server
from tests.support import mcp_server
from tests.support.mcp_server import Shop, orders_server
from tests.support.world import ROOT, eventually

ROBIN = "robin@acme.example"
ORDER = {"number": "1042"}
PROGRAM = Server("orders", ("find_order", "about", "hang"), sys.executable, (mcp_server.__file__,), timeout=60)


@asynccontextmanager
async def opened(*listed):
    lookups = LookupServers(listed)
    try:
        yield lookups
    finally:
        await lookups.close()


@pytest.fixture
def shop():
    return Shop(token="hunter2")


@pytest.fixture
async def orders(shop):
    async with orders_server(shop) as url:
        yield Server("orders", ("find_order",), url=url, headers={"Authorization": "Bearer hunter2"}, timeout=60)


async def failure(call):
    with pytest.raises(LookupFailed) as raised:
        await call
    return str(raised.value)


def is_running(pid):
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return False
    return True


async def test_only_listed_tools_are_offered_or_called_and_only_for_listed_mailboxes(shop, orders):
    listed = replace(orders, tools=("find_order", "find_invoice"), mailboxes=("Robin@acme.example",))
    async with opened(listed) as lookups:
        assert lookups.names == {"find_order", "find_invoice"}
        assert await lookups.tools("ana@acme.example") == ([], [])
        refused = await failure(lookups.call("ana@acme.example", "find_order", ORDER))
        assert refused == "orders is not listed for this mailbox."
        assert await failure(lookups.call(ROBIN, "cancel_order", ORDER)) == "No server is listed for that look-up."
        assert shop.requests == 0

        [tool], problems = await lookups.tools(ROBIN)
        assert (tool.server, tool.name, tool.description) == ("orders", "find_order", "Find an order by its number.")
        assert (tool.schema["required"], problems) == (["number"], ["orders has no tool called find_invoice."])
        assert await lookups.call(ROBIN, "find_order", ORDER) == shop.orders["1042"]


async def test_a_tools_own_error_is_text_for_the_model(orders):
    async with opened(orders) as lookups:
        unknown = await lookups.call(ROBIN, "find_order", {"number": "7\ud83d"})
        assert unknown.startswith("The look-up gave an error:") and "There is no order 7." in unknown
        assert (await lookups.call(ROBIN, "find_order", {})).startswith("The look-up gave an error:")


async def test_long_text_is_cut_and_can_be_stored(shop, orders):
    shop.orders["1042"] = "Shipped\x00 to Zoë. " * 80_000
    async with opened(replace(orders, tools=("find_order", "cancel_order"))) as lookups:
        result = await lookups.call(ROBIN, "find_order", ORDER)
        [_, wordy], _ = await lookups.tools(ROBIN)
    assert result.startswith("Shipped to Zoë. Shipped") and result.endswith("[The rest was cut off.]")
    assert (len(result) < 20_100, "\x00" in result, len(wordy.description)) == (True, False, 1000)


async def test_each_way_of_being_unavailable_has_its_sentence_and_spares_the_other_servers(orders, tmp_path):
    async with orders_server() as closed:
        pass
    broken = [
        replace(orders, name="old", headers={"Authorization": "Bearer stale"}),
        replace(orders, name="bare", headers={}),
        replace(orders, name="moved", url=f"{orders.url}/elsewhere"),
        replace(orders, name="down", url=closed),
        Server("absent", ("a",), str(tmp_path / "absent")),
        Server("crashing", ("b",), sys.executable, ("-c", "raise SystemExit('hunter2')")),
    ]
    async with opened(*broken, orders) as lookups:
        tools, problems = await lookups.tools(ROBIN)
        assert await failure(lookups.call(ROBIN, "find_order", ORDER)) == "old refused our token."
    assert [tool.server for tool in tools] == ["orders"]
    assert problems == [
        "old refused our token.",
        "bare asks for a token.",
        "moved answered with HTTP status 404.",
        "down could not be reached.",
        "absent could not be started.",
        "crashing stopped before it answered.",
    ]


async def test_the_tools_are_asked_for_once_and_a_failure_is_remembered_for_less_long(shop, orders, monkeypatch):
    monkeypatch.setattr(servers, "time", clock := SimpleNamespace(monotonic=lambda: clock.now, now=0))
    async with opened(orders) as lookups:
        offer = await lookups.tools(ROBIN)
        clock.now, shop.token, once = 200, "changed", shop.requests
        assert (await lookups.tools(ROBIN), shop.requests) == (offer, once)

        await failure(lookups.call(ROBIN, "find_order", ORDER))
        assert await lookups.tools(ROBIN) == ([], ["orders refused our token."])
        clock.now, shop.token = 220, "hunter2"
        assert await lookups.tools(ROBIN) == ([], ["orders refused our token."])

        clock.now, before = 240, shop.requests
        assert await asyncio.gather(*(lookups.tools(ROBIN) for _ in range(5))) == [offer] * 5
        assert shop.requests - before == once


async def test_a_slow_server_costs_only_its_timeout(shop, orders):
    async with opened(replace(orders, timeout=0.3)) as lookups:
        shop.slow = True
        assert await failure(lookups.call(ROBIN, "find_order", ORDER)) == "orders did not answer within 0.3 seconds."
        shop.hangs = True
        assert await lookups.tools(ROBIN) == ([], ["orders did not answer within 0.3 seconds."])


async def test_a_server_that_dies_during_a_call_does_not_cancel_the_caller(shop, orders):
    async with opened(orders) as lookups:
        shop.slow = True
        call = asyncio.create_task(failure(lookups.call(ROBIN, "find_order", ORDER)))
        await eventually(lambda: shop.asked)
        shop.drop_connections()
        assert (await call, call.cancelling()) == ("orders stopped before it answered.", 0)
        shop.slow = False
        assert await lookups.call(ROBIN, "find_order", ORDER) == shop.orders["1042"]


def test_a_program_is_kept_restarted_and_ended_under_uvloop_and_gets_none_of_our_secrets(monkeypatch):
    monkeypatch.setenv("SLACK_BOT_TOKEN", "xoxb-ours")

    async def story():
        async with opened(replace(PROGRAM, env={"SHOP_KEY": "theirs"})) as lookups:

            async def about():
                return json.loads(await lookups.call(ROBIN, "about", {}))

            first, again = await asyncio.gather(about(), about())
            assert (first["env"]["SHOP_KEY"], "xoxb-ours" in str(first)) == ("theirs", False)
            hanging = asyncio.create_task(lookups.call(ROBIN, "hang", {}))
            assert "ZX81" in await lookups.call(ROBIN, "find_order", ORDER)
            hanging.cancel()
            assert first["pid"] == again["pid"] == (await about())["pid"]

            os.kill(first["pid"], signal.SIGKILL)
            second = await about()
            assert second["pid"] != first["pid"]
            hanging = asyncio.create_task(failure(lookups.call(ROBIN, "hang", {})))
            await about()
        assert await hanging == "orders stopped before it answered."
        assert not is_running(second["pid"])
        assert "stopping" in await failure(about())

    uvloop.run(story())


async def test_a_program_may_start_slowly_and_is_replaced_when_it_keeps_hanging():
    async with opened(replace(PROGRAM, timeout=0.2)) as lookups:

        async def pid():
            with suppress(LookupFailed):
                return json.loads(await lookups.call(ROBIN, "about", {}))["pid"]

        first = await eventually(pid)
        for _ in range(3):
            assert await failure(lookups.call(ROBIN, "hang", {})) == "orders did not answer within 0.2 seconds."
        await eventually(lambda: not is_running(first))


def test_a_process_without_servers_never_imports_mcp():
    code = (
        "import asyncio, sys; from agent.lookups.servers import LookupServers;"
        "assert asyncio.run(LookupServers().tools('a@b.example')) == ([], []) and 'mcp' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], cwd=ROOT, check=True)
