"""The options of `mailbox add` and `mailbox update` that say where cards go and who decides them."""

import re
from typing import TYPE_CHECKING, Annotated, Any

import typer

from bot.cli.running import fail

if TYPE_CHECKING:
    from bot.services import Services
    from store.desks import Desk


def _team(help: str, *names: str) -> Any:
    return typer.Option(*names, help=help, rich_help_panel="Team")


Channel = Annotated[str | None, _team("Post its cards in this channel, like C0123456. On update, `none` is the DM.")]
Approvers = Annotated[list[str] | None, _team("A person (U…) or a user group (S…) who may decide.", "--approver")]
Quorum = Annotated[int | None, _team("How many different people must approve.")]
Rules = Annotated[
    list[str] | None, _team("Like 'intent=refund approvers=S0123 quorum=2'. `none` removes all.", "--rule")
]
RemindAfter = Annotated[str | None, _team("Remind the approvers after this long, like 4h. `off` stops it.")]
EscalateAfter = Annotated[str | None, _team("Bring in --escalate-to after this long.")]
EscalateTo = Annotated[str | None, _team("A person or a user group.")]
ExpireAfter = Annotated[
    str | None, _team("Close an undecided card, unsent, after this long. Waiting cards count from now.")
]
UndoFor = Annotated[str | None, _team("Wait this long between approval and sending, like 30s.")]
Confirmed = Annotated[bool, _team("Confirm a public or externally shared channel.", "--confirm-channel")]


_WAITS = ("remind_after", "escalate_after", "escalate_to", "expire_after", "undo_for")


async def desk_settings(services: "Services", current: "Desk | None", options: dict[str, Any]) -> dict[str, Any]:
    """The desk's fields that a command's options change."""
    from pydantic import TypeAdapter, ValidationError

    from bot.setup.rules import MemberId, Rule
    from bot.setup.timers import Timers
    from bot.teams.desk_settings import check_not_repeated, first_fault

    channel, approvers, quorum, rules = (options[name] for name in ("channel", "approver", "quorum", "rule"))
    confirmed, waits = options["confirm_channel"], {name: options[name] for name in _WAITS}
    changes: dict[str, Any] = {} if quorum is None else {"quorum": quorum}
    option = "--approver"
    try:
        if approvers:
            named = [id for each in approvers for id in each.replace(",", " ").split() if id != "none"]
            changes["approvers"] = TypeAdapter(list[MemberId]).validate_python(list(dict.fromkeys(named)))
        option = "--rule"
        if rules:
            parsed = [Rule.parse(each) for each in rules if each != "none"]
            for place, rule in enumerate(parsed):
                check_not_repeated(rule, parsed[:place])
            changes["rules"] = [rule.model_dump(exclude_defaults=True) for rule in parsed]
        option = "The timers"
        if given := {name: None if wait == "off" else wait for name, wait in waits.items() if wait is not None}:
            if "escalate_after" in given and not given["escalate_after"]:
                given["escalate_to"] = None
            timers = Timers.model_validate((current.timers if current else {}) | given)
            changes["timers"] = timers.model_dump(exclude_none=True)
    except ValidationError as error:
        where, problem = first_fault(error)
        fail(f"{option}{f' ({where})' if where and not where.isdigit() else ''}: {problem}")
    except ValueError as error:
        fail(f"{option}: {error}")
    if channel == "none":
        return {"approvers": [], "quorum": 1, **changes, "channel": None, "audience": "private"}
    if channel := channel or (current.channel if current and confirmed else None):
        changes |= {"channel": channel, "audience": await _audience(services, current, channel, confirmed)}
    return changes


async def _audience(services: "Services", current: "Desk | None", channel: str, confirmed: bool) -> str:
    from bot.slack.people import channel_facts, is_wider
    from bot.teams.views import AUDIENCES

    if not re.fullmatch(r"[CG][A-Z0-9_]+", channel):
        fail(f"“{channel}” is not a channel id. It looks like C0123456, at the foot of the channel's details.")
    facts = await channel_facts(services.people, channel)
    if not facts or not facts.has_the_bot:
        typer.echo(f"The bot is not in {channel}. Cards wait until someone types /invite @Countersign there.", err=True)
    already = current.audience if current and current.channel == channel else "private"
    if not facts or not is_wider(facts.audience, already):
        return already
    if not confirmed:
        typer.echo(
            f"Mail posted in {channel} can be read by {AUDIENCES[facts.audience]}. "
            "Cards wait until the owner confirms that in Slack, or you add --confirm-channel.",
            err=True,
        )
    return facts.audience if confirmed else already
