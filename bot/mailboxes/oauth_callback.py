"""Where the browser ends after a sign-in, when the operator has set a public URL.

The state says which Slack user asked for the link, but not who followed it. Someone could pass their link to a
colleague and so be given the colleague's mailbox. The page therefore names the Slack user, and asks.
"""

from dataclasses import asdict
from html import escape

from aiohttp import web

from agent.connectors.hosted import oauth
from bot.mailboxes.sign_in import hand_in
from bot.services import Services
from bot.slack.client import SLACK_ERRORS
from store import sign_ins

CALLBACK_PATH = "/oauth/callback"

_EXPIRED = "This sign-in has expired or was used already. In Slack, start again with <code>/inbox connect</code>."
_HEADERS = {
    "Cache-Control": "no-store",
    "Referrer-Policy": "no-referrer",
    "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'",
}


async def signed_in(services: Services, request: web.Request) -> web.Response:
    if not services.settings.countersign_public_url:
        raise web.HTTPNotFound
    answer = oauth.read_redirect(request.raw_path)
    sign_in = await sign_ins.waiting_for(services.db, services.team_id, answer.state) if answer else None
    if not answer or not sign_in:
        return _page(_EXPIRED, 400)
    if answer.code and "confirmed" not in request.query:
        try:
            name = (await services.people.get(sign_in.user_id)).name
        except SLACK_ERRORS:
            return _page("Slack is not answering. Reload this page in a moment.", 503)
        link = escape(f"?{request.rel_url.raw_query_string}&confirmed=yes")
        return _page(
            f"<b>{escape(name)}</b> ({sign_in.user_id} in Slack) will be able to read the mail of "
            f"<b>{escape(sign_in.address)}</b> and send from it.<p>If someone sent you the sign-in link, close this "
            f'page.<p><a href="{link}">That is me, and I started this in Slack. Connect it.</a>'
        )
    async with services.db.transaction() as sql:
        taken = await hand_in(services, sql, sign_in, answer=asdict(answer))
    return _page("You can close this page. I will message you in Slack.") if taken else _page(_EXPIRED, 400)


def _page(words: str, status: int = 200) -> web.Response:
    page = (
        '<!doctype html><html lang="en"><meta name="viewport" content="width=device-width"><title>Countersign</title>'
        f'<body style="font: 1.1rem/1.5 system-ui; max-width: 32rem; margin: 4rem auto; padding: 0 1rem"><p>{words}'
    )
    return web.Response(text=page, status=status, content_type="text/html", headers=_HEADERS)
