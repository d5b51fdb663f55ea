"""Makes a restored database safe to run. The ledger has forgotten every send since the backup."""

from bot.approvals import lifecycle
from bot.slack.blocks import Block, warning
from bot.slack.card import Card, Extras
from store import backups
from store.database import Database


async def after_restore(db: Database) -> int:
    """Marks every waiting card as restored, and returns how many there are."""
    async with db.transaction() as sql:
        await backups.skip_lost_ids(sql)
        waiting = 0
        for thread_id in await backups.mark_waiting_cards(sql):
            _, all_of_them = await lifecycle.lock_thread(sql, thread_id)
            for approval in (each for each in all_of_them if each.state != "settled"):
                waiting += 1
                await lifecycle.restore(sql, approval)
    return waiting


def warn_of_restore(card: Card) -> Extras:
    return Extras([restored()] if card.restored and card.approval.state == "open" else [])


def restored() -> Block:
    return warning("Restored from a backup.", "This may have been sent or dealt with since. Check before you approve.")
