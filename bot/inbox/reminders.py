"""A reminder's message and its buttons. Each query names the person who clicked, so nobody reaches another's."""

from datetime import UTC, datetime

from agent.follow_ups.answers import about
from bot.inbox.action_ids import InboxAction
from bot.inbox.list_views import line
from bot.inbox.preference_forms import ask_when
from bot.inbox.time_form import read_time
from bot.services import Services
from bot.slack.blocks import Block, Message, actions, aside, button, rich, section, small, span
from bot.slack.card import Card, CardAction, FieldErrors
from bot.slack.payloads import Click, Submission
from bot.slack.text import clip, listed, one_line, when
from store import follow_ups, homes, posts
from store.database import Sql
from store.follow_ups import FollowUp, Kind


def reminder_key(follow_up_id: int, round: int) -> str:
    return f"reminder:{follow_up_id}:{round}"


def reminder(follow_up: FollowUp, *, caveat: str, can_nudge: bool, draft: Card | None) -> Message:
    """`draft` is the card of a draft that has not gone out."""
    value = f"{follow_up.id}:{follow_up.round}"
    buttons = [button("Draft a nudge", InboxAction.NUDGE_NOW, value, "primary")] if can_nudge else []
    buttons.append(button("Remind me again", InboxAction.REMIND_AGAIN, value))
    blocks = _subject(follow_up)
    if (mail := about(follow_up)) and mail.text.strip():
        blocks.append(rich(one_line(mail.text, 300), shape="quote"))
    if draft:
        blocks.append(line(one_line(draft.title, 150), button("Review", CardAction.OPEN, draft.ref)))
    if caveat:
        blocks.append(small(caveat))
    blocks += [actions(*buttons), aside(f"You asked for this: {when(follow_up.created_at)}")]
    return Message(f"Reminder: {_headline(follow_up)}", blocks)


def reminder_settled(follow_up: FollowUp, words: str) -> Message:
    return Message(f"Reminder: {_headline(follow_up)}", [*_subject(follow_up), aside(words)])


def why_a_nudge(follow_up: FollowUp) -> Block:
    return small(f"⏰ The nudge you asked for: no answer has come from {_who(follow_up)}.")


def _subject(follow_up: FollowUp) -> list[Block]:
    headline = _headline(follow_up)
    note = f"\n{clip(follow_up.note, 1000)}" if follow_up.note != headline and follow_up.note else ""
    return [rich("⏰ ", span(headline, "bold"), note)]


def _headline(follow_up: FollowUp) -> str:
    mail = about(follow_up)
    topic = f"“{one_line(mail.subject, 200) or '(no subject)'}”" if mail else ""
    if follow_up.unsent:
        return "Your draft was not sent from here"
    if not follow_up.unless_answered:
        return topic or follow_up.note or _who(follow_up)
    return f"No answer from {_who(follow_up)} to {topic}" if mail else f"No mail from {_who(follow_up)}"


def _who(follow_up: FollowUp) -> str:
    mail = about(follow_up)
    names = {person.address.lower(): person.name for person in mail.participants if person.name} if mail else {}
    return one_line(listed((names.get(address, address) for address in follow_up.awaited), "or"), 200)


async def cancel(services: Services, click: Click) -> None:
    async with services.db.transaction() as sql:
        await follow_ups.end(sql, services.team_id, click.user, int(click.value), "cancelled")
        await homes.use(sql, services.team_id, click.user)


async def show_cancelled(sql: Sql, follow_up: FollowUp) -> None:
    """Replaces the line of its last message that says when it comes again. The row no longer has the rest."""
    post = await posts.get(sql, follow_up.team_id, reminder_key(follow_up.id, follow_up.round - 1))
    if post and post.content:
        blocks = [*post.content["blocks"][:-1], aside("Cancelled, so it will not come again.")]
        await posts.note(sql, post.team_id, post.key, post.content | {"blocks": blocks}, recipient=follow_up.person)


async def nudge_now(services: Services, click: Click) -> None:
    await _again(services, click.user, click.value, "nudge", datetime.now(UTC), "You asked me to draft a nudge.")


async def open_remind_again(services: Services, click: Click) -> None:
    await ask_when(services, click, "Remind me", section("When should I remind you again?"), InboxAction.REMIND_AGAIN)


async def remind_again(services: Services, form: Submission) -> None:
    due_at = read_time(form)
    if not await _again(services, form.user, form.metadata["of"], "remind", due_at, f"Next reminder: {when(due_at)}"):
        raise FieldErrors({"": "This reminder has ended, or was set again already. Home lists those that wait."})


async def _again(services: Services, person: str, value: str, kind: Kind, due_at: datetime, words: str) -> bool:
    follow_up_id, round = map(int, value.split(":"))
    async with services.db.transaction() as sql:
        if follow_up := await follow_ups.again(sql, services.team_id, person, follow_up_id, round, kind, due_at):
            content = reminder_settled(follow_up, words).payload()
            await posts.note(sql, services.team_id, reminder_key(follow_up_id, round), content, recipient=person)
            await homes.changed(sql, services.team_id, person=person)
    return bool(follow_up)
