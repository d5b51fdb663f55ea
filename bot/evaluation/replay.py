"""Turns what a person did with their own mail into cases. Their database is read in one read-only transaction."""

from contextlib import AsyncExitStack
from dataclasses import dataclass, field
from typing import Any

from agent.calendar.propose import SCHEDULE_MEETING
from agent.connectors.providers import identity_of
from agent.connectors.screening import Screen
from agent.core.gates import NOTIFY_OWNER, WRITE_EMAIL
from agent.mail.addresses import AddressList
from agent.mail.message import Mail
from agent.memory.rules import Kind, ruling
from agent.memory.scopes import correspondent_of, holder_of, scopes_of
from agent.reply.triage import Classification
from bot.evaluation.case import Case
from bot.evaluation.own_mail import mailbox_named, require_database, same_substance
from bot.setup.address_lists import excluded_senders
from bot.setup.settings import Settings, SetupError, reveal
from store import memories, past_mails
from store.database import Database, Sql
from store.embedded import embedded_postgres
from store.mailboxes import Mailbox
from store.past_mails import PastMail

_PAGE = 200


@dataclass
class Replay:
    cases: list[Case] = field(default_factory=list)
    erased: int = 0


async def read_replay(settings: Settings, address: str, limit: int) -> Replay:
    """The latest mails on which a person's choice is clear. Raises `SetupError` if there is none."""
    require_database(settings)
    async with AsyncExitStack() as stack:
        if not (url := reveal(settings.database_url)):
            url = stack.enter_context(embedded_postgres(settings.home / "postgres"))
        db = await stack.enter_async_context(Database.open(url))
        sql = await stack.enter_async_context(db.transaction())
        await past_mails.read_only(sql)
        replay = await _gather(sql, await mailbox_named(sql, address), excluded_senders(settings), limit)
    if not replay.cases:
        why = "The text of its decided mail has been erased." if replay.erased else "Decide some of its cards first."
        raise SetupError(f"{address} has nothing to replay. {why}")
    return replay


async def _gather(sql: Sql, mailbox: Mailbox, excluded: AddressList, limit: int) -> Replay:
    # Screen here too: mail stored before its sender was excluded stays until the server next starts.
    replay, before, screen = Replay(), None, Screen(excluded, identity_of(mailbox))
    while page := await past_mails.acted_on(sql, mailbox.id, before, _PAGE):
        for past in page:
            mail = Mail.model_validate(past.content)
            if not (mail.full_text or mail.subject):
                replay.erased += 1
            elif not screen.stops(mail) and (triage := await _label(sql, mailbox, past, mail)):
                replay.cases.append(_case(mailbox, past, mail, triage))
                if len(replay.cases) == limit:
                    return replay
        before = page[-1].id
    return replay


async def _label(sql: Sql, mailbox: Mailbox, past: PastMail, mail: Mail) -> Classification | None:
    """The triage that the person's actions imply, or None if unclear: a rejected draft may be bad or unneeded."""
    if past.answered_elsewhere or _done(past):
        return "respond"
    if past.brought_back:
        return "notify"
    rejected = [each["action"]["name"] for each in past.decisions if each["kind"] == "reject"]
    if not rejected:
        return None
    scopes = scopes_of([correspondent_of(mail, identity_of(mailbox))])
    rule = ruling(await memories.in_force(sql, holder_of(mailbox), scopes)).get(Kind.TRIAGE)
    wanted = rule.rules[Kind.TRIAGE] if rule else None
    if wanted == "ignore":
        return "ignore"
    return "notify" if wanted == "notify" or NOTIFY_OWNER.name in rejected else None


def _done(past: PastMail) -> dict[str, dict[str, Any]]:
    """The arguments of what really went out, by tool."""
    return {each["action"]["name"]: each["action"]["args"] for each in past.decisions if each["done"]}


def _case(mailbox: Mailbox, past: PastMail, mail: Mail, triage: Classification) -> Case:
    done, config = _done(past), mailbox.config
    sent = done.get(WRITE_EMAIL.name, {}).get("body")
    words = [each["message"] for each in past.decisions if each["kind"] == "respond"]
    calendar = config.get("caldav") or config.get("ics") or mailbox.provider in ("gmail", "microsoft")
    return Case(
        f"mail {past.id}",
        mail,
        identity_of(mailbox),
        past.received_at,
        triage=triage,
        tools=tuple(done) if WRITE_EMAIL.name in done else None if triage == "respond" else (),
        criteria=(same_substance(sent),) if sent else (),
        answer="\n".join(words).strip() if sent else "",
        shared=bool(mailbox.channel),
        has_calendar=bool(calendar) or SCHEDULE_MEETING.name in done,
        private=True,
    )
