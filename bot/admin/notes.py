"""The cards and messages that people see after text is pruned or erased, or a backup is restored."""

from bot.services import ActionType
from bot.slack.blocks import Block, Message, says, small, warning
from bot.slack.card import Face
from store.retention import ERASED

_NO_TEXT = "The text of this card is no longer kept"

ERASED_CARD = ActionType(
    kind=ERASED,
    face=lambda card, short: Face(_NO_TEXT, [small(_NO_TEXT)], []),
    title=lambda card: _NO_TEXT,
    done="Done",
)


def blank() -> Message:
    return says("This message was erased.")


def restored() -> Block:
    return warning("Restored from a backup.", "This may have been sent or dealt with since. Check before you approve.")
