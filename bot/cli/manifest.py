"""`countersign manifest`."""

import json
from typing import Annotated
from urllib.parse import quote

import typer
import yaml

from bot.cli.running import fail
from bot.setup import manifest as slack_app


def manifest(
    url: Annotated[
        str | None, typer.Option(help="The public address of `serve --http`, in place of Socket Mode.")
    ] = None,
) -> None:
    """Print the Slack app's manifest, and a link that creates the app from it."""
    if url is not None and not url.lower().startswith("https://"):
        fail("Slack needs an HTTPS address. Write --url like https://bot.example.com.")
    document = slack_app.manifest(url)
    typer.echo(yaml.safe_dump(document, sort_keys=False))
    compact = quote(json.dumps(document, separators=(",", ":")), safe="")
    typer.echo(f"# Create the app with this link:\n# https://api.slack.com/apps?new_app=1&manifest_json={compact}")
