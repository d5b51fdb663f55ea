"""Keeps the mailbox in step with Slack: files sent copies, marks answered mail as read, and labels sorted mail."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

from agent.connectors.errors import ConnectorError, Refused
from agent.connectors.providers import identity_of
from agent.mail.message import Mail
from bot.approvals.cards import load_card
from bot.services import Services
from store import effects, mailboxes, mails, preferences, queue, snapshots, threads
from store.database import Sql
from store.effects import Effect
from store.mailboxes import Mailbox
from store.mails import StoredMail
from store.threads import Thread

log = logging.getLogger(__name__)

LABELS = {"respond": "Countersign/Reply", "notify": "Countersign/Notice", "ignore": "Countersign/Ignored"}

_GIVE_UP_AFTER = timedelta(days=1)
# Some servers file a copy themselves, a moment after the send. Ours waits for that, so that there is only one.
_FILE_AFTER = 2


async def file_later(sql: Sql, effect: Effect, *, and_put_away: bool = False, after: float = _FILE_AFTER) -> None:
    sent = {"approval_id": effect.approval_id, "version": effect.version}
    await queue.enqueue(sql, "file_sent", after=after, **sent, and_put_away=and_put_away)


async def file_sent(services: Services, approval_id: int, version: int, and_put_away: bool = False) -> None:
    """File a sent mail's copy in Sent. With `and_put_away`, first put away the mail that it answered."""
    async with services.locks.hold(f"file:{approval_id}"):
        card = await load_card(services, services.db, approval_id)
        if not card or not (mailbox := card.mailbox):
            return
        if and_put_away and card.stored:
            try:
                await _put_away(services, card.thread, mailbox, card.stored)
            except queue.Later as later:
                # A job of its own tries again, so that it does not hold up the copy.
                mail = {"thread_id": card.thread.id, "mail_id": card.stored.id}
                await queue.enqueue(services.db, "put_away", after=later.seconds, **mail)
        if not (effect := next((each for each in card.effects if each.version == version), None)) or not effect.payload:
            return
        try:
            await (await services.accounts.of(mailbox)).file_sent(effect.payload, effect.ticket)
        except ConnectorError:
            age = datetime.now(UTC) - effect.started_at
            if not mailbox.removed_at and age < _GIVE_UP_AFTER:
                # A new job, which does not put the mail away again: its owner may have marked it unread since.
                await file_later(services.db, effect, after=min(age.total_seconds(), 900))
                return
        await effects.drop_payload(services.db, effect)


async def put_away(services: Services, thread_id: int, mail_id: int) -> None:
    snapshot = await snapshots.of_thread(services.db, services.team_id, thread_id)
    assert snapshot.mailbox
    stored = await mails.get(services.db, snapshot.mailbox.id, mail_id)
    await _put_away(services, snapshot.thread, snapshot.mailbox, stored)


async def _put_away(services: Services, thread: Thread, mailbox: Mailbox, dealt_with: StoredMail) -> None:
    """Mark a mail as read, with those whose cards it replaced, and archive them if the owner wants that."""
    if mailbox.removed_at:
        return
    wishes = await preferences.get(services.db, services.team_id, mailbox.owner)
    with _patiently(mailbox, thread.finished_at or datetime.now(UTC)):
        account = await services.accounts.of(mailbox)
        for stored in (*await mails.replaced_by(services.db, thread), dealt_with):
            if stored.ref and not identity_of(mailbox).wrote(Mail.model_validate(stored.content)):
                await account.mark_read(stored.ref, stored.message_id)
                if wishes.archive_on_send:
                    await account.archive(stored.ref, stored.message_id)


async def label_later(sql: Sql, mailbox: Mailbox, stored: StoredMail) -> None:
    if (await preferences.get(sql, mailbox.team_id, mailbox.owner)).label_mail:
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
