"""Loads a card from the database and draws it, with what each feature adds."""

from dataclasses import replace

from agent.mail.message import Mail
from agent.reply.triage import Triage
from bot.approvals.frame import closed_card, open_card
from bot.services import Services
from bot.slack.blocks import Block, Message, button, modal
from bot.slack.card import Card, CardAction
from store import approvals, desks, effects, mailboxes, mails, threads
from store.database import Sql


async def load_card(sql: Sql, team_id: str, approval_id: int) -> Card | None:
    if not (approval := await approvals.get(sql, team_id, approval_id)):
        return None
    action = approval.action
    thread = await threads.get(sql, team_id, approval.thread_id)
    mailbox = await mailboxes.get(sql, team_id, thread.mailbox_id) if thread.mailbox_id else None
    mail_id = action.details.mail_id
    stored = await mails.get(sql, mailbox.id, mail_id) if mailbox and mail_id else None
    # Read in this order, an effect is never newer than the versions beside it.
    attempts = await effects.of_approval(sql, approval_id)
    return Card(
        approval=approval,
        action=action,
        desk=await desks.get(sql, team_id, approval.desk_id),
        thread=thread,
        effects=attempts,
        versions=await approvals.versions(sql, approval_id),
        mailbox=mailbox,
        stored=stored,
        mail=Mail.model_validate(stored.content) if stored else None,
        triage=Triage.model_validate(stored.triage) if stored and stored.triage else None,
    )


async def draw_card(
    services: Services, card: Card, *, short: bool = False, in_modal: bool = False
) -> tuple[Message, bool]:
    """The message, and whether it shows the whole of an open version."""
    kind = services.parts.kinds[card.action.kind]
    extras = [await add(services, card) for add in services.parts.card_extras]
    if replacement := next((each.replacement for each in extras if each.replacement), None):
        return replacement, False
    blocks = [block for each in extras for block in each.blocks]
    menu = {action_id: label for each in extras for action_id, label in each.menu.items()}
    if card.approval.state != "open":
        return closed_card(card, kind, blocks, menu), False
    face = kind.face(card, short)
    if in_modal and face.hint:
        # A modal has no thread to reply in.
        ask = [button("Ask for a change", CardAction.RESPOND, card.ref)] if "respond" in card.action.allowed else []
        has_one = any(each["action_id"] == CardAction.RESPOND for each in face.buttons)
        face = replace(face, hint="", buttons=face.buttons if has_one else [*face.buttons, *ask])
    return open_card(card, face, blocks, menu), face.whole


async def card_modal(services: Services, card: Card) -> Block:
    message, _ = await draw_card(services, card, in_modal=True)
    return modal("Countersign", message.blocks)
