"""Makes a restored database safe to run. The ledger has forgotten every send since the backup."""

from bot.admin import notes
from bot.services import Extras, Services
from bot.slack.card import Card
from store import approvals, audit, backups, effects, posts
from store.database import Database


async def after_restore(db: Database) -> int:
    """An approval that was not yet carried out must be given again. Returns how many cards wait."""
    async with db.transaction() as sql:
        await backups.skip_lost_ids(sql)
        waiting = await backups.mark_waiting_cards(sql)
        for team_id, approval_id in waiting:
            approval = await approvals.lock(sql, team_id, approval_id)
            assert approval
            if approval.decision in ("approve", "edit") and not await effects.get(sql, approval.id, approval.version):
                await approvals.hold(sql, approval.id, None)
                await approvals.add_version(
                    sql, approval.id, approval.interrupt_id, approval.index, approval.action, approval.author
                )
            await audit.about(sql, approval, "restored")
            await posts.refresh_card(sql, approval.id)
    return len(waiting)


async def warn_of_restore(services: Services, card: Card) -> Extras:
    if card.approval.state == "open" and await backups.was_restored(services.db, card.approval.id):
        return Extras([notes.restored()])
    return Extras()
