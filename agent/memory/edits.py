"""Finds the mechanical rules in a person's edits of drafts and invitations."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta, tzinfo
from difflib import SequenceMatcher
from typing import Any

from agent.mail.blanks import choices_in
from agent.mail.draft import without
from agent.mail.message import Mail
from agent.memory.edited_letter import read_edit
from agent.memory.habits import Use, habit
from agent.memory.language import language_of
from agent.memory.letter import Letter, read_letter
from agent.memory.rules import Kind, kind_of, rule
from agent.memory.scopes import EVERYONE, circle_of
from store.choices import Choice
from store.memories import Content, Memory

MEETING = "schedule_meeting"

# Moving a meeting by no more than this shows a wish for a buffer, not for another time of day.
_NUDGE = timedelta(minutes=20)


@dataclass(frozen=True)
class Owner:
    name: str
    zone: tzinfo


def correspondent(choice: Choice) -> str:
    args = choice.action.args
    return str([*(args.get("to") or args.get("attendees") or []), ""][0]).lower()


def letters(choice: Choice, writer: str) -> tuple[Letter | None, Letter]:
    """The model's draft, if it wrote one, and the mail as approved."""
    people = Mail.model_validate(choice.mail).participants if choice.mail else []
    name = next((each.name for each in people if each.address.lower() == correspondent(choice)), "")
    drafted, sent = choice.proposed.args.get("body"), choice.action.args["body"].split()[:500]
    if offered := [each.body for each in choices_in(choice.proposed.args)]:
        drafted = max(offered, key=lambda body: SequenceMatcher(None, body.split()[:500], sent).ratio())
    if not drafted:
        return None, read_letter(choice.action.args["body"], writer, name)
    before = read_letter(drafted, writer, name)
    return before, read_edit(before, choice.action.args["body"], writer, name)


def draft_language(choice: Choice) -> str:
    """The language of the model's draft: as the model named it, or else as its words suggest."""
    named = choice.proposed.details.stored().get("language")
    return named or read_letter(choice.proposed.args.get("body") or "", "").language


def slots_edited(choice: Choice, owner: Owner) -> list[str]:
    return [slot for slot, use in _uses(choice, owner).items() if use.edited]


def rules_from(slot: str, history: Sequence[Choice], held: Sequence[Memory], owner: Owner) -> list[Content]:
    """The rules for `slot` that follow from `history`, whose last choice edited that slot."""
    uses = [use for choice in history if (use := _uses(choice, owner).get(slot))]
    ruling = [memory for memory in held if slot in memory.rules and memory.state == "active"]
    match kind_of(slot):
        case Kind.EARLIEST | Kind.LATEST:
            return _hours(slot, uses)
        case Kind.CC:
            return _copy(slot, uses)
        case Kind.GREETING | Kind.SIGN_OFF:
            uses = _spelled_alike(uses, [memory.rules[slot] for memory in ruling])
    return habit(slot, uses, ruling)


def _spelled_alike(uses: Sequence[Use], ruled: Sequence[str]) -> list[Use]:
    """Makes one habit of "Cheers" and "Cheers,". A rule keeps its spelling until two edits in a row have another."""

    def bare(phrase: str) -> str:
        return phrase.casefold().rstrip(" ,.!:，、。！：")

    last = [use.value for use in uses if use.edited][-2:]
    insisted = last if len(last) == 2 and last[0] == last[1] else []
    spelling = {bare(each): each for each in (*(use.value for use in uses), *ruled, *insisted)}
    return [replace(use, value=spelling[bare(use.value)]) for use in uses]


def _hours(slot: str, uses: Sequence[Use]) -> list[Content]:
    """An earliest or latest meeting time, if two meetings were moved the same way and none since broke that limit."""
    moved = [at for at, use in enumerate(uses) if use.edited][-2:]
    if len(moved) < 2:
        return []
    loosest = min if slot == Kind.EARLIEST else max
    limit = loosest(uses[at].value for at in moved)
    return [rule(slot, limit, EVERYONE)] if limit == loosest(use.value for use in uses[moved[0] :]) else []


def _copy(slot: str, uses: Sequence[Use]) -> list[Content]:
    """Proposes a Cc rule the second time that an address is added. It takes effect only if the person confirms."""
    circles = [circle_of(use.correspondent) for use in uses]
    scope = circles[0] if len(set(circles)) == 1 else EVERYONE
    return [replace(rule(slot, uses[-1].value, scope), state="proposed")] if len(uses) == 2 else []


def _uses(choice: Choice, owner: Owner) -> dict[str, Use]:
    args, proposed = choice.action.args, choice.proposed.args
    if choice.action.name == MEETING and "start" in args and "start" in proposed:
        found = _of_a_meeting(proposed, args, owner.zone)
    elif choice.action.name == "write_email" and args.get("body"):
        before, after = letters(choice, owner.name)
        # Whoever signs an English draft with "Ciao" has a habit for English mail.
        translated = not before or language_of(after.message) not in ("", language_of(before.message))
        language = after.language if translated else draft_language(choice)
        drafted = _parts(before, draft_language(choice)) if before else {}
        found = {slot: (value, drafted.get(slot) != value) for slot, value in _parts(after, language).items()}
        added = without(args.get("cc", []), [*proposed.get("to", []), *proposed.get("cc", [])]) if before else []
        found |= {Kind.CC.slot(each.lower()): (each.lower(), True) for each in added}
        if not before:
            # A hurried line written by hand does not say that greetings are unwanted.
            found = {slot: each for slot, each in found.items() if each[0]}
    else:
        return {}
    return {slot: Use(correspondent(choice), value, edited) for slot, (value, edited) in found.items()}


def _parts(letter: Letter, language: str) -> dict[str, str]:
    return {
        Kind.GREETING.slot(language): letter.pattern,
        Kind.SIGN_OFF.slot(language): letter.sign_off,
        Kind.SIGNATURE: letter.signature,
    }


def _of_a_meeting(proposed: dict[str, Any], args: dict[str, Any], zone: tzinfo) -> dict[str, tuple[str, bool]]:
    was, start = (datetime.fromisoformat(each["start"]).astimezone(zone) for each in (proposed, args))
    end = start + timedelta(minutes=args["minutes"])
    # A move to another day is a change of plan, and says nothing about preferred hours.
    shift = start - was if start.date() == was.date() else timedelta()
    found: dict[str, tuple[str, bool]] = {
        Kind.MINUTES: (str(args["minutes"]), args["minutes"] != proposed["minutes"]),
        Kind.EARLIEST: (f"{start:%H:%M}", shift > _NUDGE and was.hour < 11),
        Kind.LATEST: (f"{end:%H:%M}", -shift > _NUDGE and was.hour >= 15),
    }
    if timedelta() < abs(shift) <= _NUDGE:
        found[Kind.BUFFER] = (str(abs(shift) // timedelta(minutes=1)), True)
    return found
