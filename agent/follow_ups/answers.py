"""Which mail a follow-up is about, and what counts as an answer to it. In doubt, the reminder still fires."""

import re
from datetime import UTC, datetime

from agent.connectors.providers import identity_of
from agent.core.gates import MailDetails
from agent.mail.draft import Identity
from agent.mail.message import Address, Mail
from store import follow_ups, mails
from store.actions import Action
from store.approvals import Approval
from store.database import Sql
from store.effects import Effect
from store.follow_ups import FollowUp
from store.mailboxes import Mailbox

_PREFIXES = re.compile(r"^(\s*(re|aw|sv|antw|odp|res|fwd?|wg|tr)(\[\d+])?\s*:)+", re.I)


def about(follow_up: FollowUp) -> Mail | None:
    return Mail.model_validate(follow_up.mail) if follow_up.mail else None


def is_answer(mail: Mail, follow_up: FollowUp, me: Identity) -> bool:
    """Whether the mail answers the follow-up. The caller checks that it arrived after `follow_up.since`."""
    if not follow_up.unless_answered or follow_up.unsent or mail.automated or me.wrote(mail):
        return False
    if not set(mail.authors) & set(follow_up.awaited):
        return False
    if not (asked := about(follow_up)):
        return True
    chain = {*asked.parents, asked.message_id}
    if mail.message_id and mail.message_id in chain:
        return False
    # Some mail clients drop the references, and keep the subject.
    return bool(chain & set(mail.parents)) or _topic(mail) == _topic(asked) != ""


def _topic(mail: Mail) -> str:
    return " ".join(_PREFIXES.sub("", mail.subject).casefold().split())


async def attach(sql: Sql, follow_up: FollowUp, mailbox: Mailbox, mail: Mail, ref: str) -> FollowUp:
    """Ties a follow-up to a mail. By default it awaits the recipients of our mail, or the author of a mail to us."""
    me, now = identity_of(mailbox), datetime.now(UTC)
    ours = me.wrote(mail)
    others = [person.address.lower() for person in mail.to or mail.cc] if ours else mail.authors
    awaited = follow_up.awaited or [each for each in dict.fromkeys(others) if each and not me.owns(each)]
    since = min(mail.date, now) if ours and mail.date and mail.date.tzinfo else now
    return await follow_ups.attach(sql, follow_up.id, mail.model_dump(mode="json"), ref, awaited, since)


async def as_sent(sql: Sql, mailbox: Mailbox, approval: Approval, effect: Effect) -> Mail:
    """Rebuilds a sent mail from its approval, because its copy may not be in Sent yet."""
    args, details = approval.action.args, MailDetails.of(approval.action)
    parents, names = [], {}
    if mail_id := details.mail_id:
        original = Mail.model_validate((await mails.get(sql, mailbox.id, mail_id)).content)
        parents = [each for each in (*original.parents, original.message_id) if each]
        names = {person.address.lower(): person.name for person in original.participants if person.name}
    to, cc = ([Address(name=names.get(a.lower(), ""), address=a) for a in args.get(key, [])] for key in ("to", "cc"))
    sender = details.sender
    return Mail(
        message_id=effect.external_id,
        parents=parents,
        sender=sender,
        reply_to=[sender],
        to=to,
        cc=cc,
        subject=args.get("subject", ""),
        date=effect.started_at,
        text=args.get("body", ""),
        full_text=args.get("body", ""),
    )


def is_mail(action: Action) -> bool:
    """Whether approving the action sends a mail, to which an answer could come."""
    return action.kind in ("draft", "forward")
