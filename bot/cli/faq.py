"""`countersign faq`: loads an FAQ from a file."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from agent.mail.charsets import decode
from bot.cli.mailbox import Address, named
from bot.cli.running import fail, with_services

if TYPE_CHECKING:
    from bot.services import Services


def faq(
    address: Address,
    file: Annotated[Path, typer.Argument(help="Markdown or text: each question, with its answer after it.")],
    replace: Annotated[bool, typer.Option("--replace", help="Forget loaded entries that are not in the file.")] = False,
) -> None:
    """Load an FAQ for a mailbox's drafts to draw on. A question that is already there gets the new answer."""
    try:
        raw = file.read_bytes()
    except OSError as error:
        fail(f"Cannot read {file}: {error.strerror}.")
    text = decode(raw)
    # A Word file or a PDF decodes to noise, which must not reach a draft. UTF-8 is loaded as it is.
    if ("\0" in text or "\ufffd" in text) and text.encode() not in raw:
        fail(f"{file} is not text that I can read. Save it as Markdown or plain text, in UTF-8.")

    async def work(services: "Services") -> None:
        from agent.memory.book import Refused
        from agent.memory.faq import load_faq
        from agent.memory.scopes import holder_of
        from store import audit

        mailbox = await named(services, address)
        try:
            async with services.db.transaction() as sql:
                book = await load_faq(sql, holder_of(mailbox), text, replace=replace)
                ids = [change.memory_id for change in book.changes]
                await audit.record(
                    sql, services.team_id, "memory", desk_id=mailbox.desk_id, holder=book.holder.key, memories=ids
                )
        except Refused as refusal:
            fail(f"Nothing was loaded. {refusal}")
        total = sum(bool(each.title) for each in book.held)
        typer.echo(f"FAQ entries of {mailbox.address}: {total}. Changed now: {len(ids)}.")

    with_services(work)
