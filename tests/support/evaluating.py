"""Labelled mail for tests of `countersign eval`."""

import asyncio
import json

from bot.evaluation.run import evaluate
from bot.setup.config import Config
from bot.setup.settings import Settings
from tests.support.model import structured


def line(**fields):
    usual = {
        "from": "Ben Okafor <ben@partner.example>",
        "to": "Robin Hale <robin@acme.example>",
        "subject": "The plan",
        "body": "Could you look over the plan?",
        "triage": "respond",
    }
    return json.dumps(usual | fields, ensure_ascii=False)


def judges(met):
    return structured(reason="So it reads.", met=met)


async def scored(model, cases, config=None, *, stop=None, on_result=lambda result: None):
    """One mail at a time, so that a script's answers go to the mails in order."""
    settings = Settings(_env_file=None, openai_base_url=model.url)
    stop = stop or asyncio.Event()
    return await evaluate(settings, config or Config(), cases, parallel=1, stop=stop, on_result=on_result)
