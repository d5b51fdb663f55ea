"""What the evaluations on a person's own mail share."""

from agent.core.fence import fence
from bot.setup.settings import Settings, SetupError, reveal
from store import mailboxes, past_mails
from store.database import Sql
from store.mailboxes import Mailbox

USUAL_MAILS = 100


def require_database(settings: Settings) -> None:
    """Opening the embedded database would make an empty one."""
    if not reveal(settings.database_url) and not (settings.home / "postgres" / "data").exists():
        raise SetupError(f"{settings.home} holds no database. Set COUNTERSIGN_HOME or DATABASE_URL.")


async def mailbox_named(sql: Sql, address: str) -> Mailbox:
    for team_id in await past_mails.teams(sql):
        if mailbox := await mailboxes.named(sql, team_id, address):
            return mailbox
    raise SetupError(f"{address} is not connected. `countersign mailbox list` shows what is.")


def same_substance(sent: str) -> str:
    """The judge's criterion for a mail whose real reply is known."""
    return (
        "The reply agrees in substance with this one, which the owner really sent: the same answers, decisions and "
        f"facts. Wording, greetings and the time chosen for a meeting do not matter.\n{fence(sent)}"
    )
