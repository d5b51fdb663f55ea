"""Reads delivery reports: the standard form (RFC 3464), and the free text of Exim, qmail and their like."""

import re
from dataclasses import dataclass

from agent.mail.automated import is_mail_system
from agent.mail.charsets import clean, decode, one_line
from agent.mail.headers import Headers
from agent.mail.limits import Allowance
from agent.mail.message import Address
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


@dataclass(frozen=True)
class Report:
    text: str
    failed_id: str | None = None


def read_report(root: Part, sender: Address, text: str, allowance: Allowance) -> Report | None:
    """Returns None unless the mail is a mail system's own report. `text` is the mail's readable text."""
    parts = [part for part in root.walk() if part.type.endswith("delivery-status")]
    official = parts and root.type == "multipart/report"
    if not official and not is_mail_system(sender) and "x-failed-recipients" not in root.headers:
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
    failed_id = _returned_id(root, text, allowance) if failures else None
    return Report("\n".join([*lines, "", notice]).strip(), failed_id)


def _statuses(status: str) -> tuple[list[str], list[str]]:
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
        who = fields.get("original-recipient") or fields.get("final-recipient") or "a recipient"
        why = fields.get("diagnostic-code") or (f"status {code}" if code else "no reason was given")
        outcome = f"{one_line(who, 320).strip('<>')}: {one_line(why, 400)}"
        if action.startswith("fail") or (not action and code.startswith("5")):
            failures.append(outcome)
        elif action.startswith("delay"):
            delays.append(outcome)
    return failures, delays


def _from_words(headers: Headers, notice: str) -> list[str]:
    notice = notice[:10_000]
    own = {person.address.lower() for name in ("from", "to") for person in people(headers, name)}
    mentioned = [m for m in re.finditer(r"[\w.+'=-]{1,64}@[\w.-]{1,200}\w", notice) if m[0].lower() not in own]
    failed = [person.address for person in people(headers, "x-failed-recipients")] or [m[0] for m in mentioned[:1]]
    rest = notice[mentioned[0].end() :] if mentioned else notice
    answer = re.search(r"(?<![\w.])[45]\d\d[ -].*(?:\n[ \t]+\S.*)*", rest)
    why = answer[0] if answer else rest.lstrip(">:. \n").partition("\n\n")[0]
    return [f"{', '.join(failed[:20]) or 'a recipient'}: {one_line(why, 400) or 'no reason was given'}"]


def _returned_id(root: Part, text: str, allowance: Allowance) -> str | None:
    for part in root.walk():
        if part.type in _RETURNED:
            headers, _ = split_headers(memoryview(part.content(_READ).lstrip()), allowance)
            if ids := headers.ids("message-id"):
                return ids[0]
    if copied := re.search(r"(?im)^[> \t]{0,9}message-id:\s{0,20}(<[!-;=?-~]{1,898}>)", text[:_READ]):
        return copied[1]
    named = root.headers.ids("x-original-message-id") or root.headers.ids("in-reply-to")
    return next(reversed(named or root.headers.ids("references")), None)
