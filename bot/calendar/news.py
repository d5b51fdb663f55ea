"""Closes the card of a meeting that was asked for in Slack when an attendee writes again: they may have called it off.

The card of a meeting that a mail asked for is replaced by intake, like any other card about that mail.
"""

from agent.mail.message import Mail
from bot.approvals import lifecycle
from store import approvals, mails, threads
from store.database import Sql
from store.mails import StoredMail


async def notice_news(sql: Sql, stored: StoredMail, mail: Mail) -> None:
    if mail.automated or not mail.parents:
        return
    for approval in await approvals.meetings(sql, stored.mailbox_id, booked=False):
        attendees = {each.lower() for each in approval.action.args["attendees"]}
        mail_id = approval.action.details.mail_id
        if mail_id and attendees & set(mail.authors):
            asked = await mails.get(sql, stored.mailbox_id, mail_id)
            thread = await threads.get(sql, approval.team_id, approval.thread_id)
            if not thread.mail_id and asked.conversation == stored.conversation:
                await lifecycle.retire(sql, thread.id, "replaced")
