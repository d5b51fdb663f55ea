"""`/inbox`: finds the subcommand in the features' tables."""

import difflib

from bot.services import Services
from bot.slack.blocks import Message, says, section
from bot.slack.payloads import Command
from bot.slack.text import escape

_INTRODUCTION = (
    "*Countersign* drafts replies to your mail, and sends nothing until you approve.\n"
    "On a card, press *Approve*, *Edit* or *Reject*. Reply in its thread to ask for a change, or type `send it` there."
)


async def inbox(services: Services, command: Command) -> Message | None:
    word, rest = [*command.raw_text.split(maxsplit=1), "", ""][:2]
    known = services.routes.inbox
    if subcommand := known.get(word.lower()):
        return await subcommand.run(services, command, rest)
    if not word:
        return await show_help(services, command, "")
    nearest = difflib.get_close_matches(word.lower(), known, n=1)
    advice = f"Did you mean `/inbox {nearest[0]}`?" if nearest else "Try `/inbox help`."
    return says(f"I do not know that command. {advice}")


async def show_help(services: Services, command: Command, rest: str) -> Message:
    subcommands = [each for _, each in sorted(services.routes.inbox.items())]
    lines = [f"`{escape(f'/inbox {each.usage}'.strip())}`  {each.help}" for each in subcommands]
    lines.append("`/memory`  See and change what I have learned")
    return says(_INTRODUCTION, section("\n".join(lines)))
