"""Queues the recurring jobs, once for all processes, and prunes old text."""

import asyncio
import logging
from contextlib import suppress
from datetime import timedelta

from bot.services import Services
from store import chores, retention
from store.database import OUTAGES

log = logging.getLogger(__name__)

_EVERY = {"prune": timedelta(days=1), "refresh_indexes": timedelta(days=1), "check_owners": timedelta(hours=1)}


async def keep_up_chores(services: Services) -> None:
    while True:
        with suppress(*OUTAGES, OSError):
            async with services.db.transaction() as sql:
                for job, every in _EVERY.items():
                    await chores.queue_if_due(sql, services.team_id, job, every)
        await asyncio.sleep(60)


async def prune(services: Services) -> None:
    if days := services.settings.countersign_retention_days:
        log.info("Pruned %d threads and %d mails", *await retention.prune(services.db, services.team_id, days))
