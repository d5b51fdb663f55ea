"""`countersign mailbox index`: does the background job's steps at once, with a progress bar."""

import asyncio

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from bot.past import index, settings
from bot.services import Services
from bot.setup.settings import SetupError
from store import indexes
from store.mailboxes import Indexing, Mailbox


async def complete_index(services: Services, mailbox: Mailbox, indexing: Indexing | None) -> str:
    """Returns what to tell the operator. It is safe beside a running server, and safe to interrupt."""
    if indexing != "off" and not services.settings.countersign_index_days:
        raise SetupError("COUNTERSIGN_INDEX_DAYS is 0, so no mailbox has an index. Remove that setting first.")
    if indexing:
        await settings.choose(services, mailbox, indexing)
    elif mailbox.indexing == "off":
        raise SetupError(f"Past mail is turned off for {mailbox.address}. If its owner agrees, add --use on.")
    if indexing == "off":
        await index.step(services, mailbox.id)
        return f"Drafts for {mailbox.address} no longer use past mail, and its index is deleted."
    await indexes.refresh(services.db, mailbox.id)
    with Progress(*Progress.get_default_columns(), MofNCompleteColumn(), console=Console(stderr=True)) as shown:
        bar = shown.add_task("Reading past mail", total=None)
        while True:
            pause = await index.step(services, mailbox.id)
            if not (progress := (await indexes.progress(services.db, [mailbox.id])).get(mailbox.id)):
                raise SetupError(f"{mailbox.address} was disconnected, or its owner turned past mail off.")
            shown.update(bar, completed=progress.read, total=progress.total)
            if pause is None:
                return f"The index of {mailbox.address} is complete: {progress.total:,} mails read."
            await asyncio.sleep(pause)
