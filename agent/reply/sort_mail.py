"""The triage step: a rule for the sender, or else the model, and then the limits that neither may cross."""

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
    """Raises `ModelFailed`. A verdict that is already stored stands: a person may have brought the mail back."""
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
    # A "P.S." must not bury the question whose card it replaced.
    floors: list[Classification] = [each.triage["classification"] for each in replaced if each.triage]
    # Nobody in a team would know to look for a customer's mail among the ignored.
    if wanted == "show" or (context.mailbox.channel and not mail.automated and not me.wrote(mail)):
        floors.append("notify")
    triage = None
    if rule and wanted != "show":
        name = f"{'the workspace' if rule.holder == 'team' else 'your'} rule {rule.short_id} for {rule.scope}."
        triage = by_rule(mail, cast(Classification, wanted), name)
    shown = not triage or highest([triage.classification, *floors]) != "ignore"
    # A rule for a sender must not let a refund slip past the people who approve refunds.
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
