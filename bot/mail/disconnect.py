"""Disconnects a mailbox, whether its owner asked, was deactivated or is being erased."""

from bot.approvals import lifecycle
from bot.services import Services
from store import audit, indexes, mailboxes, threads
from store.mailboxes import Mailbox


async def disconnect_mailbox(services: Services, mailbox: Mailbox, *, actor: str | None = None) -> None:
    """Delete its credentials and its index of past mail, and close its cards."""
    async with services.locks.hold(f"intake:{mailbox.id}"), services.db.transaction() as sql:
        await mailboxes.remove(sql, mailbox.id)
        await indexes.drop(sql, mailbox.id)
        # A job may be making the index just now, and this one will then delete it.
        await indexes.refresh(sql, mailbox.id)
        for thread in await threads.live(sql, mailbox.id):
            await lifecycle.retire(sql, thread.id, "disconnected")
        await audit.record(sql, services.team_id, "disconnected", actor=actor, desk_id=mailbox.desk_id)
