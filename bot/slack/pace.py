"""Spreads a mailbox's flood of mail over time, so that it delays no other mailbox and no click."""

import time

# Slack takes about one card a second in a conversation, so starting faster gains nothing.
_GAP = 0.25
_AT_ONCE = 10


class Pace:
    def __init__(self) -> None:
        self._last_start: dict[int, float] = {}

    def wait(self, mailbox_id: int) -> float:
        """Reserves a start time for the mailbox's next mail, and returns how many seconds away it is."""
        now = time.monotonic()
        start = max(self._last_start.get(mailbox_id, 0) + _GAP, now - _GAP * (_AT_ONCE - 1))
        self._last_start[mailbox_id] = start
        return max(start - now, 0)
