"""Writes this release's databases to tests/fixtures. Run `python -m scripts.write_fixture` just before a release.

VERSION.sql holds three waiting cards. VERSION-busy.sql holds every kind of waiting work, and VERSION-busy.json the
Slack messages that go with it. A fixture that exists is never written again.
"""

import asyncio
import json
import re
import tempfile
import tomllib
from collections.abc import Awaitable, Callable
from contextlib import chdir
from dataclasses import asdict
from pathlib import Path

from bot.mailboxes.connect import Login, connect_mailbox
from scripts import busy_day
from store.backups import run_program
from store.embedded import embedded_postgres
from tests.support.model import ScriptedModel, calls, drafts
from tests.support.releases import FIXTURES, KEY, MEMORY, cast, deliver
from tests.support.slack import ScriptedSlack
from tests.support.world import ROOT, World, eventually

# Comments, psql's own commands and settings that another version of Postgres may not know.
_NOT_PORTABLE = re.compile(r"^(--|\\(un)?restrict |SET \w+ = .*;$|SELECT pg_catalog.set_config).*\n", re.M)


async def three_cards(world: World) -> None:
    await world.start(countersign_secret_key=KEY)
    robin, ana = cast(world)
    shared = {"channel": "C0SUPPORT", "approvers": [robin.id, ana.id], "quorum": 2}
    for name, desk in (("robin", {}), ("support", shared)):
        Path(name).mkdir()
        login = Login("folder", f"{name}@acme.example", {"path": name, "outbox": f"{name}-sent"}, {})
        await connect_mailbox(world.services, login, owner=robin.id, desk_settings=desk)
    await robin.runs(f"/memory add {MEMORY}")
    for name, answer in (
        ("robin/draft.eml", drafts()),
        ("robin/question.eml", calls("ask_owner", question="Are you going to the offsite?")),
        ("support/order.eml", drafts("Hi Ben,\n\nIt ships today.\n\nSupport", subject="Re: My order")),
    ):
        world.model.will("tools", answer)
        asked = len(world.model.asked("tools"))
        deliver(name)
        await eventually(lambda asked=asked: len(world.model.asked("tools")) > asked)
        await world.settle()
    await ana.clicks(ana.sees("C0SUPPORT")[-1], "Approve")
    await world.settle(within=2)


async def dump(url: str, folder: Path, fill: Callable[[World], Awaitable[None]]) -> tuple[str, str]:
    """Returns the database as SQL, and Slack's messages as JSON."""
    async with ScriptedSlack().running() as slack, ScriptedModel().running() as model:
        world = World(url, None, slack, None, model, folder)
        try:
            await fill(world)
            await world.stop()
            await world.start(countersign_secret_key=KEY, work=False)
            await world.db.execute("UPDATE posts SET response_url = NULL")
            plain = ("--inserts", "--no-owner", "--no-privileges", "--exclude-table-data=pgqueuer_log")
            await run_program(world.db, "pg_dump", *plain, "--file=dump.sql")
        finally:
            await world.stop()
    sql = re.sub(r"\n{3,}", "\n\n", _NOT_PORTABLE.sub("", Path("dump.sql").read_text())).strip()
    messages = [json.dumps(asdict(each)) for each in slack.space.messages.values() if not each.only_for]
    return f"{sql}\n", "[\n" + ",\n".join(messages) + "\n]\n"


def write(name: str, fill: Callable[[World], Awaitable[None]], *, with_slack: bool) -> None:
    target = FIXTURES / f"{name}.sql"
    if target.exists():
        print(f"{target.relative_to(ROOT)} exists, and stays as it is")
        return
    with tempfile.TemporaryDirectory() as folder, chdir(folder), embedded_postgres(Path("db"), durable=False) as url:
        sql, messages = asyncio.run(dump(url, Path(folder), fill))
    target.write_text(sql)
    if with_slack:
        target.with_suffix(".json").write_text(messages)
    print(f"Wrote {target.relative_to(ROOT)}")


if __name__ == "__main__":
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    write(version, three_cards, with_slack=False)
    write(f"{version}-busy", busy_day.fill, with_slack=True)
