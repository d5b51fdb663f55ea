"""The triage step: uses a rule for the sender or else the model, then keeps the verdict within fixed limits."""

from typing import cast

from langchain_core.language_models import BaseChatModel

from agent.core.context import Context
from agent.mail.message import Mail
from agent.memory.recall import triage_guidance
from agent.memory.rules import Kind, ruling
from agent.memory.scopes import correspondent_of
from agent.reply.triage import Classification, Triage, bounded, by_rule, classify, highest
from store import mails


async def sort_mail(model: BaseChatModel, needs_intent: bool, context: Context) -> Triage:
    """Triages the mail, unless a verdict is stored (a person may have brought it back). Raises `ModelFailed`."""
    stored, mail = context.stored, context.mail
    assert stored
    if stored.triage:
        return Triage.model_validate(stored.triage)
    db, me = context.db, context.me
    replaced = await mails.replaced_by(db, context.thread)
    senders = [correspondent_of(mail, me), *(each for each in mail.authors if not me.owns(each))]
    in_force = await context.memories_for(senders)
    rule = ruling(in_force).get(Kind.TRIAGE)
    wanted = rule.rules[Kind.TRIAGE] if rule else None
    # A mail ranks at least as high as those whose cards it replaced, so that a "P.S." cannot bury a question.
    floors: list[Classification] = [each.triage["classification"] for each in replaced if each.triage]
    # A shared mailbox never ignores a person's mail: nobody in the team would know to look for it.
    if wanted == "show" or (context.mailbox.channel and not mail.automated and not me.wrote(mail)):
        floors.append("notify")
    triage = None
    if rule and wanted != "show":
        name = f"{'the workspace' if rule.holder == 'team' else 'your'} rule {rule.short_id} for {rule.scope}."
        triage = by_rule(mail, cast(Classification, wanted), name)
    shown = not triage or highest([triage.classification, *floors]) != "ignore"
    # Approval rules can depend on the intent, so the model is asked for it even when a sender's rule decides.
    needs_intent = needs_intent or any(each.get("intent") for each in context.desk.rules)
    if not triage or (shown and needs_intent):
        unanswered = [Mail.model_validate(each.content) for each in replaced]
        advice = await triage_guidance(context, in_force, f"{mail.subject}\n{mail.text}")
        judged = await classify(model, mail, unanswered, me, await context.now(), advice)
        triage = judged.model_copy(update=triage.model_dump(include={"classification", "reason"})) if triage else judged
    ceiling: Classification = "notify" if mail.automated or me.wrote(mail) or not mail.reply_to else "respond"
    triage = bounded(triage, at_least=highest(floors), at_most=ceiling)
    await mails.set_triage(db, stored.id, triage.model_dump())
    return triage
