"""What a typed reply to a card means. Only these exact words approve; a model reads the rest, and never as approval."""

import re
from typing import Literal

_YES = (
    r"(?:yes|yeah|yep|yup|y|ok|okay|k|sure|fine|good|great|perfect|lgtm|looks good|sounds good|go ahead|do it"
    r"|\+1|👍[🏻-🏿]?)"
)
_SEND = re.compile(
    rf"(?:{_YES} )?(?:please )?(?:send(?: it| this| that| the draft)?(?: now)?|approve)(?: please| thanks)?"
)
_BARE_YES = re.compile(rf"(?:{_YES}|(?:{_YES} )?approved|ja|oui|s[ií]|✅)(?: please| thanks)?")
_THANKS = re.compile(r"(?:(?:ok|okay|great) )?(?:thanks|thank you)")
_CLOSE = re.compile(r"(?:dismiss|reject)(?: it)?")


def meaning(text: str) -> Literal["send", "yes", "thanks", "close", "feedback"]:
    # A question mark stays, so "send it?" is a question.
    words = " ".join(re.sub(r"[.,!:*_'\"“”‘’–—-]", " ", text.lower()).split())
    if _SEND.fullmatch(words):
        return "send"
    if _THANKS.fullmatch(words):
        return "thanks"
    if _CLOSE.fullmatch(words):
        return "close"
    return "yes" if _BARE_YES.fullmatch(words) else "feedback"
