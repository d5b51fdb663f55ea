"""Sends, forwards or saves an approved draft, and files the copy of a sent one in Sent."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from agent.connectors.account import MailAccount
from agent.connectors.errors import ConnectorError, Refused, RetryLater
from agent.core.gates import MailDetails
from agent.mail.compose import Outgoing, compose, compose_forward
from agent.mail.draft import Draft
from agent.mail.message import Address, Mail, Unreadable
from agent.mail.reader import read_mail
from bot.approvals.reconcile import retire
from bot.mail.intake import take_in
from bot.services import Prepared, Services
from store import effects, mails, queue, sent_ids, threads
from store.actions import Action
from store.approvals import Approval
from store.database import OUTAGES, Sql
from store.effects import Effect
from store.mailboxes import Mailbox

# Some servers file a copy themselves, a moment after the send. Ours waits for that, so that there is only one.
_FILE_AFTER = 2


class Unchecked(RetryLater):
    """The mailbox could not be read just before sending."""


@dataclass
class MailSend:
    services: Services
    mailbox: Mailbox
    approval: Approval
    action: Action
    outgoing: Outgoing | None = None

    async def prepare(self) -> Prepared:
        await self._last_checks()
        outgoing = await self._compose()
        ticket = await (await self.services.accounts.of(self.mailbox)).prepare(outgoing)
        return Prepared(ticket.get("message_id") or outgoing.message_id, ticket, outgoing.raw)

    async def act(self, effect: Effect) -> dict[str, Any]:
        assert self.outgoing
        account = await self.services.accounts.of(self.mailbox)
        receipt = await account.send(self.outgoing, effect.ticket)
        await note_sent_as(self.services.db, account, effect)
        return {"refused": receipt.refused} if receipt.refused else {}

    async def happened(self, effect: Effect) -> bool | None:
        account = await self.services.accounts.of(self.mailbox)
        if (verdict := await account.was_sent(effect.ticket)) is None:
            await asyncio.sleep(1)
            verdict = await account.was_sent(effect.ticket)
        if verdict:
            await note_sent_as(self.services.db, account, effect)
        return verdict

    async def _compose(self) -> Outgoing:
        original = ref = None
        if mail_id := self.action.details.mail_id:
            stored = await mails.get(self.services.db, self.mailbox.id, mail_id)
            original, ref = Mail.model_validate(stored.content), stored.ref or None
        draft, sender = Draft.model_validate(self.action.args), MailDetails.of(self.action).sender
        now = await self.services.people.now(self.mailbox.owner)
        try:
            self.outgoing = await self._write(draft, sender, original, ref, now)
        except ValueError as error:
            raise Refused("One of the addresses cannot be written in a mail. Edit the recipients.") from error
        return self.outgoing

    async def _write(
        self, draft: Draft, sender: Address, mail: Mail | None, ref: str | None, now: datetime
    ) -> Outgoing:
        return compose(draft, sender, mail, now, parent_ref=ref)

    async def _last_checks(self) -> None:
        """An answer from a mail client, or a newer mail from the sender, closes the approval here."""
        if not self.action.details.mail_id:
            return
        try:
            await take_in(self.services, self.mailbox.id)
        except ConnectorError as error:
            last = await effects.get(self.services.db, self.approval.id, self.approval.version - 1)
            if not last or last.report.get("cause") != Unchecked.__name__:
                advice = "Retry sends it even if I still cannot."
                raise Unchecked(f"I could not check for newer mail first. {error} {advice}") from error


class MailForward(MailSend):
    async def _write(
        self, draft: Draft, sender: Address, mail: Mail | None, ref: str | None, now: datetime
    ) -> Outgoing:
        assert mail
        if not (raw := await (await self.services.accounts.of(self.mailbox)).fetch(ref or "", mail.message_id)):
            raise Refused("The mail to forward is no longer in the mailbox.")
        try:
            # After a move it is found by its Message-ID, which another mail can share.
            found = await asyncio.to_thread(read_mail, raw)
            if (found.fingerprint, found.attachments) != (mail.fingerprint, MailDetails.of(self.action).attachments):
                raise Refused("The mail in the mailbox is not the one on this card. Ask for the forward again.")
            return await asyncio.to_thread(compose_forward, draft, sender, raw, now)
        except Unreadable as error:
            raise Refused(f"The mail to forward cannot be read: {error}.") from error

    async def _last_checks(self) -> None:
        """A forward answers nobody, so newer mail changes nothing."""


class DraftSave(MailSend):
    async def prepare(self) -> Prepared:
        # With no Message-ID in the ledger, the draft counts as the person's own reply once they send it.
        await self._compose()
        return Prepared("", {})

    async def act(self, effect: Effect) -> dict[str, Any]:
        assert self.outgoing
        await (await self.services.accounts.of(self.mailbox)).save_draft(self.outgoing)
        return {}

    async def happened(self, effect: Effect) -> bool:
        """Retry is offered: at worst it leaves a second copy in Drafts."""
        return False


async def after_sending(services: Services, sql: Sql, approval: Approval, effect: Effect) -> None:
    if effect.payload and effect.mailbox_id:
        await queue.enqueue(sql, "file_sent", after=_FILE_AFTER, approval_id=approval.id, version=effect.version)
    mail_id = approval.action.details.mail_id
    if approval.action.name == "write_email" and mail_id and effect.mailbox_id:
        for thread in await threads.live_for_mail(sql, effect.mailbox_id, mail_id):
            if thread.id != approval.thread_id:
                await retire(sql, thread.id, "answered")


async def note_sent_as(sql: Sql, account: MailAccount, effect: Effect) -> None:
    """The mail has gone, so a failure here must not make it seem otherwise."""
    with suppress(ConnectorError, *OUTAGES, OSError):
        if message_id := await account.sent_as(effect.ticket):
            await sent_ids.record(sql, effect, message_id)
