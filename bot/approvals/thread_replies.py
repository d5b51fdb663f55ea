"""Words typed in a card's Slack thread."""

from agent.core.interrupts import Approve, Decision, Respond
from bot.approvals import notes
from bot.approvals.cards import load_card
from bot.approvals.decide import Refusal
from bot.approvals.permissions import decide, refusal_to_act
from bot.approvals.private_reply import tell
from bot.approvals.refusals import explain
from bot.approvals.typed_words import meaning
from bot.services import Services
from bot.slack.blocks import Message, says
from bot.slack.card import Card, Ref
from bot.slack.payloads import Said
from store import approvals, audit, posts, threads
from store.approvals import Approval
from store.database import Sql


async def hear_reply(services: Services, sql: Sql, said: Said) -> bool:
    """Takes a message in a thread that a card heads, until that card is settled."""
    approval_id = await posts.card_at(sql, services.team_id, said.channel, said.thread_ts) if said.thread_ts else None
    approval = await approvals.get(sql, services.team_id, approval_id) if approval_id else None
    if not approval or approval.state == "settled":
        return False
    await reply_to_card(services, sql, said, approval.id)
    return True


async def reply_to_card(services: Services, sql: Sql, said: Said, approval_id: int) -> None:
    approval = await approvals.get(sql, services.team_id, approval_id)
    assert approval
    await threads.lock(sql, approval.thread_id)
    await approvals.lock(sql, services.team_id, approval_id)
    card = await load_card(sql, services.team_id, approval_id)
    assert card
    meant = meaning(said.text)
    refusal = await refusal_to_act(services, said.user, card, card.approval.version, sql=sql)
    if (
        refusal
        and refusal.why == "decided"
        and _is_redrafting(card)
        and meant == "feedback"
        and said.text
        and not said.has_files
    ):
        await threads.feed(sql, card.thread.id, said.text, said.user)
    elif refusal:
        await audit.about(sql, card.approval, "refused", actor=said.user, why=refusal.why)
        await tell(sql, said, says(explain(refusal, said.user)))
    elif said.has_files or not said.text:
        await answer(services, sql, said, says("I cannot read or attach files, so nothing changed. Say it in words."))
    elif meant == "send" and card.action.kind not in ("question", "notice"):
        await _send(services, sql, said, card)
    elif meant == "yes" and card.action.kind == "draft":
        await answer(services, sql, said, notes.which_yes(card))
    elif meant == "yes" and "approve" in card.action.allowed:
        await answer(services, sql, said, says("To go ahead, use the card's button. Or tell me what to change."))
    else:
        await _decide(services, sql, said, card, Respond(said.text))


async def answer(services: Services, sql: Sql, said: Said, message: Message) -> None:
    """Reply to a message, once, in the place where it was typed."""
    thread_ts = said.thread_ts or (None if said.in_dm else said.ts)
    await posts.note(
        sql, services.team_id, f"re:{said.key}", message.payload(), channel=said.channel, thread_ts=thread_ts
    )


async def announce_redraft(services: Services, sql: Sql, approval: Approval) -> None:
    """Slack notifies nobody of a changed message, so a line in the thread does."""
    if approval.version == 1:
        return
    before = (await approvals.versions(sql, approval.id))[-2]
    if before.decision == "respond" and before.action.args == approval.action.args:
        words = "I left it as it was." + (" My answer is on the card." if approval.action.description else "")
    elif before.decision == "respond":
        words = (
            "I have a question first: see the card." if approval.action.kind == "question" else "The card is updated."
        )
    elif before.action.kind != "trouble":
        words = "⚠️ That did not go through cleanly. The card says why."
    else:
        return
    content = says(f"<@{before.actor}> {words}").payload()
    await posts.note_under_card(sql, approval.team_id, approval.id, f"new:{approval.id}:{approval.version}", content)


async def _send(services: Services, sql: Sql, said: Said, card: Card) -> None:
    shown_at = card.approval.shown_at
    if "approve" not in card.action.allowed or card.action.kind == "trouble":
        await answer(services, sql, said, says("There is no draft to send yet. Tell me what it should say."))
    elif not shown_at or said.at <= shown_at:
        await answer(
            services, sql, said, says("Nothing was sent: you had not seen all of this version. Review the card.")
        )
    elif card.unknown:
        await answer(
            services, sql, said, says("This may have been sent already. To send it anyway, press *Send again*.")
        )
    else:
        await _decide(services, sql, said, card, Approve())


async def _decide(services: Services, sql: Sql, said: Said, card: Card, decision: Decision) -> None:
    outcome = await decide(services, sql, said.user, Ref(card.approval.id, card.approval.version), decision)
    if isinstance(outcome, Refusal):
        await tell(sql, said, says(explain(outcome, said.user)))


def _is_redrafting(card: Card) -> bool:
    retrying = card.action.kind == "trouble" and card.approval.decision == "approve"
    return card.approval.state == "decided" and (card.approval.decision == "respond" or retrying)
