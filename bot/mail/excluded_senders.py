"""Keeps excluded senders out: from now on at each account, and once for what was stored before."""

import hashlib

from agent.connectors.account import MailAccount
from agent.connectors.providers import identity_of
from agent.connectors.screening import Screen, ScreenedAccount
from agent.mail.addresses import AddressList
from agent.mail.message import Mail
from bot.approvals.lifecycle import erase_thread
from bot.services import Services
from bot.setup.address_lists import excluded_senders
from store import indexes, mailboxes, retention, screenings
from store.mailboxes import Mailbox


def screened(excluded: AddressList, mailbox: Mailbox, account: MailAccount) -> MailAccount:
    return ScreenedAccount(account, Screen(excluded, identity_of(mailbox))) if excluded else account


async def screen_stored_mail(services: Services) -> None:
    """Runs before any job does, and only when the list has changed."""
    excluded = excluded_senders(services.settings)
    digest = hashlib.sha256(" ".join(sorted(excluded.entries)).encode()).hexdigest() if excluded else ""
    if digest == await screenings.last(services.db, services.team_id):
        return
    for mailbox in await mailboxes.connected(services.db, services.team_id):
        # An index cannot say whose mail is in it, so it is built again.
        await indexes.drop(services.db, mailbox.id)
        if excluded:
            await _screen_mailbox(services, mailbox.id, Screen(excluded, identity_of(mailbox)))
    await screenings.record(services.db, services.team_id, digest)


async def _screen_mailbox(services: Services, mailbox_id: int, screen: Screen) -> None:
    db = services.db

    async def stopped(table: screenings.Table) -> list[int]:
        rows = screenings.stored(db, table, mailbox_id)
        return [id async for id, mail in rows if screen.stops(Mail.model_validate(mail))]

    mail_ids = await stopped("mails")
    carded = await retention.mails_on_waiting_cards(db, services.team_id)
    waiting = {thread_id for thread_id, mail_id in carded.items() if mail_id in mail_ids}
    for thread_id in sorted(waiting.union(await screenings.unfinished_threads(db, mail_ids))):
        await erase_thread(services, thread_id, "excluded")
    await retention.scrub_mails(db, mail_ids)
    await screenings.delete(db, "found_mails", await stopped("found_mails"))
    await screenings.delete(db, "follow_ups", await stopped("follow_ups"))
