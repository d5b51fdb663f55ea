"""`countersign doctor`."""

import typer

from bot.cli.running import load_settings, run


def doctor() -> None:
    """Check Slack, the database, the model, each MCP server and each mailbox, and say how to fix what is wrong."""

    async def work() -> bool:
        from bot.cli.checks import examine

        healthy = True
        async for name, problem in examine(load_settings()):
            healthy = healthy and not problem
            mark = typer.style("FAIL", fg="red") if problem else typer.style("ok  ", fg="green")
            typer.echo(f"{mark} {name}")
            for line in (problem or "").splitlines():
                typer.echo(f"     {line}")
        return healthy

    if not run(work()):
        raise typer.Exit(1)
