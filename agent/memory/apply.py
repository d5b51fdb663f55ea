"""Applies the mechanical preferences to a model's draft, in code, so that they hold with any model."""

import re

from agent.mail.draft import Draft, without
from agent.memory.letter import NAME, Letter, first_name, read_letter, signs
from agent.memory.own_words import words_of
from agent.memory.restyling import with_greeting, with_sign_off, with_signature
from agent.memory.rules import Kind, kind_of, values
from agent.memory.scopes import scopes_of
from store.mailboxes import Mailbox
from store.memories import Memory

_AS_IT_IS = r"verbatim|word for word|exactly (this|as)|(say|write|send|reply) exactly|nothing else"
_TONE = rf"formal|casual|chummy|more professional|förmlich|formel|{_AS_IT_IS}"
_ABOUT_GREETING = re.compile(rf"greet|salutation|anrede|\b(open|start|begin) (it )?with|address (him|her|them)|{_TONE}")
_ABOUT_SIGN_OFF = re.compile(
    r"sign(ing)?[ -]?(it )?off(?! on\b)|closing(?! (date|time|day|price|costs?|on|at|down)\b)|grußformel"
    rf"|\b(end|close|finish) (it )?with|{_TONE}"
)
_ABOUT_SIGNATURE = re.compile(
    r"(?<!his )(?<!her )(?<!their )signatur|\bsign (it |this )?(as|with|from)|\b(my|no) (full |first |last )?name"
    rf"|{_AS_IT_IS}"
)
_FEWER_RECIPIENTS = re.compile(
    r"\b(no|not|don['’]?t|without|drop|remove|skip)\b[^.,;]{0,25}\b(cc|copy|copying)\b|\bprivately\b"
    r"|\b(only|just) (to|reply|answer|send)\b|\b(reply|answer|send)\b[^.,;]{0,25}\bonly\b"
)
_LEAVE_OUT = re.compile(r"\b(no|not|don['’]?t|without|drop|remove|skip|off|out)\b")


def apply_rules(in_force: list[Memory], mailbox: Mailbox, draft: Draft, words: str = "", *, name: str = "") -> Draft:
    """Applies the rules to a draft, except where the person's `words` ask otherwise. `name` is the recipient's."""
    said = words.lower()
    # A mail has one greeting and one sign-off, and they are for whoever it addresses first.
    first = scopes_of(draft.to[:1])
    body = styled(draft.body, values([each for each in in_force if each.scope in first]), mailbox, said, name)
    copies = [value for slot, value in values(in_force).items() if kind_of(slot) is Kind.CC and value]
    copies = [each for each in without(copies, [*draft.recipients, mailbox.address]) if not _left_out(each, said)]
    return draft.model_copy(update={"body": body, "cc": draft.cc + copies})


def provider_signature(mailbox: Mailbox) -> str:
    return str(mailbox.config.get("signature") or "").strip()


def styled(body: str, rules: dict[str, str], mailbox: Mailbox, said: str, name: str) -> str:
    """The text with the greeting, sign-off and signature of `rules`. `said` is in lower case."""
    if not rules and not provider_signature(mailbox):
        return body
    letter = original = read_letter(body, mailbox.name, name)

    def wanted(slot: str, about: re.Pattern[str], written: str) -> str | None:
        spoken_of = slot not in rules or about.search(said) or _dictated(said, written) or _refused(said, rules[slot])
        return None if spoken_of else rules[slot]

    greeting = wanted(Kind.GREETING.slot(letter.language), _ABOUT_GREETING, letter.greeting)
    sign_off = wanted(Kind.SIGN_OFF.slot(letter.language), _ABOUT_SIGN_OFF, letter.sign_off)
    signature = wanted(Kind.SIGNATURE, _ABOUT_SIGNATURE, letter.signature if "\n" in said else "")
    if sign_off and signs(sign_off, mailbox.name):
        # "Sign off with Robin" asks for the name alone.
        sign_off, signature = "", signature or sign_off.rstrip(",")
    if greeting is not None:
        letter = with_greeting(letter, greeting, name)
    if sign_off is not None:
        letter = with_sign_off(letter, sign_off)
    if Kind.SIGNATURE not in rules and provider_signature(mailbox) and not _ABOUT_SIGNATURE.search(said):
        signature = _from_provider(letter, mailbox)
    if signature is not None:
        letter = with_signature(letter, signature, said)
    return body if letter == original else str(letter)


def _from_provider(letter: Letter, mailbox: Mailbox) -> str:
    signature = provider_signature(mailbox)
    if signature in letter.signature:
        return letter.signature
    return signature if first_name(mailbox.name) in signature else f"{letter.signature}\n{signature}".strip()


def _dictated(said: str, written: str) -> bool:
    """Whether the person gave these words: in quotes, or as a clause or a line of its own."""
    phrase = re.escape(written.lower().rstrip(",.!:"))
    before, after = r"^|[\n\"“‘'.!:,]|\b(?:use|say|with|write|put)", r"$|[\n\"”’',.!]|instead|here|this|at the"
    return bool(phrase and re.search(rf"({before}) ?{phrase} ?({after})", said))


def _refused(said: str, value: str) -> bool:
    """As in "drop the cheers" or "dear, not hey"."""
    phrase = " ".join(words_of(value.replace(NAME, "")))
    no = r"no|not|n['’]?t (?:say|use|write|put)|without|drop|remove|skip|lose|instead of"
    return bool(phrase and re.search(rf"(?:{no}) (?:the )?\W?{phrase}\b", said))


def _left_out(address: str, said: str) -> bool:
    named = re.split(r"[.@+_-]", address.lower())[0] in re.findall(r"\w+", said)
    return bool(_FEWER_RECIPIENTS.search(said) or (named and _LEAVE_OUT.search(said)))
