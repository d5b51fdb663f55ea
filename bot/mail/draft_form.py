"""The form in which a person edits a draft or writes a reply, and the reading of what they typed."""

from collections.abc import Mapping
from typing import Any

from pydantic import ValidationError

from agent.connectors.providers import identity_of
from agent.conversation.draft_worker import FORWARD_EMAIL, SAVE_DRAFT
from agent.core.gates import WRITE_EMAIL, MailDetails
from agent.mail.blanks import blanks_in, blanks_of, choices_in
from agent.mail.draft import Draft, Identity, reply_recipients, reply_subject
from agent.mail.message import Mail
from bot.slack.blocks import passage, small
from bot.slack.card import Card, FieldErrors, Form
from bot.slack.forms import long_field, read_long
from bot.slack.payloads import Submission
from bot.slack.text import one_line
from store.actions import Action, Details


def identity(card: Card) -> Identity:
    assert card.mailbox
    return identity_of(card.mailbox)


def latest_draft(card: Card) -> Action | None:
    """The card's draft, or the one that it showed before a question or a failure took its place."""
    actions = [card.action, *(each.action for each in reversed(card.versions))]
    return next((action for action in actions if "body" in action.args), None)


def draft_form(card: Card) -> Form:
    drafted = latest_draft(card)
    submit = "Save" if drafted and drafted.name == SAVE_DRAFT else "Send"
    original = "forwarded" if drafted and drafted.name == FORWARD_EMAIL else "quoted"
    details = MailDetails.of(drafted or card.action)
    if drafted:
        args = drafted.args
        to, cc, subject, body = args["to"], args.get("cc", []), args["subject"], args["body"]
    else:
        assert card.mail
        (to, cc), subject, body = reply_recipients(card.mail, identity(card)), reply_subject(card.mail), ""
    joins: dict[str, list[str]] = {}
    blocks = [
        small(f"From {details.sender}"),
        *long_field("to", "To", ", ".join(to), joins),
        *long_field("cc", "Cc", ", ".join(cc), joins, optional=True),
        *long_field("subject", "Subject", subject, joins, optional=not subject),
        *long_field("body", "Body", body, joins, multiline=True),
    ]
    if card.mail:
        blocks.append(small(f"The mail is {original} below your text."))
    if files := details.attachments:
        blocks += passage(f"Attached: {', '.join(files)}")
    if card.unknown:
        blocks.insert(0, small("⚠️ An earlier attempt may have been sent. Send only if you know that it was not."))
    return Form("Edit draft" if drafted else "Write a reply", submit, blocks, {"joins": joins})


def read_draft(card: Card, form: Submission) -> Action:
    typed = {name: read_long(form, name) for name in Draft.model_fields}
    # Slack trims each box, so an untouched body can come back without its outer white space.
    if typed["body"].strip() == card.action.args.get("body", "").strip():
        typed["body"] = card.action.args.get("body", "")
    return with_draft(card, checked(typed, card.mail))


def checked(typed: Mapping[str, Any], mail: Mail | None) -> Draft:
    """Raises `FieldErrors`."""
    try:
        draft = Draft.model_validate(typed)
    except ValidationError as error:
        raise FieldErrors({str(e["loc"][0]): _in_words(e["type"], e["msg"]) for e in error.errors()}) from None
    advice = "is a blank. Fill it in or delete it. To send it as it is, put a space between the brackets."
    left = {"subject": blanks_of(draft.model_copy(update={"body": ""}), mail), "body": blanks_in(draft.body)}
    if any(left.values()):
        raise FieldErrors({name: f"[[{one_line(found[0], 60)}]] {advice}" for name, found in left.items() if found})
    return draft


def with_draft(card: Card, draft: Draft, *, filled_in: bool = False) -> Action:
    """The card's action with a person's version of the mail, in place of whatever the model offered."""
    action, args = card.action, draft.model_dump()
    if "body" not in action.args and (earlier := latest_draft(card)):
        action = earlier.model_copy(update={"call_id": action.call_id})
    if "body" not in action.args:
        # A reply written by hand turns a question or a notice into a draft.
        as_draft = {"kind": WRITE_EMAIL.kind, "name": WRITE_EMAIL.name, "allowed": [*WRITE_EMAIL.allowed]}
        return action.model_copy(update={**as_draft, "args": args})
    if args == action.args:
        return action
    offered = [Draft.model_validate(action.args | {"body": each.body}) for each in choices_in(action.args)]
    completed = Details(completed="filled" if filled_in else "chosen" if draft in offered else "")
    changed = action.model_copy(update={"args": args})
    return changed if completed.completed == action.details.completed else changed.with_details(completed)


def unfinished(action: Action, mail: Mail | None) -> str:
    if choices_in(action.args):
        return "The card has more than one reply. Press the button under the one to send."
    if blanks_of(Draft.model_validate(action.args), mail):
        return "The draft has a blank. Press *Fill in*, or tell me here what goes in it."
    return ""


def _in_words(kind: str, message: str) -> str:
    return {"too_short": "Add at least one address.", "string_too_long": "This is too long. Shorten it."}.get(
        kind, message.removeprefix("Value error, ")
    )
