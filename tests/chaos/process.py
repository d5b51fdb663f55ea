"""`countersign serve` with a safeguard taken out, to show that the chaos run notices."""

import sys
from contextlib import asynccontextmanager
from types import SimpleNamespace

from bot.cli.main import main
from store import locks, snapshots


def without_the_ledger():
    """An attempt that was cut short leaves no trace, so it is made again."""
    decided_in = snapshots.decided_in

    async def forgetful(sql, thread):
        await sql.execute(
            """DELETE FROM effects WHERE state = 'started'
               AND approval_id IN (SELECT id FROM approvals WHERE thread_id = $1)""",
            thread.id,
        )
        return await decided_in(sql, thread)

    snapshots.decided_in = forgetful


def without_the_lock():
    async def check():
        pass

    @asynccontextmanager
    async def hold(self, name, **options):
        yield SimpleNamespace(check=check)

    locks.Locks.hold = hold


if __name__ == "__main__":
    {"ledger": without_the_ledger, "lock": without_the_lock}[sys.argv.pop(1)]()
    main()
