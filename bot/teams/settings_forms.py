"""`/inbox settings`: the forms for a mailbox's desk and its rules."""

from collections.abc import Mapping, Sequence
from typing import get_args

from agent.reply.triage import Intent
from bot.approvals.policy import usual_approvers
from bot.setup.rules import Rule, is_group
from bot.setup.timers import Timers, show_wait
from bot.slack.blocks import Block, Message, actions, aside, button, divider, given, option, plain, section, small
from bot.slack.forms import field, modal, text_box
from bot.slack.text import escape, listed, mention
from bot.teams.views import TeamAction
from store.desks import Desk
from store.mailboxes import Mailbox

MAX_RULES = 40
WAITS = {
    "remind_after": ("Remind after", "4h"),
    "escalate_after": ("Escalate after", "1d"),
    "expire_after": ("Expire after", "7d"),
    "undo_for": ("Undo window", "30s"),
}


def overview(rows: Sequence[tuple[Mailbox, Desk]]) -> Message:
    blocks: list[Block] = []
    for mailbox, desk in rows[:20]:
        place = f"<#{desk.channel}>" if desk.channel else f"the DM of {mention(desk.owner)}"
        rules = f" {len(desk.rules)} rule{'s' * (len(desk.rules) > 1)}." if desk.rules else ""
        takes = _takes(usual_approvers(desk), desk.quorum)
        summary = f"*{escape(mailbox.address)}*\nCards go to {place}. {takes}.{rules}"
        change = button("Change", TeamAction.SETTINGS, str(mailbox.id))
        blocks += [section(summary), actions(change, button("Rules", TeamAction.RULES, str(mailbox.id)))]
    if rows[20:]:
        blocks.append(small(f"{len(rows) - 20} more. Name one, as in /inbox settings {rows[20][0].address}."))
    return Message("Mailbox settings", blocks)


def settings_modal(mailbox: Mailbox, desk: Desk, groups: Mapping[str, str]) -> Block:
    timers = Timers.model_validate(desk.timers)
    only_channels = {"include": ["public", "private"]}
    channel = {"type": "conversations_select", "filter": only_channels, **given(initial_conversation=desk.channel)}
    wide = _checkbox("Post there even if the channel is public, or shared outside")
    waits = {
        name: field(
            name, label, text_box(show_wait(getattr(timers, name)), placeholder=f"Off. Like {like}"), optional=True
        )
        for name, (label, like) in WAITS.items()
    }
    escalate_to = timers.escalate_to if timers.escalate_to and not is_group(timers.escalate_to) else None
    person = {"type": "users_select", **given(initial_user=escalate_to)}
    readers = "Its members read the cards, and approvers can ask about all the mail. Empty is the owner's DM."
    blocks = [
        section(f"*{escape(mailbox.address)}*"),
        field("channel", "Channel", channel, optional=True, hint=readers),
        field("audience", "Audience", wide, optional=True),
        *_approver_fields(desk.approvers, desk.quorum, groups, "With none named, only the owner."),
        field("owner", "Owner", {"type": "users_select", "initial_user": desk.owner}),
        divider(),
        waits["remind_after"],
        waits["escalate_after"],
        field("escalate_to", "Escalate to", person, optional=True),
        waits["expire_after"] | {"hint": plain("If this is new or shorter, cards that already wait count from now.")},
        waits["undo_for"],
    ]
    opened = {name: getattr(desk, name) for name in ("owner", "channel", "approvers", "quorum", "timers")}
    metadata = {"mailbox": mailbox.id, "opened": opened}
    return modal("Mailbox settings", blocks, callback_id=TeamAction.SETTINGS, submit="Save", metadata=metadata)


def rules_modal(mailbox: Mailbox, desk: Desk) -> Block:
    blocks = [section(f"*{escape(mailbox.address)}*\nUsually: {_takes(usual_approvers(desk), desk.quorum)}.")]
    for rule in map(Rule.model_validate, desk.rules):
        words = f"*{escape(rule.label)}*\n{_takes(rule.approvers or usual_approvers(desk), rule.quorum)}."
        blocks.append(section(words, button("Remove", TeamAction.REMOVE_RULE, f"{mailbox.id} {rule.key}")))
    blocks.append(aside("Every rule that applies must be met. Rules are checked again after each edit."))
    if len(desk.rules) < MAX_RULES:
        blocks.append(actions(button("Add a rule", TeamAction.ADD_RULE, str(mailbox.id), "primary")))
    return modal("Rules", blocks)


def rule_modal(mailbox: Mailbox, tools: Sequence[str], groups: Mapping[str, str], parent_view: str) -> Block:
    def choice(values: Sequence[str]) -> Block:
        return {"type": "static_select", "options": [option(value.replace("_", " "), value) for value in values]}

    blocks = [
        section("*When* (all that you fill in must hold)"),
        field("intent", "The mail is about", choice(get_args(Intent)), optional=True),
        field("tool", "The action is", choice(tools), optional=True),
        field("domain", "A recipient is at", text_box(placeholder="example.com"), optional=True),
        field("new_recipient", "Recipients", _checkbox("One is new to the conversation"), optional=True),
        divider(),
        section("*Then it needs*"),
        *_approver_fields([], 2, groups, "With none named, the mailbox's usual approvers."),
    ]
    metadata = {"mailbox": mailbox.id, "parent": parent_view}
    return modal("Add a rule", blocks, callback_id=TeamAction.ADD_RULE, submit="Add", metadata=metadata)


def _approver_fields(approvers: Sequence[str], quorum: int, groups: Mapping[str, str], hint: str) -> list[Block]:
    people, chosen = [id for id in approvers if not is_group(id)], [id for id in approvers if is_group(id)]
    options = {id: option(f"@{groups.get(id, id)}", id) for id in list(dict.fromkeys([*chosen, *groups]))[:100]}
    picker = {"type": "multi_users_select", **given(initial_users=people)}
    blocks = [field("approvers", "Approvers", picker, optional=True, hint=hint)]
    if options:
        initial = given(initial_options=[options[id] for id in chosen])
        menu = {"type": "multi_static_select", "options": [*options.values()], **initial}
        blocks.append(field("groups", "Approver groups", menu, optional=True))
    count = {"type": "number_input", "is_decimal_allowed": False, "initial_value": str(quorum), "min_value": "1"}
    return [*blocks, field("quorum", "How many must approve", count)]


def _takes(approvers: Sequence[str], quorum: int) -> str:
    return f"{quorum} approval{'s' * (quorum != 1)} from {listed(map(mention, approvers), 'or')}"


def _checkbox(label: str) -> Block:
    return {"type": "checkboxes", "options": [option(label, "yes")]}
