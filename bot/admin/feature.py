"""What operators decide about data: whose mail is read, how long it is kept, and when it is erased."""

from functools import partial

from bot.admin import chores
from bot.admin.notes import ERASED_CARD
from bot.admin.restore import warn_of_restore
from bot.admin.unpost import unpost
from bot.mail.excluded_senders import screen_stored_mail, screened
from bot.services import Services
from bot.setup.address_lists import allowed_domains, excluded_senders
from store.retention import ERASED


def install(services: Services) -> None:
    parts = services.parts
    allowed_domains(services.settings)  # A mistake in it shows now, and not when someone next connects.
    services.accounts.wrap = partial(screened, excluded_senders(services.settings))
    parts.startup.append(screen_stored_mail)
    parts.loops.append(chores.keep_up_chores)
    parts.jobs |= {
        "prune": chores.prune,
        "unpost": unpost,
    }
    parts.kinds[ERASED] = ERASED_CARD
    parts.card_extras.append(warn_of_restore)
