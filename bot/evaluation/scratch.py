"""The app as `serve` wires it, but on a temporary database and the local Slack, with no worker and no real mailbox."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from cryptography.fernet import Fernet

from bot.app import open_services
from bot.evaluation.case import Case
from bot.mail.intake import store_mail
from bot.playground.slack.server import LocalSlack
from bot.services import Services
from bot.setup.config import Config
from bot.setup.settings import Settings, SetupError
from store import desks, mailboxes, threads
from store.embedded import embedded_postgres, find_programs
from store.errors import StoreError
from store.threads import Thread

_EMPTY_CALENDAR = b"BEGIN:VCALENDAR\r\nVERSION:2.0\r\nPRODID:-//Countersign//EN\r\nEND:VCALENDAR\r\n"


@asynccontextmanager
async def scratch_app(settings: Settings, config: Config) -> AsyncIterator[Services]:
    try:
        find_programs()
    except StoreError:
        raise SetupError(
            "An evaluation runs in a temporary database, never in yours, and PostgreSQL is not installed here. "
            "Install it (apt install postgresql, or brew install postgresql)."
        ) from None
    async with AsyncExitStack() as stack:
        home = Path(stack.enter_context(TemporaryDirectory(prefix="countersign-eval-")))
        (home / "inbox").mkdir()
        (home / "calendar.ics").write_bytes(_EMPTY_CALENDAR)
        slack = await stack.enter_async_context(LocalSlack().running())
        own = {
            **{name.lower(): value for name, value in slack.environment.items()},
            "database_url": stack.enter_context(embedded_postgres(home / "postgres", durable=False)),
            "countersign_secret_key": Fernet.generate_key().decode(),
            "countersign_home": home,
            # Embeddings only choose among memories, and there are none.
            "countersign_embedding_model": None,
        }
        scratch = Settings.model_validate(settings.model_dump() | own)
        yield await stack.enter_async_context(open_services(scratch, config.model_copy(update={"agents": {}})))


async def thread_for(services: Services, case: Case) -> Thread:
    """Creates a mailbox and a thread for the case, in a workspace of its own so that cases cannot affect each other."""
    team_id, home = f"eval {case.name}", services.settings.home
    calendar = {"ics": str(home / "calendar.ics")} if case.has_calendar else {}
    async with services.db.transaction() as sql:
        desk = await desks.create(sql, team_id, "U0OWNER")
        await desks.save(sql, replace(desk, channel="C0SHARED" if case.shared else None))
        mailbox = await mailboxes.create(
            sql,
            team_id,
            desk_id=desk.id,
            address=case.me.address,
            name=case.me.name,
            aliases=list(case.me.aliases),
            provider="folder",
            config={"path": str(home / "inbox"), "outbox": str(home / "outbox"), **calendar},
            secret=services.vault.seal({}),
            cursor={},
        )
        stored, _ = await store_mail(sql, mailbox, case.name, case.mail)
        return await threads.create(sql, mailbox, "mail", mail_id=stored.id)
