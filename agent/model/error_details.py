"""What a model's server said about a failure.

Its words can quote the mail, so they go only to the person, with keys masked. The log gets its codes.
"""

import json
import re

import openai

from agent.model.masking import mask

_LONGEST_QUOTE = 240
_CODE = re.compile(r"[A-Za-z][\w.\[\]]{0,59}", re.ASCII)


def codes_of(error: BaseException) -> str:
    """All of an error that may be logged: its type, the server's codes for it, and the type of its first cause."""
    named = {name: getattr(error, name, None) for name in ("code", "type", "param", "request_id")}
    codes = [f"{name} {code}" for name, code in named.items() if isinstance(code, str) and _CODE.fullmatch(code)]
    status = [f"status {error.status_code}"] if isinstance(error, openai.APIStatusError) else []
    causes = [error]
    while len(causes) < 10 and (cause := causes[-1].__cause__ or causes[-1].__context__):
        causes.append(cause)
    first = [f"from {type(causes[-1]).__name__}"] if causes[1:] and not status else []
    return mask(", ".join([type(error).__name__, *status, *codes, *first]))


def hide_key(error: openai.APIError, key: str) -> None:
    """Takes our own key out of the server's words. Masking knows only keys of the usual shapes."""
    if len(key) > len("none"):
        error.body = json.loads(json.dumps(error.body, default=str).replace(json.dumps(key)[1:-1], "[key]"))


def words_of(error: openai.APIError) -> str:
    """A sentence to add to ours, or nothing."""
    body = error.body
    text = (body.get("message") or body.get("detail")) if isinstance(body, dict) else body
    # The refusal of a key quotes part of it, and a proxy answers with a whole page.
    if isinstance(error, openai.AuthenticationError) or not isinstance(text, str) or text.lstrip().startswith("<"):
        return ""
    text = " ".join(mask(text).split())
    return text and f" It said: “{text[:_LONGEST_QUOTE]}{'…' * (len(text) > _LONGEST_QUOTE)}”"
