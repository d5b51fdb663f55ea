"""`countersign data`."""

import json
import os
import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bot.cli.running import fail, load_settings, run, with_services

if TYPE_CHECKING:
    from bot.services import Services

app = typer.Typer(help="Export, erase, prune, back up and restore data, and rotate its key.", no_args_is_help=True)

User = Annotated[str, typer.Argument(help="Their Slack member ID, like U0123456.")]


@app.command()
def export(
    user: User,
    output: Annotated[Path | None, typer.Option(dir_okay=False, help="Write to a file that only you can read.")] = None,
) -> None:
    """Print all that is stored about a person, as JSON, without their credentials."""

    async def work(services: "Services") -> str:
        from store import audit, erasure, personal_export

        await _name_of(services, user)
        theirs = await erasure.find(services.db, services.team_id, user)
        document = {name: rows async for name, rows in personal_export.sections(services.db, theirs)}
        await audit.record(services.db, services.team_id, "exported", person=user)
        return json.dumps({"person": user, **document}, indent=1, default=lambda moment: moment.isoformat())

    if not output:
        typer.echo(with_services(work))
        return
    _check_folder(output)
    text = with_services(work)
    try:
        output.touch(0o600)
        output.write_text(f"{text}\n")
    except OSError as error:
        fail(f"Cannot write {output}: {error.strerror}.")


@app.command()
def erase(user: User, yes: Annotated[bool, typer.Option("--yes", help="Do not ask first.")] = False) -> None:
    """Erase a person's mailboxes, mail, memories and cards. Shared mailboxes and the audit rows stay."""

    async def describe(services: "Services") -> str:
        from store import mailboxes

        lines = [f"This erases the mail, drafts, memories and Slack cards of {await _name_of(services, user)}."]
        for each in await mailboxes.connected(services.db, services.team_id, owner=user):
            stays = f"is shared, and stays. Hand it over: countersign mailbox update {each.address} --owner USER_ID"
            lines.append(f"{each.address} {stays if each.channel else 'will be disconnected.'}")
        return "\n".join(lines)

    async def work(services: "Services") -> None:
        from bot.admin.erase import erase_person

        if yes:
            typer.echo(await describe(services))
        messages = await erase_person(services, user)
        typer.echo(f"Erased. Messages that Countersign will delete from Slack while it runs: {messages}.")

    if not yes:
        typer.echo(with_services(describe))
        typer.confirm("It cannot be undone. Erase?", abort=True)
    with_services(work)


@app.command()
def prune() -> None:
    """Remove text older than COUNTERSIGN_RETENTION_DAYS now. A running Countersign does this daily."""

    async def work(services: "Services") -> str:
        from store import retention

        if not (days := services.settings.countersign_retention_days):
            return "COUNTERSIGN_RETENTION_DAYS is 0, so everything is kept."
        threads, mails = await retention.prune(services.db, services.team_id, days)
        return f"Removed text older than {days} days. Mails: {mails}. Threads: {threads}."

    typer.echo(with_services(work))


@app.command()
def rotate_key() -> None:
    """Encrypt every stored login with a new key: the first in COUNTERSIGN_SECRET_KEY, or one made in the key file."""
    from bot.cli import backups

    settings = load_settings()
    logins = run(backups.rotate_key(settings))
    if settings.countersign_secret_key:
        advice = "Only older backups need the old key now: take it out of COUNTERSIGN_SECRET_KEY."
    else:
        advice = f"Copy {backups.key_file(settings)} to a safe place. It keeps the old keys, for older backups."
    typer.echo(f"Logins now under the new key: {logins}. {advice}")


@app.command()
def backup(file: Annotated[Path, typer.Argument(dir_okay=False, help="Where to write it.")]) -> None:
    """Write the whole database to a file. Countersign may go on running."""
    _check_folder(file)
    from bot.cli import backups

    settings = load_settings()
    run(backups.back_up(settings, file))
    key = "COUNTERSIGN_SECRET_KEY" if settings.countersign_secret_key else backups.key_file(settings)
    typer.echo(f"Wrote {file}. It holds mail text. It does not hold the key: keep {key} too, in another place.")


@app.command()
def restore(file: Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="A backup.")]) -> None:
    """Put a backup into an empty database, and make it safe to start."""
    _restore(file)


@app.command()
def restored() -> None:
    """Make a database that was restored by other means safe to start. Run it before Countersign starts."""
    _restore(None)


def _restore(file: Path | None) -> None:
    from bot.cli import backups

    waiting = run(backups.restore(load_settings(), file))
    typer.echo(f"Restored. Cards that wait, each with a warning: {waiting}. Start Countersign.")


def _check_folder(file: Path) -> None:
    folder = file.absolute().parent
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        fail(f"{folder} is not a folder that you can write to.")


async def _name_of(services: "Services", user: str) -> str:
    """The person's name and id, or only the id for someone whom Slack no longer knows but who has data here."""
    from bot.setup.settings import SetupError
    from bot.slack.client import SlackRefused
    from store import erasure

    if re.fullmatch(r"[UW][A-Z0-9]+", user):
        try:
            return f"{(await services.people.get(user)).name} ({user})"
        except SlackRefused:
            theirs = await erasure.find(services.db, services.team_id, user)
            if theirs.mailbox_ids or theirs.dms:
                return user
    raise SetupError(f"Slack has no user {user}. In their profile, choose ⋮ and Copy member ID.")
