"""Who may see and change whose memory, and who hears of it. Every command, button and form comes through here."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass

from agent.memory.book import Book, Refused
from bot.approvals.permissions import is_admin, is_approver
from bot.memory import notes
from bot.services import Services
from bot.slack.blocks import Message, says
from bot.slack.text import escape, mention
from store import audit, desks, mailboxes, posts
from store.mailboxes import Mailbox
from store.memories import Holder, Memory, Source


@dataclass(frozen=True)
class Access:
    """One person's checked right to one holder's memory."""

    services: Services
    user: str
    holder: Holder
    as_admin: bool = False
    mailbox: Mailbox | None = None

    @property
    def whose(self) -> str:
        """A phrase such as "your memory", in mrkdwn."""
        if self.mailbox:
            return f"the memory of {escape(self.mailbox.address)}"
        if not self.holder.user:
            return "the workspace's memory"
        return "your memory" if self.holder.user == self.user else f"{mention(self.holder.user)}'s memory"

    @property
    def command(self) -> str:
        return notes.command_for(self.holder, self.user, self.mailbox)

    @asynccontextmanager
    async def changing(self, source: Source = "typed", correspondent: str = "") -> AsyncIterator[Book]:
        """Opens the memory for one lesson, in a transaction. If `Refused` is raised inside, nothing changes."""
        async with self.services.db.transaction() as sql:
            book = await Book.by_hand(sql, self.holder, self.user, source, correspondent)
            yield book
            if book.changes:
                await self.account_for(book)

    def receipt(self, book: Book, note: str = "", *, read: bool = False) -> Message:
        if not book.changes:
            return says(f"Nothing changed: {self.whose} already has it that way.")
        heading = "" if self.holder.user == self.user else f"In {self.whose}"
        return notes.changed(book, heading, note, read=read, command=self.command)

    async def confirm(self, book: Book, memory: Memory) -> None:
        if self.holder.user and self.holder.user != self.user:
            raise Refused(f"Only {mention(self.holder.user)} can confirm this. They have been asked.")
        await book.confirm(memory)

    async def account_for(self, book: Book, *, read: bool = False) -> None:
        """Records a change to another's memory, and tells them of an admin's."""
        if self.holder.user == self.user:
            return
        await audit.record(
            book.sql,
            self.holder.team_id,
            "memory",
            actor=self.user,
            desk_id=self.mailbox.desk_id if self.mailbox else None,
            holder=self.holder.key,
            memories=[change.memory_id for change in book.changes],
        )
        if self.as_admin and (told := self.mailbox.owner if self.mailbox else self.holder.user):
            key = notes.learned_key(book.lesson.id)
            heading = f"{mention(self.user)} changed {self.whose if self.mailbox else 'your memory'}."
            content = notes.changed(book, heading, key, read=read).payload()
            await posts.note(book.sql, self.holder.team_id, key, content, recipient=told)


async def access_to(services: Services, user: str, holder_key: str) -> Access:
    """Checks that the person may see and change this holder's memory. Raises `Refused` if not."""
    holder, mailbox = Holder(services.team_id, holder_key), None
    if holder.user == user:
        return Access(services, user, holder)
    if holder.mailbox_id:
        mailbox = await mailboxes.get(services.db, services.team_id, holder.mailbox_id)
        if await is_approver(services, user, await desks.get(services.db, services.team_id, mailbox.desk_id)):
            return Access(services, user, holder, mailbox=mailbox)
    if await is_admin(services, user):
        return Access(services, user, holder, as_admin=True, mailbox=mailbox)
    if mailbox:
        raise Refused("Only that mailbox's approvers and admins can see or change its memory. Ask one of them.")
    whose = "someone else's" if holder.user else "the workspace's"
    raise Refused(f"Only admins can see or change {whose} memory. `/memory list` shows yours.")
