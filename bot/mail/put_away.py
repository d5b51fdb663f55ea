"""Keeps the mailbox and Slack in step, so that there is only one inbox to clear."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

from agent.connectors.errors import ConnectorError, Refused
from agent.connectors.providers import identity_of
from agent.core.gates import WRITE_EMAIL
from agent.mail.message import Mail
from bot.services import Services
from store import effects, mailboxes, mails, preferences, queue, threads
from store.approvals import Approval
from store.database import Sql
from store.effects import Effect
from store.mailboxes import Mailbox
from store.mails import StoredMail

log = logging.getLogger(__name__)

LABELS = {"respond": "Countersign/Reply", "notify": "Countersign/Notice", "ignore": "Countersign/Ignored"}

_GIVE_UP_AFTER = timedelta(days=1)


async def after_reply(services: Services, sql: Sql, approval: Approval, effect: Effect) -> None:
    if approval.action.name == WRITE_EMAIL.name and (mail_id := approval.action.details.mail_id):
        await queue.enqueue(sql, "put_away", thread_id=approval.thread_id, mail_id=mail_id)


async def put_away(services: Services, thread_id: int, mail_id: int) -> None:
    """Mark a mail that was dealt with as read, with those whose cards it replaced, and archive them if wanted."""
    db = services.db
    thread = await threads.get(db, services.team_id, thread_id)
    assert thread.mailbox_id
    mailbox = await mailboxes.get(db, services.team_id, thread.mailbox_id)
    if mailbox.removed_at:
        return
    wishes = await preferences.get(db, services.team_id, mailbox.owner)
    with _patiently(mailbox, thread.finished_at or datetime.now(UTC)):
        account = await services.accounts.of(mailbox)
        for stored in (*await mails.replaced_by(db, thread_id), await mails.get(db, mailbox.id, mail_id)):
            if stored.ref and not identity_of(mailbox).wrote(Mail.model_validate(stored.content)):
                await account.mark_read(stored.ref, stored.message_id)
                if wishes.archive_on_send:
                    await account.archive(stored.ref, stored.message_id)


async def after_arrival(services: Services, sql: Sql, mailbox: Mailbox, stored: StoredMail, mail: Mail) -> None:
    if (await preferences.get(sql, services.team_id, mailbox.owner)).label_mail:
        await queue.enqueue(sql, "label_mail", after=1, mailbox_id=mailbox.id, mail_id=stored.id)


async def label_mail(services: Services, mailbox_id: int, mail_id: int) -> None:
    db = services.db
    mailbox = await mailboxes.get(db, services.team_id, mailbox_id)
    # In this order: a thread stores its triage before it ends.
    sorting = await threads.live_for_mail(db, mailbox_id, mail_id)
    stored = await mails.get(db, mailbox_id, mail_id)
    if not stored.triage and sorting:
        raise queue.Later(_pause_after(stored.received_at))
    if stored.triage and not mailbox.removed_at:
        with _patiently(mailbox, stored.received_at):
            account = await services.accounts.of(mailbox)
            await account.label(stored.ref, stored.message_id, LABELS[stored.triage["classification"]])


@contextmanager
def _patiently(mailbox: Mailbox, since: datetime) -> Iterator[None]:
    """Try again while the mailbox is down, for a day. What it refuses is left undone."""
    try:
        yield
    except ConnectorError as error:
        if not isinstance(error, Refused) and datetime.now(UTC) - since < _GIVE_UP_AFTER:
            # Trying a refused password often gets the account locked.
            raise queue.Later(900 if mailbox.problem else _pause_after(since)) from None
        log.warning("A mail in mailbox %s was left as it is: %s", mailbox.id, type(error).__name__)


def _pause_after(since: datetime) -> float:
    return min(1 + (datetime.now(UTC) - since).total_seconds() / 2, 900)


_GIVE_UP_FILING = timedelta(days=1)


async def file_sent(services: Services, approval_id: int, version: int) -> None:
    async with services.locks.hold(f"file:{approval_id}"):
        effect = await effects.get(services.db, approval_id, version)
        if not effect or not effect.payload or not effect.mailbox_id:
            return
        mailbox = await mailboxes.get(services.db, services.team_id, effect.mailbox_id)
        try:
            await (await services.accounts.of(mailbox)).file_sent(effect.payload, effect.ticket)
        except ConnectorError:
            age = datetime.now(UTC) - effect.started_at
            if not mailbox.removed_at and age < _GIVE_UP_FILING:
                raise queue.Later(min(age.total_seconds(), 900)) from None
        await effects.drop_payload(services.db, effect)
