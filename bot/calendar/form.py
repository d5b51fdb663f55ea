"""The form in which a person edits a meeting, and the reading of what they chose."""

from datetime import UTC, datetime, tzinfo

from pydantic import ValidationError

from agent.calendar.meeting import MAX_ATTENDEES, MAX_MINUTES, MIN_MINUTES, Meeting, MeetingDetails
from agent.calendar.zones import moment, stored_zone
from bot.slack.blocks import small
from bot.slack.card import Card, FieldErrors, Form
from bot.slack.forms import field, text_box
from bot.slack.payloads import Submission
from store.actions import Action

_TYPED = ("title", "minutes", "attendees", "location", "description")


def meeting_form(card: Card) -> Form:
    meeting, zone = Meeting.model_validate(card.action.args), stored_zone(MeetingDetails.of(card.action).zone)
    start = meeting.start.astimezone(zone)
    length = {"type": "number_input", "is_decimal_allowed": False, "initial_value": str(meeting.minutes)}
    blocks = [
        field("title", "Title", text_box(meeting.title)),
        field("date", "Date", {"type": "datepicker", "initial_date": f"{start:%Y-%m-%d}"}),
        field("time", "Time", {"type": "timepicker", "initial_time": f"{start:%H:%M}"}, hint=f"In {zone}"),
        field("minutes", "Minutes", length),
        field("attendees", "Attendees", text_box(", ".join(meeting.attendees)), optional=True),
        field("location", "Location", text_box(meeting.location), optional=True),
        field("description", "Description", text_box(meeting.description, multiline=True), optional=True),
        small("The calendar is checked first. A new clash comes back to the card."),
    ]
    if card.unknown:
        blocks.insert(0, small("⚠️ An earlier invitation may have been sent. Go on only if you know that it was not."))
    return Form("Edit meeting", "Schedule", blocks)


def read_meeting(card: Card, form: Submission) -> Action:
    errors: dict[str, str] = {}
    start = before = Meeting.model_validate(card.action.args).start
    try:
        start = _start(form, before, stored_zone(MeetingDetails.of(card.action).zone))
    except FieldErrors as wrong:
        errors = wrong.errors
    try:
        meeting = Meeting.model_validate({"start": start, **{name: form.text(name) for name in _TYPED}})
    except ValidationError as error:
        for fault in error.errors():
            name = str(fault["loc"][0])
            errors["date" if name == "start" else name] = _in_words(name, fault["type"], fault["msg"])
    if errors:
        raise FieldErrors(errors)
    return card.action.model_copy(update={"args": meeting.model_dump(mode="json")})


def _start(form: Submission, before: datetime, zone: tzinfo) -> datetime:
    try:
        chosen = datetime.fromisoformat(f"{form.text('date')}T{form.text('time')}").replace(tzinfo=zone)
        real = moment(chosen, zone)
    except (ValueError, OverflowError):
        raise FieldErrors({"time" if form.text("date") else "date": "Choose a date and a time."}) from None
    if real.time() != chosen.time():
        raise FieldErrors({"time": "The clocks skip that time on that day. Choose another."})
    # When the clocks go back, a time occurs twice. If the person left it unchanged, keep the original moment.
    start = before if before.astimezone(zone) == chosen else real
    if start <= (now := datetime.now(UTC)):
        wrong = "date" if chosen.date() < now.astimezone(zone).date() else "time"
        raise FieldErrors({wrong: "That is in the past."})
    return start


def _in_words(name: str, kind: str, message: str) -> str:
    if name == "minutes":
        return f"Give a whole number from {MIN_MINUTES} to {MAX_MINUTES:,}."
    words = {"too_long": f"Invite at most {MAX_ATTENDEES} people.", "string_too_long": "This is too long. Shorten it."}
    return words.get(kind, message.removeprefix("Value error, "))
