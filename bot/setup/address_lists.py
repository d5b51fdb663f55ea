"""The operator's two lists: the domains whose mailboxes may be connected, and the senders who are kept out."""

from agent.mail.addresses import AddressList
from bot.setup.settings import Settings, SetupError


def allowed_domains(settings: Settings) -> AddressList:
    return _read("COUNTERSIGN_ALLOWED_DOMAINS", settings.countersign_allowed_domains)


def excluded_senders(settings: Settings) -> AddressList:
    return _read("COUNTERSIGN_EXCLUDED_SENDERS", settings.countersign_excluded_senders)


def why_not_allowed(settings: Settings, address: str) -> str | None:
    allowed = allowed_domains(settings)
    if not allowed or address in allowed:
        return None
    return (
        f"{address} cannot be connected: only {', '.join(sorted(allowed.entries))} may be. "
        "Whoever runs Countersign can change COUNTERSIGN_ALLOWED_DOMAINS."
    )


def _read(name: str, typed: str) -> AddressList:
    try:
        return AddressList(typed)
    except ValueError as error:
        raise SetupError(f"{name} is wrong: {error}.") from None
