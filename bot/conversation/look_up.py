"""`/inbox summary` and `/inbox search`. They skip the supervisor: a summary is one model call, and a search none."""

import re
from datetime import datetime

from agent.connectors.account import Query
from agent.connectors.errors import ConnectorError
from agent.conversation.answer import Answer
from agent.conversation.lookup import Lookup
from agent.conversation.summary_worker import Topic, of_conversation, of_inbox
from agent.conversation.triage_worker import CLOSEST, nothing_found
from agent.model.client import ModelFailed, OverBudget
from bot.approvals.private_reply import whisper
from bot.conversation import answers
from bot.services import Services
from bot.slack.blocks import Message, warning
from store import requests

_DAYS = {"today": 1, "week": 7, "this week": 7}
_FILTER = re.compile(r'(?<!\S)(?:(from|to|subject):("[^"]*"|\S+)|(is:unread|in:inbox|in:sent)(?!\S))', re.I)
_MOST_FOUND = 10


async def look_up(services: Services, request_id: int, response_url: str) -> None:
    request = await requests.get(services.db, services.team_id, request_id)
    if not request or request.state != "new":
        return
    _, job, words = request.text.split(" ", 2)
    lookup = await Lookup.of(services.db, services.accounts, request, services.embedder)
    now = await services.people.now(request.person)
    try:
        if job == "search":
            answer, message = await _search(lookup, words, now)
        else:
            answer = await _summarise(services, lookup, words, now)
            message = answers.answer(answer, now)
        await requests.record_answer(services.db, request.id, answer.text, answer.source_ids)
    except (ConnectorError, ModelFailed) as failure:
        advice = (
            "Until then, /inbox search still works." if isinstance(failure, OverBudget) else "Run the command again."
        )
        message = Message("That did not work", [warning("That did not work.", f"{failure} {advice}")])
    await whisper(services, request.person, message.payload(), request.channel, response_url=response_url)
    await requests.change_state(services.db, request.id, "new", "taken")


def read_query(typed: str) -> Query:
    found = _FILTER.findall(typed)
    fields = {name.lower(): value.strip('"') for name, value, _ in found}
    flags = {flag.lower() for _, _, flag in found}
    return Query(
        words=" ".join(_FILTER.sub(" ", typed).split()),
        sender=fields.get("from", ""),
        recipient=fields.get("to", ""),
        subject=fields.get("subject", ""),
        unread="is:unread" in flags,
        folder="inbox" if "in:inbox" in flags else "sent" if "in:sent" in flags else "all",
        limit=_MOST_FOUND,
    )


async def _search(lookup: Lookup, words: str, now: datetime) -> tuple[Answer, Message]:
    query = read_query(words)
    if not (found := await lookup.search(query, best_first=True)):
        answer = Answer("", remarks=[f"{nothing_found(query)} Try other words, or fewer.", *lookup.unreadable])
        return answer, answers.answer(answer, now)
    more = [f"These are the first {len(found)}. Add a word to narrow it down."] if len(found) == query.limit else []
    more = more if found[0].has_every_word else [CLOSEST]
    listed = "\n".join(f"{number}. [{each.name}]" for number, each in enumerate(found, 1))
    return Answer(listed, found), answers.search_results(words, found, [*more, *lookup.unreadable], now)


async def _summarise(services: Services, lookup: Lookup, words: str, now: datetime) -> Answer:
    model = services.models("summarise")
    if days := _DAYS.get(words.lower()):
        return await of_inbox(lookup, model, now, days)
    return await of_conversation(lookup, model, now, Topic(words=words))
