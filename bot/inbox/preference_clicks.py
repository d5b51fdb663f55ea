"""A person's own settings and their pause. Whoever clicks changes their own, so there is nobody to refuse."""

from collections.abc import Callable
from dataclasses import replace

from bot.approvals.clicks import open_modal
from bot.inbox.action_ids import InboxAction
from bot.inbox.digest import plan_digest
from bot.inbox.hold import reconsider
from bot.inbox.preferences_form import preferences_modal, read_preferences
from bot.inbox.time_form import read_time, time_modal
from bot.services import Services
from bot.slack.blocks import section
from bot.slack.payloads import Click, Payload, Submission
from store import digests, homes, preferences
from store.preferences import Preferences

_PAUSING = "I keep sorting and drafting, but post no cards, not even urgent ones. When should they come again?"


async def open_settings(services: Services, click: Click) -> None:
    wishes = await preferences.get(services.db, services.team_id, click.user)
    await open_modal(services, click, preferences_modal(wishes, await services.people.zone(click.user)))


async def save_settings(services: Services, form: Submission) -> None:
    await _change(services, form.user, lambda before: read_preferences(form, before))


async def open_pause(services: Services, click: Click) -> None:
    await ask_when(services, click, "Pause", section(_PAUSING), InboxAction.PAUSE)


async def pause(services: Services, form: Submission) -> None:
    await _change(services, form.user, lambda before: replace(before, paused_until=read_time(form)))


async def resume(services: Services, click: Click) -> None:
    await _change(services, click.user, lambda before: replace(before, paused_until=None))


async def ask_when(services: Services, click: Click, title: str, about: Payload, callback_id: str) -> None:
    """Opens the form that asks for a time. The clicked button's value goes in the form's metadata, as `of`."""
    wishes = await preferences.get(services.db, services.team_id, click.user)
    now = await services.people.now(click.user)
    await open_modal(services, click, time_modal(title, about, callback_id, {"of": click.value}, wishes, now))


async def _change(services: Services, person: str, change: Callable[[Preferences], Preferences]) -> None:
    team_id, now = services.team_id, await services.people.now(person)
    async with services.db.transaction() as sql:
        before = await preferences.lock(sql, team_id, person)
        await preferences.save(sql, team_id, person, after := change(before))
        if after.digest_at != before.digest_at or not await digests.get(sql, team_id, person):
            await plan_digest(sql, team_id, person, after, now)
        await reconsider(sql, team_id, person)
        await homes.use(sql, team_id, person)
