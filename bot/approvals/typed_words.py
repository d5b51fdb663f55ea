"""What a typed reply to a card means. Only these exact words count: no model reads a reply as approval."""

import re
from typing import Literal

_YES = (
    r"(?:yes|yeah|yep|yup|y|ok|okay|k|sure|fine|good|great|perfect|lgtm|looks good|sounds good|go ahead|do it|\+1|👍)"
)
_SEND = re.compile(
    rf"(?:{_YES} )?(?:please )?(?:send(?: it| this| that| the draft)?(?: now)?|approve)(?: please| thanks)?"
)
_BARE_YES = re.compile(
    rf"(?:{_YES}|(?:{_YES} )?approved|ja|oui|s[ií]|thumbsup|white check mark)(?: please| thanks| skin tone \d)?"
)


def meaning(text: str) -> Literal["send", "yes", "feedback"]:
    # A question mark stays, so "send it?" is a question.
    words = " ".join(re.sub(r"[.,!:*_'\"“”‘’–—-]", " ", text.lower()).split())
    if _SEND.fullmatch(words):
        return "send"
    return "yes" if _BARE_YES.fullmatch(words) else "feedback"
