"""Reads delivery reports: the standard form (RFC 3464), and the free text of Exim, qmail and their like."""

import re
from dataclasses import dataclass
from typing import NamedTuple

from agent.mail import phrases
from agent.mail.automated import is_mail_system
from agent.mail.charsets import clean, decode, one_line
from agent.mail.headers import Headers
from agent.mail.limits import Allowance
from agent.mail.message import Address, Returned
from agent.mail.people import people
from agent.mail.structure import Part, split_headers

_READ = 200_000
_RETURNED = (
    "message/rfc822",
    "message/global",
    "text/rfc822-headers",
    "message/rfc822-headers",
    "message/global-headers",
)
_FAILED = re.compile(
    r"undeliver|not (?:be )?delivered|(?:n[o'’]t|unable to|n't able to) (?:be )?deliver|fail|returned|rejected"
    r"|unzustellbar|non remis|no se puede entregar|non recapitabile|onbestelbaar|\b5\d\d[ -]",
    re.I,
)
_DELAYED = re.compile(
    r"\(delay\)|delayed|warning only|only a warning|not yet been delivered|will (?:retry|keep trying|be retried)"
    r"|delivery attempts will continue|could not send message for past",
    re.I,
)
_GAVE_UP = re.compile(r"permanent|given up|giving up|gave up", re.I)
_COPY = re.compile(
    r"(?im)^(?:[ -]*(?:this is a copy of|below this line|original message|the header of the original)"
    r"|(?:return-path|received|message-id|dkim-signature):)"
)
_ADDRESS = r"[\w.+'=-]{1,64}@[\w.-]{1,200}\w"
_REFUSAL = re.compile(r"(?<![\w.])5\d\d[ -]#?5\.\d{1,3}\.\d{1,3}\b|(?m:^[ \t<]{0,9}55\d[ -]\w)")
_RECIPIENT = re.compile(rf"(?i)\b(?:rcpt to|final-recipient): ?(?:rfc822; ?)?<?({_ADDRESS})")


@dataclass(frozen=True)
class Report:
    text: str
    failed_id: str | None = None
    returned: Returned | None = None


class _Outcome(NamedTuple):
    who: list[str]
    why: str

    def __str__(self) -> str:
        return f"{', '.join(self.who) or 'a recipient'}: {one_line(self.why, 400) or 'no reason was given'}"


def read_report(root: Part, sender: Address, text: str, automated: bool, allowance: Allowance) -> Report | None:
    """Returns None unless the mail is a mail system's own report. `text` is the mail's readable text."""
    parts = [part for part in root.walk() if part.type.endswith("delivery-status")]
    if not _is_from_a_server(root, sender, parts, text[:_READ], automated):
        return None
    copy = _COPY.search(text[:_READ])
    notice = text[: copy.start() if copy else _READ].strip()
    statuses = [clean(decode(part.content(_READ))).strip() for part in parts[:5]]
    # Some servers put the explanation for people in the part that is meant for machine-readable status.
    notice = notice or next((status for status in statuses if not re.match(r"[\w-]+:", status)), "")
    failures, delays = _statuses("\n\n".join(statuses))
    if not failures and not delays:
        words = f"{root.headers.text('subject')}\n{notice}"
        delivered = any(re.search(r"(?im)^action: *(?:deliver|relay|expand)", status) for status in statuses)
        if delivered or (_DELAYED.search(words) and not _GAVE_UP.search(words)):
            return Report(notice)
        if not _FAILED.search(words) and "x-failed-recipients" not in root.headers:
            return None
        failures = _from_words(root.headers, notice)
    lines = [f"Not delivered to {failure}" for failure in failures[:20]]
    lines += [f"Still trying to reach {delay}" for delay in delays[:20]]
    shown = "\n".join([*lines, "", notice]).strip()
    if not failures:
        return Report(shown)
    sent = _returned_headers(root, text[len(notice) : _READ], allowance)
    recipients = [address.lower() for failure in failures[:20] for address in failure.who]
    returned = Returned(recipients=recipients, subject=sent.text("subject") or None, date=sent.date())
    return Report(shown, _returned_id(root, sent, text), returned)


def _is_from_a_server(root: Part, sender: Address, statuses: list[Part], text: str, automated: bool) -> bool:
    """A person may paste or forward a report, so what is in it counts only if the sender is no person."""
    headers = root.headers
    if is_mail_system(headers, sender) or "x-failed-recipients" in headers:
        return True
    if statuses and root.type == "multipart/report":
        return True
    if phrases.FORWARD_SUBJECT.match(headers.text("subject", 200)) or "list-id" in headers:
        return False
    if statuses:
        return automated or not sender.name or not any(part.name or part.attached for part in statuses)
    if not _REFUSAL.search(text):
        return False
    # The refusal is of a mail from this report's own recipient: it comes with that mail's envelope or headers.
    own = {person.address.lower() for person in people(headers, "to")}
    senders = r"(?im)^[> \t]{0,9}" + ("(?:mail )?from" if automated else "mail from") + rf":.{{0,100}}?\b({_ADDRESS})"
    is_ours = not own.isdisjoint(found.lower() for found in re.findall(senders, text[:20_000]))
    has_copy = any(part.type in _RETURNED for part in root.walk())
    return (automated and (is_ours or has_copy or "in-reply-to" in headers)) or (is_ours and not sender.name)


def _statuses(status: str) -> tuple[list[_Outcome], list[_Outcome]]:
    """Lists the recipients whose delivery failed and those whose delivery is delayed, each with the reason."""
    failures, delays = [], []
    unfolded = re.sub(r"\n[ \t]+", " ", status)
    blocks: list[dict[str, str]] = [{}]
    for line in unfolded.split("\n"):
        name, _, value = line.partition(":")
        if not line or name.lower() in blocks[-1]:
            blocks.append({})
        blocks[-1][name.lower()] = re.sub(r"^\s*[\w-]{1,30} ?;", "", value[:1000]).strip()
    for fields in blocks:
        action, code = fields.get("action", "").lower(), fields.get("status", "")
        who = one_line(fields.get("original-recipient") or fields.get("final-recipient", ""), 320).strip("<>")
        outcome = _Outcome([who] if who else [], fields.get("diagnostic-code") or (code and f"status {code}"))
        if action.startswith("fail") or (not action and code.startswith("5")):
            failures.append(outcome)
        elif action.startswith("delay"):
            delays.append(outcome)
    return failures, delays


def _from_words(headers: Headers, notice: str) -> list[_Outcome]:
    notice = notice[:10_000]
    own = {person.address.lower() for name in ("from", "to") for person in people(headers, name)}
    mentioned = [found for found in re.finditer(_ADDRESS, notice) if found[0].lower() not in own]
    listed = [person.address for person in people(headers, "x-failed-recipients")]
    failed = listed or _RECIPIENT.findall(notice)[-1:] or [found[0] for found in mentioned[:1]]
    rest = notice[mentioned[0].end() :] if mentioned else notice
    code = r"(?<![\w.])[45]\d\d[ -](?!bytes).*(?:\n[ \t]+\S.*)*"
    answer = re.search(code, rest) or re.search(code, notice)
    return [_Outcome(failed[:20], answer[0] if answer else rest.lstrip(">:. \n").partition("\n\n")[0])]


def _returned_headers(root: Part, copy: str, allowance: Allowance) -> Headers:
    """The headers of the mail that failed: from a part of their own, or from the copy below the notice."""
    if part := next((part for part in root.walk() if part.type in _RETURNED), None):
        data = part.content(_READ).lstrip()
    else:
        start = re.search(r"(?m)^[\w-]{1,60}: ", copy)
        data = copy[start.start() :].encode() if start else b""
    return split_headers(memoryview(data), allowance)[0]


def _returned_id(root: Part, sent: Headers, text: str) -> str | None:
    if ids := sent.ids("message-id"):
        return ids[0]
    if copied := re.search(r"(?im)^[> \t]{0,9}message-id:\s{0,20}(<[!-;=?-~]{1,898}>)", text[:_READ]):
        return copied[1]
    named = root.headers.ids("x-original-message-id") or root.headers.ids("in-reply-to")
    return next(reversed(named or root.headers.ids("references")), None)
