"""The daily digest."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime
from typing import Self

from bot.inbox.action_ids import InboxAction
from bot.inbox.list_views import Entry, counted, line, more_on_home, rows, waits
from bot.slack.blocks import Block, Message, actions, aside, button, divider, header, section, small


@dataclass(frozen=True)
class Period:
    """The day and the span of time that one digest covers. The digest's Clear button carries it."""

    day: date
    since: datetime
    to: datetime

    def __str__(self) -> str:
        return f"{self.day} {self.since.timestamp()} {self.to.timestamp()}"

    @classmethod
    def parse(cls, value: str) -> Self:
        day, since, to = value.split()
        return cls(date.fromisoformat(day), *(datetime.fromtimestamp(float(each), UTC) for each in (since, to)))


@dataclass(frozen=True)
class Digest:
    period: Period
    waiting: Sequence[Entry]
    waiting_count: int
    notices: Sequence[Entry]
    notice_ids: Sequence[int]
    ignored: int

    @property
    def is_empty(self) -> bool:
        return not (self.waiting_count or self.notice_ids or self.ignored)


def digest_message(digest: Digest, *, cleared: int = 0) -> Message:
    day, notices = digest.period.day, len(digest.notice_ids)
    waiting = waits(digest.waiting_count) if digest.waiting_count else "Nothing needs an answer"
    blocks = [header(f"Your mail, {day:%A} {day.day} {day:%B}"), section(f"*{waiting}*")]
    blocks += rows(digest.waiting, digest.waiting_count)
    gist = [waiting]
    if notices:
        gist.append(counted(notices, "notice"))
        blocks += [divider(), section(f"*{gist[-1]}*")]
        for entry in digest.notices:
            blocks += [line(entry.title, entry.opener()), small(entry.gist or "No summary.")]
        blocks += more_on_home(notices - len(digest.notices))
        blocks.append(actions(clear_button(digest.notice_ids, digest.period)))
        blocks.append(aside("Clearing them also marks their mail as read."))
    if cleared:
        blocks += [divider(), section(f"✅ You cleared {counted(cleared, 'notice')}.")]
    if digest.ignored:
        gist.append(f"{digest.ignored:,} ignored")
        blocks += [divider(), aside(f"I ignored {counted(digest.ignored, 'mail')}. `/inbox ignored` shows which.")]
    return Message(f"Your digest: {' · '.join(gist)}", blocks)


def clear_button(notice_ids: Sequence[int], period: Period | None = None) -> Block:
    """The button carries the id of the newest notice counted, so that later ones are not cleared unseen."""
    return button("Clear all notices", InboxAction.CLEAR_NOTICES, f"{max(notice_ids)} {period or ''}".strip())
