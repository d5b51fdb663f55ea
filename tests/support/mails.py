"""Mail for tests."""

from datetime import UTC, datetime
from email import policy
from email.message import EmailMessage
from email.utils import format_datetime, make_msgid

from tests.support.mail_servers import parse


def mail(
    body="Hi Robin,\n\nCould you look over the plan?\n\nBen",
    *,
    sender="Ben Okafor <ben@partner.example>",
    to="robin@acme.example",
    subject="The plan",
    answering=None,
    **headers,
):
    """Raw bytes. `answering` is another raw mail, and `reply_to="x"` sets the header Reply-To."""
    message = EmailMessage(policy.SMTP)
    message["From"], message["To"], message["Subject"] = sender, to, subject
    fields = {"date": format_datetime(datetime.now(UTC)), "message_id": make_msgid(domain="partner.example")}
    if answering:
        parent = parse(answering)
        fields["in_reply_to"] = parent["Message-ID"]
        fields["references"] = f"{parent['References'] or ''} {parent['Message-ID']}".strip()
    for name, value in (fields | headers).items():
        message[name.replace("_", "-").title()] = value
    message.set_content(body)
    return message.as_bytes()


def attaching(raw, name, content, kind="application/pdf"):
    message, (maintype, subtype) = parse(raw), kind.split("/")
    message.add_attachment(content, maintype=maintype, subtype=subtype, filename=name)
    return message.as_bytes()
