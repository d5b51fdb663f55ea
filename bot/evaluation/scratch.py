"""The app as `serve` wires it, but on a temporary database and the local Slack, with no worker and no real mailbox."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from cryptography.fernet import Fernet

from agent.memory.scopes import holder_of
from agent.reply.triage import Triage
from bot.app import open_services
from bot.evaluation.case import Case
from bot.mail.intake import store_mail
from bot.playground.slack.server import LocalSlack
from bot.services import Services
from bot.setup.config import Config
from bot.setup.settings import Settings, SetupError
from store import desks, mailboxes, mails, memories, threads
from store.embedded import embedded_postgres, find_programs
from store.errors import StoreError
from store.memories import Holder
from store.threads import Thread

_EMPTY_CALENDAR = b"BEGIN:VCALENDAR\r\nVERSION:2.0\r\nPRODID:-//Countersign//EN\r\nEND:VCALENDAR\r\n"
_NEEDS_A_REPLY = Triage(classification="respond", reason="", intent="other", priority="normal", summary="")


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
            # Past mail is ranked in the owner's own database, and memories are few enough to be ranked by words.
            "countersign_embedding_model": None,
        }
        scratch = Settings.model_validate(settings.model_dump() | own)
        # An operator's look-ups would answer about today, and not about the day of a case.
        alone = config.model_copy(update={"agents": {}, "mcp_servers": {}})
        yield await stack.enter_async_context(open_services(scratch, alone))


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
        stored, _ = await store_mail(sql, mailbox, case.answered.ref if case.answered else case.name, case.mail)
        if case.answered:
            await mails.set_triage(sql, stored.id, _NEEDS_A_REPLY.model_dump())
            for memory in case.answered.memories:
                holder = Holder.team(team_id) if memory.holder == "team" else holder_of(mailbox)
                await memories.write(sql, holder, None, memory)
        return await threads.create(sql, mailbox, "mail", mail_id=stored.id)
