"""A card's forms, submitted. A form that cannot be accepted stays open with what was typed."""

from agent.core.interrupts import Decision, Edit, Reject, Respond
from bot.approvals import modals
from bot.approvals.cards import load_card
from bot.approvals.decide import Refusal, decide
from bot.approvals.refusals import explain
from bot.services import Services
from bot.slack.card import Ref
from bot.slack.payloads import Payload, Submission, field_errors


async def edited(services: Services, form: Submission) -> Payload | None:
    card = await load_card(services, services.db, Ref.parse(form.metadata["ref"]).approval_id)
    if not card:
        return _refused(form, Refusal("gone"))
    if not card.type.read_edit:
        return _refused(form, Refusal("not_offered", card))
    return await _decide(services, form, Edit(card.type.read_edit(card, form)), may_have_gone=bool(card.unknown))


async def rejected(services: Services, form: Submission) -> Payload | None:
    return await _decide(services, form, Reject(form.text("words").strip()))


async def responded(services: Services, form: Submission) -> Payload | None:
    if not (words := form.text("words").strip()):
        return field_errors(form, {"words": "Write a few words."})
    return await _decide(services, form, Respond(words))


async def _decide(
    services: Services, form: Submission, decision: Decision, *, may_have_gone: bool = False
) -> Payload | None:
    async with services.db.transaction() as sql:
        outcome = await decide(services, sql, form.user, Ref.parse(form.metadata["ref"]), decision)
    # Clearing also closes the card's own modal, if the form was opened from there.
    return _refused(form, outcome, may_have_gone) if isinstance(outcome, Refusal) else {"response_action": "clear"}


def _refused(form: Submission, refusal: Refusal, may_have_gone: bool = False) -> Payload:
    ref, words = form.metadata["ref"], explain(refusal, form.user)
    if refusal.why == "old_version" and refusal.card:
        author = refusal.card.approval.author
        ref = refusal.card.ref
        who = f"<@{author}> changed the card" if author else "The card changed"
        words = f"{who} while you were typing. Your text is kept here. Submit it again to use it, or cancel."
        if may_have_gone:
            words = f"*A reply may have been sent already:* read the card first. {words}"
    return {"response_action": "update", "view": modals.with_notice(form, words, ref)}
