"""`countersign audit`."""

import sys
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Annotated

import typer

from bot.cli.running import fail, with_services

if TYPE_CHECKING:
    from bot.services import Services


def audit(
    csv: Annotated[bool, typer.Option("--csv", help="For a spreadsheet. This is the default.")] = False,
    json: Annotated[bool, typer.Option("--json", help="One JSON object a line.")] = False,
    mailbox: Annotated[str | None, typer.Option(help="Only this mailbox, connected or removed.")] = None,
    since: Annotated[datetime | None, typer.Option(help="Only from this day on, in UTC.")] = None,
    text: Annotated[bool, typer.Option(help="Include each version's recipients and text.")] = True,
) -> None:
    """Print the audit trail: every proposal, version, decision, refusal, send and change of settings."""
    if csv and json:
        fail("Choose one of --csv and --json.")

    async def work(services: "Services") -> None:
        from bot.teams.audit_export import export
        from store import trail

        desk_ids = await trail.desks_of(services.db, services.team_id, mailbox) if mailbox else None
        if desk_ids == []:
            fail(f"{mailbox} has never been connected. `countersign mailbox list` shows what is.")
        async for piece in export(
            services,
            "json" if json else "csv",
            desk_ids=desk_ids,
            since=since.replace(tzinfo=UTC) if since else None,
            shows_text=lambda _: text,
        ):
            sys.stdout.buffer.write(piece.encode())

    with_services(work)
