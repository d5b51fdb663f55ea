"""Looks up the address of the Google or Microsoft account that just signed in."""

from dataclasses import dataclass, field
from typing import Any

from agent.connectors.hosted.oauth import Secrets
from agent.connectors.providers import open_hosted
from agent.mail.addresses import is_address
from agent.mail.draft import unique, without
from bot.services import Services
from bot.setup.address_lists import why_not_allowed
from bot.setup.settings import SetupError


@dataclass(frozen=True)
class Login:
    address: str
    config: dict[str, Any]
    secrets: Secrets = field(repr=False)
    name: str | None = None
    aliases: list[str] = field(default_factory=list)

    def aliases_with(self, others: list[str]) -> list[str]:
        return without(unique([*others, *self.aliases]), [self.address])


async def identify(services: Services, provider: str, address: str, secrets: Secrets, *, shared: bool) -> Login:
    """Raises `SetupError` if the person signed in to another account than the one that they named."""
    config: dict[str, Any] = {"shared": shared} if provider == "microsoft" else {}
    profile = await open_hosted(provider, address, config, secrets, services.accounts.access).profile()
    if address.lower() not in map(str.lower, (profile.address, *profile.aliases, *profile.also_known_as)):
        raise SetupError(f"You signed in as {profile.address}, not {address}. Try again, and choose that account.")
    if provider == "gmail":
        config["signature"] = profile.signature
    name = address.partition("@")[0].replace(".", " ").title() if shared else profile.name or None
    # Drop aliases outside the allowed domains, or one private alias would stop the whole mailbox from connecting.
    aliases = [each for each in profile.aliases if is_address(each) and not why_not_allowed(services.settings, each)]
    return Login(profile.address, config, secrets, name, aliases)
