"""A database written by each release opens, and what waited in it goes on."""

import re

import psycopg
import pytest

from store import posts
from tests.support.model import DRAFT, drafts, text_of
from tests.support.releases import FIXTURES, KEY, MAILS, MEMORY, cast, deliver, sent_by

RELEASES = sorted(FIXTURES.glob("*[0-9].sql"))


def test_there_is_one_and_none_names_the_machine_that_wrote_it():
    assert RELEASES
    for release in FIXTURES.iterdir():
        assert not re.search(r"/(tmp|home|Users|work|var)/|127\.0\.0\.1", release.read_text())


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.stem)
async def test_what_waited_in_a_release_is_resumed(release, unstarted_world, cluster):
    world = unstarted_world
    world.environment |= {"DATABASE_URL": cluster.url_of(cluster.create()), "COUNTERSIGN_SECRET_KEY": KEY}
    with psycopg.connect(world.environment["DATABASE_URL"]) as connection:
        connection.execute(release.read_text())
    robin, _ = cast(world)
    for name in MAILS:
        deliver(name)
    await world.start()
    # This Slack has never seen the cards.
    await world.db.execute("UPDATE posts SET ts = NULL, attempted_at = NULL")
    for approval_id in (1, 2, 3):
        async with world.db.transaction() as sql:
            await posts.refresh_card(sql, approval_id)
        await world.settle()
    cards = [each for each in robin.sees() if "Read mail" in each.buttons]  # an overdue digest names them too
    draft, question = (next(c for c in cards if about in c.text) for about in ("The plan", "The offsite"))

    await robin.clicks(draft, "Approve")
    assert sent_by("robin") == [DRAFT] and "Sent" in draft.text and world.model.asked("tools") == []

    world.model.will("tools", drafts("I will be there.", subject="Re: The offsite"))
    await robin.says("I am going", under=question)
    assert "Could you tell me about the offsite?" in text_of(world.model.asked("tools")[-1])
    await robin.clicks(question, "Approve")
    assert sent_by("robin") == [DRAFT, "I will be there."]

    await robin.clicks(robin.sees("C0SUPPORT")[-1], "Approve")
    assert sent_by("support") == ["Hi Ben,\n\nIt ships today.\n\nSupport"], "Ana's vote still counts"
    assert MEMORY in (await robin.runs("/memory list")).text
