"""Applies the mechanical preferences to a model's draft, in code, so that they hold with any model."""

from collections.abc import Collection
from typing import Literal

from agent.mail.draft import Draft, without
from agent.memory.letter import Letter, first_name, read_letter, signs
from agent.memory.restyling import with_greeting, with_sign_off, with_signature
from agent.memory.rules import Kind, kind_of, values
from agent.memory.scopes import scopes_of
from store.mailboxes import Mailbox
from store.memories import Memory

Part = Literal["greeting", "sign_off", "signature", "cc"]


def apply_rules(
    in_force: list[Memory], mailbox: Mailbox, draft: Draft, spared: Collection[Part], name: str, language: str
) -> Draft:
    """Applies the rules to all but the `spared` parts of a draft. `name` is the recipient's."""
    # A mail has one greeting and one sign-off, and they are for whoever it addresses first.
    first = scopes_of(draft.to[:1])
    body = styled(draft.body, values([m for m in in_force if m.scope in first]), mailbox, spared, name, language)
    copies = [value for slot, value in values(in_force).items() if kind_of(slot) is Kind.CC and value]
    copies = [] if "cc" in spared else without(copies, [*draft.recipients, mailbox.address])
    return draft.model_copy(update={"body": body, "cc": draft.cc + copies})


def only_copies(memory: Memory) -> bool:
    """Whether it is a rule that adds someone in Cc, and nothing else."""
    return bool(memory.rules) and all(kind_of(slot) is Kind.CC and value for slot, value in memory.rules.items())


def provider_signature(mailbox: Mailbox) -> str:
    return str(mailbox.config.get("signature") or "").strip()


def styled(
    body: str, rules: dict[str, str], mailbox: Mailbox, spared: Collection[Part], name: str, language: str = ""
) -> str:
    """The text with the greeting, sign-off and signature of `rules`. With no `language`, its words suggest one."""
    if not rules and not provider_signature(mailbox):
        return body
    letter = original = read_letter(body, mailbox.name, name)
    language = language or letter.language
    greeting, sign_off = (rules.get(kind.slot(language)) for kind in (Kind.GREETING, Kind.SIGN_OFF))
    signature = rules.get(Kind.SIGNATURE)
    if signature is None and provider_signature(mailbox):
        signature = _from_provider(letter, mailbox)
    if greeting is not None and "greeting" not in spared:
        letter = with_greeting(letter, greeting, name)
    if sign_off is not None and "sign_off" not in spared:
        if signs(sign_off, mailbox.name):
            # "Sign off with Robin" asks for the name alone.
            sign_off, signature = "", signature or sign_off.rstrip(",")
        letter = with_sign_off(letter, sign_off)
    if signature is not None and "signature" not in spared:
        letter = with_signature(letter, signature)
    return body if letter == original else str(letter)


def _from_provider(letter: Letter, mailbox: Mailbox) -> str:
    signature = provider_signature(mailbox)
    if signature in letter.signature:
        return letter.signature
    return signature if first_name(mailbox.name) in signature else f"{letter.signature}\n{signature}".strip()
