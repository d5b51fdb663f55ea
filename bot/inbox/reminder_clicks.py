"""The buttons of reminders. Each query names the person who clicked, so nobody reaches another's."""

from datetime import UTC, datetime

from bot.inbox.action_ids import InboxAction
from bot.inbox.preference_clicks import ask_when
from bot.inbox.reminder_view import reminder_key, reminder_settled
from bot.inbox.time_form import read_time
from bot.services import Services
from bot.slack.blocks import section, when
from bot.slack.payloads import Click, Submission
from store import follow_ups, homes, posts
from store.follow_ups import Kind


async def cancel(services: Services, click: Click) -> None:
    async with services.db.transaction() as sql:
        await follow_ups.end(sql, services.team_id, click.user, int(click.value), "cancelled")
        await homes.use(sql, services.team_id, click.user)


async def nudge_now(services: Services, click: Click) -> None:
    await _again(services, click.user, click.value, "nudge", datetime.now(UTC), "You asked me to draft a nudge.")


async def open_remind_again(services: Services, click: Click) -> None:
    await ask_when(services, click, "Remind me", section("When should I remind you again?"), InboxAction.REMIND_AGAIN)


async def remind_again(services: Services, form: Submission) -> None:
    due_at = read_time(form)
    await _again(services, form.user, form.metadata["of"], "remind", due_at, f"Next reminder: {when(due_at)}")


async def _again(services: Services, person: str, value: str, kind: Kind, due_at: datetime, words: str) -> None:
    follow_up_id, round = map(int, value.split(":"))
    async with services.db.transaction() as sql:
        if follow_up := await follow_ups.again(sql, services.team_id, person, follow_up_id, round, kind, due_at):
            content = reminder_settled(follow_up, words).payload()
            await posts.note(sql, services.team_id, reminder_key(follow_up_id, round), content, recipient=person)
            await homes.changed(sql, services.team_id, person=person)
