"""The textbook design, to measure against: a Bolt listener that resumes `create_agent` inline.

It has one shared saver at the default durability, ends with a last model call, and rewrites its memory inline after an
edit. Its mail connectors, triage, prompts and call limit are Countersign's own. It keeps none of our promises about
crashes and races, and pays for none.
"""

import asyncio
import json
import os
import sys
import uuid
from datetime import UTC, datetime

import aiohttp
from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware, ModelCallLimitMiddleware, dynamic_prompt
from langchain.tools import ToolRuntime, tool
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.postgres.aio import AsyncPostgresSaver
from langgraph.store.postgres.aio import AsyncPostgresStore
from langgraph.types import Command
from slack_bolt.adapter.socket_mode.aiohttp import AsyncSocketModeHandler
from slack_bolt.async_app import AsyncApp
from slack_sdk.web.async_client import AsyncWebClient

from agent.connectors.imap.account import ImapAccount
from agent.connectors.network import Network
from agent.connectors.server import Server, system_tls
from agent.core.gates import ASK_OWNER
from agent.mail.compose import compose
from agent.mail.draft import Draft, Identity
from agent.mail.message import Mail
from agent.mail.reader import read_mail
from agent.reply import drafter, graph
from agent.reply.triage import classify
from bot.slack.blocks import actions, button, rich, section
from bot.slack.forms import field, modal, text_box

ME = Identity("Robin Hale", "robin@acme.example")
MEMORY = ("preferences",), "writing"


async def main(imap_url, smtp_url, channel):
    env = os.environ
    servers = Server.parse(imap_url, "imap", ""), Server.parse(smtp_url, "smtp", "robin")
    account = ImapAccount(*servers, "pw", system_tls(), Network())
    model = ChatOpenAI(model="m", api_key="none", base_url=env["OPENAI_BASE_URL"], use_responses_api=False)
    mails = {}

    @tool
    async def write_email(to: list[str], cc: list[str], subject: str, body: str, runtime: ToolRuntime) -> str:
        """Propose a mail. The owner reviews it before it is sent."""
        original = Mail.model_validate(mails.pop(runtime.config["configurable"]["thread_id"]))
        draft = Draft(to=to, cc=cc, subject=subject, body=body)
        outgoing = compose(draft, ME.sender_for(original), original, datetime.now(UTC))
        await account.send(outgoing, ticket := await account.prepare(outgoing))
        await account.file_sent(outgoing.raw, ticket)
        return "Sent."

    @dynamic_prompt
    async def prompt(request):
        learned = await request.runtime.store.aget(*MEMORY)
        return drafter.instructions(graph.TASK, ME, datetime.now(UTC)) + (learned.value["text"] if learned else "")

    async with (
        AsyncPostgresSaver.from_conn_string(env["DATABASE_URL"]) as saver,
        AsyncPostgresStore.from_conn_string(env["DATABASE_URL"]) as store,
        aiohttp.ClientSession() as session,
    ):
        await saver.setup()
        await store.setup()
        review = HumanInTheLoopMiddleware({"write_email": True, "ask_owner": True})
        middleware = [prompt, ModelCallLimitMiddleware(run_limit=10), review]
        agent = create_agent(
            model, [write_email, ASK_OWNER.as_tool()], middleware=middleware, checkpointer=saver, store=store
        )
        client = AsyncWebClient(env["SLACK_BOT_TOKEN"], env["SLACK_API_URL"], session=session)
        client.proxy = None
        app = AsyncApp(client=client)

        async def propose(mail):
            if (await classify(model, mail, [], ME, datetime.now(UTC))).classification != "respond":
                return
            mails[thread := uuid.uuid4().hex] = mail
            result = await agent.ainvoke({"messages": [("user", graph.brief(mail, [], ME))]}, _config(thread))
            draft = result["__interrupt__"][0].value["action_requests"][0]["args"]
            buttons = actions(button("Approve", "approve", thread), button("Edit", "edit", thread))
            blocks = [rich(mail.subject), rich(mail.text), rich(", ".join(draft["to"])), rich(draft["body"]), buttons]
            await client.chat_postMessage(channel=channel, text=mail.subject, blocks=blocks)

        async def resume(thread, ts, decision):
            await agent.ainvoke(Command(resume={"decisions": [decision]}), _config(thread))
            if decision["type"] == "edit":
                rewritten = await model.ainvoke(f"Rewrite the preferences after this edit: {json.dumps(decision)}")
                await store.aput(*MEMORY, {"text": rewritten.text})
            await client.chat_update(channel=channel, ts=ts, text="Sent", blocks=[section("*Sent*")])

        @app.action("approve")
        async def approve(ack, body, action):
            await ack()
            await resume(action["value"], body["message"]["ts"], {"type": "approve"})

        @app.action("edit")
        async def edit(ack, body, action):
            await ack()
            draft = (await agent.aget_state(_config(action["value"]))).values["messages"][-1].tool_calls[0]["args"]
            metadata = {"thread": action["value"], "ts": body["message"]["ts"], "draft": draft}
            blocks = [field("body", "Body", text_box(draft["body"], multiline=True))]
            view = modal("Edit", blocks, callback_id="edit", submit="Send", metadata=metadata)
            await client.views_open(trigger_id=body["trigger_id"], view=view)

        @app.view("edit")
        async def edited(ack, view):
            await ack()
            kept = json.loads(view["private_metadata"])
            args = kept["draft"] | {"body": view["state"]["values"]["body"]["value"]["value"]}
            await resume(
                kept["thread"], kept["ts"], {"type": "edit", "edited_action": {"name": "write_email", "args": args}}
            )

        handler = AsyncSocketModeHandler(app, env["SLACK_APP_TOKEN"], web_client=client)
        handler.client.proxy = None
        await handler.connect_async()
        cursor = await account.connect(None)
        print("Ready", file=sys.stderr, flush=True)
        async with asyncio.TaskGroup() as tasks:
            async for _ in account.watch(30):
                async for change in account.changes(cursor):
                    cursor = change.cursor
                    if change.arrival and change.arrival.folder == "inbox":
                        tasks.create_task(propose(read_mail(change.arrival.raw)))


def _config(thread):
    return {"configurable": {"thread_id": thread}}


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
