"""The foot of Home: each mailbox's health, and the person's settings."""

from collections.abc import Sequence

from bot.inbox.action_ids import InboxAction
from bot.inbox.list_views import connect_button, line
from bot.inbox.preferences_form import DAYS
from bot.slack.blocks import Block, actions, aside, button, listed, one_line, section, when
from store.mailboxes import Mailbox
from store.preferences import Preferences

_MOST_MAILBOXES = 5


def mailbox_rows(mailboxes: Sequence[Mailbox], person: str) -> list[Block]:
    blocks = []
    for mailbox in sorted(mailboxes, key=lambda each: (not each.problem, each.owner != person))[:_MOST_MAILBOXES]:
        blocks += _mailbox(mailbox, mailbox.owner == person)
    if (more := len(mailboxes) - _MOST_MAILBOXES) > 0:
        blocks.append(aside(f"…and {more:,} more. Any that is not working is listed first."))
    has_own = any(mailbox.owner == person for mailbox in mailboxes)
    return [*blocks, actions(connect_button("Connect another", primary=False) if has_own else connect_button())]


def _mailbox(mailbox: Mailbox, owned: bool) -> list[Block]:
    shared = f" · shared in <#{mailbox.channel}>" if mailbox.channel else ""
    if mailbox.problem and mailbox.problem_since:
        reconnect = button("Reconnect", "connect.reconnect", str(mailbox.id), "primary") if owned else None
        return [
            line(f"🔴 {mailbox.address}\n{one_line(mailbox.problem, 300)}", reconnect),
            aside(f"Not working since {when(mailbox.problem_since)}{shared}"),
        ]
    disconnect = button("Disconnect", "connect.disconnect", str(mailbox.id)) if owned else None
    state = f"Working · checked {when(mailbox.checked_at)}" if mailbox.checked_at else "Connecting…"
    return [line(f"{'🟢' if mailbox.checked_at else '⚪'} {mailbox.address}", disconnect), aside(state + shared)]


def settings_rows(wishes: Preferences, *, paused: bool) -> list[Block]:
    quiet = f"{wishes.quiet_from:%H:%M} to {wishes.quiet_to:%H:%M}" if wishes.quiet_from else "off"
    tidying = ["mark answered mail as read"]
    tidying += ["archive it"] if wishes.archive_on_send else []
    tidying += ["label mail as it is sorted"] if wishes.label_mail else []
    lines = [
        f"*Daily digest:* {f'at {wishes.digest_at:%H:%M}' if wishes.digest_at else 'off'}",
        f"*Quiet hours:* {quiet}",
        f"*Working hours:* {wishes.work_from:%H:%M} to {wishes.work_to:%H:%M}, {_days(wishes.work_days)}",
        f"*In your mailbox:* {listed(tidying)}",
    ]
    pause = [] if paused else [button("Pause", InboxAction.PAUSE)]
    return [section("\n".join(lines)), actions(button("Change settings", InboxAction.SETTINGS), *pause)]


def _days(days: Sequence[int]) -> str:
    if len(days) > 2 and days[-1] - days[0] == len(days) - 1:
        return f"{DAYS[days[0]]} to {DAYS[days[-1]]}"
    return listed(DAYS[day] for day in days)
