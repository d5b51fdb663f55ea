"""Disconnects a mailbox, whether its owner asked, was deactivated or is being erased."""

from bot.approvals import lifecycle
from bot.services import Services
from store import audit, mailboxes, threads
from store.mailboxes import Mailbox


async def disconnect_mailbox(services: Services, mailbox: Mailbox, *, actor: str | None = None) -> None:
    """Delete its credentials and close its cards."""
    async with services.locks.hold(f"intake:{mailbox.id}"), services.db.transaction() as sql:
        await mailboxes.remove(sql, mailbox.id)
        for thread in await threads.live(sql, mailbox.id):
            await lifecycle.retire(sql, thread.id, "disconnected")
        await audit.record(sql, services.team_id, "disconnected", actor=actor, desk_id=mailbox.desk_id)
