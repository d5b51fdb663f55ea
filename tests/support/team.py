"""A support team: Robin owns support@acme.example, whose cards go to #support."""

from types import SimpleNamespace

from bot.playground.slack.workspace import BOT_USER_ID

CHANNEL = "C0SUPPORT"
ADDRESS = "support@acme.example"


async def support_team(world, *, channel_traits=None, with_bot=True, **desk):
    """Ana and Bo are in @support, Fay and Gil in @finance. Eve is in the channel and in no group."""
    names = ("Robin Hale", "Ana Reyes", "Bo Lind", "Fay Wong", "Gil Amar", "Eve Stone")
    people = {name.split()[0].lower(): world.person(name) for name in names}
    space, ids = world.slack.space, [person.id for person in people.values()]
    channel = space.add_channel(CHANNEL, "support", ids + [BOT_USER_ID] * with_bot, **(channel_traits or {}))
    space.add_group("S0SUPPORT", "support", ["U0ANA", "U0BO"])
    space.add_group("S0FINANCE", "finance", ["U0FAY", "U0GIL"])
    await people["robin"].connects(ADDRESS, desk_settings={"channel": CHANNEL, "approvers": ["S0SUPPORT"], **desk})
    return SimpleNamespace(**people, channel=channel, groups=space.groups, receives=people["robin"].receives)


async def time_passes(world, seconds):
    await world.db.execute("UPDATE posts SET attempted_at = attempted_at - make_interval(secs => $1)", seconds)
    await world.db.execute("UPDATE desks SET expiry_since = expiry_since - make_interval(secs => $1)", seconds)
    await world.db.execute(
        """UPDATE pgqueuer SET execute_after = execute_after - make_interval(secs => $1)
           WHERE entrypoint IN ('keep_time', 'release')""",
        seconds,
    )
    await world.settle()
