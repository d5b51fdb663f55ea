"""The Bolt app. Each listener parses, hands over to the handler that a feature registered, and then acknowledges.

A handler that raises is not acknowledged, so Slack delivers an event again, and shows a person that a click failed.
"""

import logging
import re

from slack_bolt.async_app import AsyncAck, AsyncApp
from slack_bolt.authorization import AuthorizeResult
from slack_bolt.response import BoltResponse

from bot.approvals.hear import hear
from bot.approvals.policy import Unverified
from bot.approvals.private_reply import tell
from bot.services import Services
from bot.setup.settings import reveal
from bot.slack.blocks import says
from bot.slack.client import RateLimited, Unanswered
from bot.slack.payloads import Click, Command, Payload, Said, Submission, field_errors

log = logging.getLogger(__name__)

_ANY = re.compile(".*")
_SLACK_IS_BUSY = (Unverified, RateLimited, Unanswered)
_TRY_AGAIN = "Slack did not answer my checks, so nothing changed. Try again in a minute."


def build_bolt(services: Services) -> AsyncApp:
    parts = services.parts

    async def authorize() -> AuthorizeResult:
        return AuthorizeResult(
            enterprise_id=None, team_id=services.team_id, bot_user_id=services.bot_user_id, bot_id=services.bot_id
        )

    quiet = logging.getLogger("slack_bolt")
    quiet.setLevel(logging.ERROR)
    app = AsyncApp(
        name="countersign",
        logger=quiet,
        client=services.slack.web,
        authorize=authorize,
        signing_secret=reveal(services.settings.slack_signing_secret) or "unused in Socket Mode",
        process_before_response=True,
    )

    @app.action(_ANY)
    async def on_click(ack: AsyncAck, body: Payload) -> None:
        click = Click.parse(body)
        # A link button is reported too, and needs no handler.
        if handler := parts.clicks.get(click.action_id):
            try:
                await handler(services, click)
            except _SLACK_IS_BUSY:
                async with services.db.transaction() as sql:
                    await tell(sql, click, says(_TRY_AGAIN))
        await ack()

    @app.view(_ANY)
    async def on_form(ack: AsyncAck, body: Payload) -> None:
        form = Submission.parse(body)
        try:
            answer = await parts.forms[form.callback_id](services, form)
        except _SLACK_IS_BUSY:
            answer = field_errors(form, {"": _TRY_AGAIN})
        await ack(**(answer or {}))

    @app.command(_ANY)
    async def on_command(ack: AsyncAck, body: Payload) -> None:
        command = Command.parse(body)
        try:
            answer = await parts.commands[command.name](services, command)
        except _SLACK_IS_BUSY:
            answer = says(_TRY_AGAIN)
        await ack(**(answer.payload() if answer else {}))

    @app.event(_ANY)
    async def on_event(event: Payload) -> None:
        if handler := parts.events.get(event["type"]):
            await handler(services, event)
        elif event["type"] in ("message", "app_mention") and (said := Said.parse(event, services.bot_user_id)):
            await hear(services, said)

    @app.error
    async def on_error(error: Exception) -> BoltResponse:
        log.error("A request from Slack failed", exc_info=error)
        return BoltResponse(status=500, body="")

    return app
