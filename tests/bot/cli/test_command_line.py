"""The `countersign` command, run as an operator runs it."""

import hashlib
import hmac
import json
import time
from urllib.parse import parse_qs, urlencode, urlsplit

import aiohttp
import yaml

from bot.server import build_http, serving
from tests.support.mail_servers import ImapBox, free_port, parse
from tests.support.mails import mail
from tests.support.world import eventually


async def test_a_mailbox_is_added_served_listed_and_removed(unstarted_world):
    world = unstarted_world
    robin, box, port = world.person("Robin Hale"), ImapBox(world.imap_port), free_port()
    add = ["mailbox", "add", robin.address, "--owner", robin.id, "--imap", box.url, "--smtp", world.smtp.url]
    code, said = await world.run(*add, "--password-stdin", stdin="wrong\n")
    assert code == 1
    assert "refused the IMAP login" in said
    assert await world.run(*add, "--password-stdin", stdin="pw\r\n") == (
        0,
        "Connected robin@acme.example. While `countersign serve` runs, its mail goes to Slack.\n",
    )

    box.add(mail())
    server = await world.spawn("serve", "--port", str(port))
    try:
        await server.stderr.readuntil(b"Ready")
        [card] = await eventually(robin.sees)
        await robin.clicks(card, "Approve", settle=False)
        await eventually(lambda: "*Sent*" in card.text)
        async with aiohttp.ClientSession(f"http://127.0.0.1:{port}") as http:
            assert [(await http.get(path)).status for path in ("/healthz", "/readyz")] == [200, 200]
        assert "robin@acme.example\timap\towner U0ROBIN" in (await world.run("mailbox", "list"))[1]
        assert (await world.run("mailbox", "remove", "Robin@acme.example"))[0] == 0
    finally:
        server.terminate()
    assert await server.wait() == 0


async def test_a_folder_is_read_and_its_replies_are_written_beside_it(world):
    robin, folder = world.person("Robin Hale"), world.folder / "mail"
    folder.mkdir()
    (folder / "one.eml").write_bytes(mail())
    add = ["mailbox", "add", robin.address, "--owner", robin.id, "--folder", "mail", "--since", "2020-01-01"]
    assert (await world.run(*add))[0] == 0
    [card] = await eventually(robin.sees)
    await robin.clicks(card, "Approve")
    [reply] = (world.folder / "mail-replies").glob("*.eml")
    assert parse(reply.read_bytes())["Subject"] == "Re: The plan"


async def test_serve_names_each_setting_that_is_missing_or_wrong(world):
    code, said = await world.run("serve", SLACK_APP_TOKEN="", OPENAI_BASE_URL="", COUNTERSIGN_SECRET_KEY="")
    assert code == 1
    for name in ("SLACK_APP_TOKEN", "OPENAI_API_KEY", "COUNTERSIGN_SECRET_KEY"):
        assert f"{name} is not set. " in said
    code, said = await world.run("serve", COUNTERSIGN_SECRET_KEY="A" * 43 + "=")
    assert (code, said.count("\n")) == (1, 1)
    assert "not the key that this database was set up with" in said
    assert "secret.key" in said


async def test_the_manifest_and_its_link_agree(unstarted_world):
    code, said = await unstarted_world.run("manifest", "--url", "https://bot.example")
    printed = yaml.safe_load(said)
    link = urlsplit(said.split()[-1])
    assert (code, link.netloc) == (0, "api.slack.com")
    assert json.loads(parse_qs(link.query)["manifest_json"][0]) == printed
    assert printed["settings"]["interactivity"]["request_url"] == "https://bot.example/slack/events"
    code, said = await unstarted_world.run("manifest", "--url", "bot.example")
    assert (code, said) == (1, "Slack needs an HTTPS address. Write --url like https://bot.example.com.\n")


async def test_a_home_folder_that_cannot_be_made_is_named(unstarted_world):
    (file := unstarted_world.folder / "a-file").touch()
    code, said = await unstarted_world.run("mailbox", "list", DATABASE_URL="", COUNTERSIGN_HOME=str(file))
    assert (code, said.count("\n")) == (1, 1)
    assert f"{file}/postgres: Not a directory. Set COUNTERSIGN_HOME" in said


async def test_over_http_only_freshly_signed_requests_are_heard(unstarted_world):
    world = unstarted_world
    services = await world.start(slack_signing_secret="secret")
    robin = world.person("Robin Hale")
    fields = {"command": "/inbox", "text": "help", "user_id": robin.id, "team_id": services.team_id}
    body = urlencode({**fields, "channel_id": robin.dm, "trigger_id": "1", "response_url": world.slack.url})

    async def post(http, secret, at):
        signature = hmac.new(secret.encode(), f"v0:{at}:{body}".encode(), hashlib.sha256).hexdigest()
        headers = {"x-slack-request-timestamp": str(at), "x-slack-signature": f"v0={signature}"}
        answer = await http.post(
            "/slack/events", data=body, headers={**headers, "content-type": "application/x-www-form-urlencoded"}
        )
        return answer.status, await answer.text()

    async with (
        serving(build_http(services, slack_events=True), "127.0.0.1", 0) as port,
        aiohttp.ClientSession(f"http://127.0.0.1:{port}") as http,
    ):
        now = int(time.time())
        status, text = await post(http, "secret", now)
        assert status == 200
        assert "sends nothing until you approve" in text
        assert (await post(http, "guess", now))[0] == 401
        assert (await post(http, "secret", now - 600))[0] == 401


async def test_a_mistyped_command_gets_the_nearest(robin):
    assert "Did you mean `/inbox help`?" in (await robin.runs("/inbox hlep")).text
    assert "`/inbox help`" in (await robin.runs("/inbox HELP")).text
