"""`countersign eval`: scores the configured models."""

from contextlib import AsyncExitStack
from json import dumps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from bot.cli.running import fail, load_settings, run, stop_signal

if TYPE_CHECKING:
    from bot.evaluation.case import Case
    from bot.setup.config import Config
    from bot.setup.settings import Settings


def evaluate(
    file: Annotated[
        Path | None, typer.Argument(help="Labelled mail, as JSON Lines. Without it, the model-labelled set that ships.")
    ] = None,
    replay: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Use this mailbox's mail, labelled by its past decisions.")
    ] = None,
    limit: Annotated[int | None, typer.Option(min=1, help="Only the first N mails; of a mailbox, the latest.")] = None,
    parallel: Annotated[int, typer.Option(min=1, max=32, help="Mails at a time. Use 1 for a small server.")] = 4,
    offline: Annotated[bool, typer.Option("--offline", help="Try the command on the demo's keyword rules.")] = False,
    json: Annotated[bool, typer.Option("--json", help="One JSON object, with every mail's result.")] = False,
    sent: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Draft again what this mailbox's owner answered, and compare.")
    ] = None,
) -> None:
    """Score the configured models on labelled mail. Needs only model settings, and sends nothing."""
    if sum(map(bool, (file, replay, sent))) > 1:
        fail("Give only one of a file, --replay and --sent.")

    async def work() -> dict[str, Any]:
        from bot.evaluation.own_mail import USUAL_MAILS
        from bot.evaluation.reading import read_cases, shipped_cases
        from bot.evaluation.replay import read_replay
        from bot.evaluation.sent import open_sent

        settings, erased, caveat = load_settings(), 0, ""
        cases = read_cases(file) if file else [] if replay or sent else shipped_cases()
        source = str(file or "The shipped set (model-labelled)")
        async with AsyncExitStack() as stack:
            settings, config = await _models(stack, settings, offline)
            if replay:
                past = await read_replay(settings, replay, limit or USUAL_MAILS)
                source, cases, erased = f"Past decisions of {replay}", past.cases, past.erased
            elif sent:
                typer.echo(f"Looking for replies in the Sent folder of {sent}…", err=True)
                found = await stack.enter_async_context(open_sent(settings, config, sent, limit or USUAL_MAILS))
                source, cases, caveat = f"Replies sent by {sent}", found.cases, found.caveat
            report = await _with_progress(settings, config, cases[:limit], parallel)
        return {"source": source, "offline": offline, "erased": erased, "caveat": caveat, **report}

    report = run(work())
    if json:
        typer.echo(dumps(report, indent=2))
    else:
        from rich.console import Console

        from bot.evaluation.display import display

        Console().print(display(report))
    if report["unfinished"]:
        raise typer.Exit(130)
    if report["failed"] == report["mails"]:
        fail(f"Every mail failed. {report['results'][0]['failure']} `countersign doctor` checks the model.")


async def _models(stack: AsyncExitStack, settings: "Settings", offline: bool) -> "tuple[Settings, Config]":
    from bot.playground.offline.server import offline_model
    from bot.setup.config import Config, load_config

    if offline:
        url = await stack.enter_async_context(offline_model())
        ours = {"openai_base_url": url, "openai_api_key": None, "countersign_model": "offline"}
        return settings.model_copy(update=ours | {"countersign_embedding_model": None}), Config()
    config = load_config()
    settings.require(model=not config.has_model, database=False)
    return settings, config


async def _with_progress(settings: "Settings", config: "Config", cases: "list[Case]", parallel: int) -> dict[str, Any]:
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    from bot.evaluation import run as evaluation
    from bot.evaluation.scores import Result

    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=Console(stderr=True), redirect_stdout=False) as progress:
        bar, told = progress.add_task("Scoring", total=len(cases)), {""}

        def advance(result: Result) -> None:
            # Print each new kind of failure at once, so that nobody waits out a whole run on a wrong key.
            if (failure := result.trial.failure) not in told:
                told.add(failure)
                progress.console.print(f"{result.case.name}: {failure}", markup=False, highlight=False)
            progress.advance(bar)

        return await evaluation.evaluate(
            settings, config, cases, parallel=parallel, stop=stop_signal(), on_result=advance
        )
