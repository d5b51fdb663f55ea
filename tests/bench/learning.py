"""Simulated owners with hidden preferences edit drafts, with memory and without: `python -m tests.bench.learning`.

It drives the whole product, against local mail servers and the local Slack. Only the model may be a real one.
"""

import argparse
import asyncio
import json
import random
import re
import tempfile
from collections import Counter
from contextlib import AsyncExitStack, nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from statistics import mean
from types import SimpleNamespace
from unittest.mock import patch

from bot.playground.offline.server import offline_model
from bot.playground.slack.server import LocalSlack
from bot.setup.config import Config, load_config
from bot.setup.settings import Settings
from store.embedded import embedded_postgres
from tests.bench.learning_plot import plot
from tests.support.mail_servers import SmtpServer, imap_server
from tests.support.mails import mail
from tests.support.world import World

DOMAINS = ("client.example", "partner.example", "vendor.example", "school.example")
SENDERS = [
    f"{name} Example <{name.lower()}@{DOMAINS[at % 4]}>"
    for at, name in enumerate(("Ben", "Cleo", "Dev", "Eli", "Fay", "Gus", "Hana", "Ivo"))
]
TOPICS = ("plan", "budget", "slides", "contract", "agenda", "report", "schedule", "proposal")
# By owner: what they want, and what they want instead for the first domain. No two share a value.
HIDDEN = {
    "Robin Hale": ({"greeting": "Hey {},", "sign-off": "Cheers,"}, {"sign-off": "Kind regards,"}),
    "Sam Stone": ({"sign-off": "Warmly,", "signature": "Sam Stone\nAcme Sales"}, {"greeting": "Dear {},"}),
    "Tess Ward": ({"greeting": "Hello {}!", "sign-off": "Many thanks,"}, {"signature": "Tess Ward\nAcme Legal"}),
    "Uma Patel": ({"greeting": "Good day {},", "sign-off": "Take care,", "signature": "Uma P."}, {}),
}
# Left to the prompt, so the offline model cannot learn them.
MANNERS = {
    "no thanks for writing": lambda text: re.sub(r"^Thank[^.!]*[.!]\s+(?=\S)", "", text),
    "offers help": lambda text: text if "Shout if" in text else f"{text} Shout if anything is unclear.",
}


@dataclass
class Result:
    distances: list = field(default_factory=list)
    """For each round, one for each owner who got a draft."""
    corrections: Counter = field(default_factory=Counter)
    """By owner, preference and scope."""
    leaks: int = 0

    @property
    def by_round(self):
        return [round(mean(each), 1) if each else None for each in self.distances]


def distance(a, b):
    """Levenshtein's, in characters."""
    row = range(len(b) + 1)
    for i, x in enumerate(a, 1):
        above, row = row, [i]
        for j, y in enumerate(b, 1):
            row.append(min(above[j] + 1, row[-1] + 1, above[j - 1] + (x != y)))
    return row[-1]


def parts_of(body):
    """By paragraphs, so that the measure does not rest on the product's own reading of a letter."""
    paragraphs = body.strip().split("\n\n")
    greeting = paragraphs.pop(0) if paragraphs[1:] and len(paragraphs[0]) < 40 else ""
    sign_off, _, signature = (paragraphs.pop() if paragraphs[1:] and len(paragraphs[-1]) < 80 else "").partition("\n")
    return {"greeting": greeting, "message": "\n\n".join(paragraphs), "sign-off": sign_off, "signature": signature}


def as_wanted(owner, sender, body, manner, result):
    name, parts = sender.split()[0], parts_of(body)
    usual, exceptions = HIDDEN[owner]
    exceptions = exceptions if DOMAINS[0] in sender else {}
    others = {
        value.format(name)
        for other, both in HIDDEN.items()
        if other != owner
        for each in both
        for value in each.values()
    }
    result.leaks += len(others & set(parts.values()))
    wanted = {part: value.format(name) for part, value in (usual | exceptions).items()}
    # An owner with no wish of their own for a part still does not want the one domain's wish everywhere.
    for part, value in HIDDEN[owner][1].items():
        if part not in wanted and parts[part] == value.format(name):
            wanted[part] = {"greeting": f"Hi {name},", "signature": owner.split()[0]}[part]
    wanted |= {"message": MANNERS[manner](parts["message"])} if manner else {}
    changed = [part for part in wanted if wanted[part] != parts[part]]
    result.corrections.update((owner, part, DOMAINS[0] if part in exceptions else "everyone") for part in changed)
    parts |= wanted
    ending = f"{parts['sign-off']}\n{parts['signature']}".strip()
    return "\n\n".join(filter(None, (parts["greeting"], parts["message"], ending))) if changed else body


async def one_draft(person, sender, topic, manner, result):
    text = f"Hi {person.name.split()[0]},\n\nCould you confirm that the {topic} reached you?\n\n{sender.split()[0]}"
    card = await person.receives(mail(text, sender=sender, to=person.address, subject=f"The {topic}"))
    if card and (asks := {"Answer", "Reply"} & set(card.buttons)):
        form = await person.clicks(card, asks.pop())
        await person.submits(dict.fromkeys(form.inputs, "Say that it did."))
    if not card or "Edit" not in card.buttons:
        return
    body = (await person.clicks(card, "Edit")).fields["Body"]
    wanted = as_wanted(person.name, sender, body, manner, result)
    result.distances[-1].append(distance(body, wanted))
    await person.submits(Body=wanted)


async def simulate(world, *, memory, **options):
    # A month's mail in a few minutes would be held back as a burst.
    never_held = patch("bot.inbox.hold.holds", return_value=False)
    with never_held, nullcontext() if memory else patch("bot.memory.learn.after_decision"):
        return await _play(world, **options)


async def _play(world, *, seed, rounds, owners, manners=False):
    people = [await world.person(name).connects() for name in [*HIDDEN][:owners]]
    dice, result = random.Random(seed), Result()
    for _ in range(rounds):
        result.distances.append([])
        for at, person in enumerate(people):
            manner = [*MANNERS][at % len(MANNERS)] if manners else None
            await one_draft(person, dice.choice(SENDERS), dice.choice(TOPICS), manner, result)
    return result


async def run(options, settings, config, memory):
    real = settings.has_model or config.has_model
    async with AsyncExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        url = settings.openai_base_url if real else await stack.enter_async_context(offline_model())
        world = World(
            stack.enter_context(embedded_postgres(folder / "postgres", durable=False)),
            stack.enter_context(imap_server()),
            await stack.enter_async_context(LocalSlack().running()),
            await stack.enter_async_context(SmtpServer().running()),
            SimpleNamespace(url=url),
            folder,
        )
        names = {"openai_api_key", "countersign_model", "countersign_embedding_model", "countersign_model_timeout"}
        with patch("bot.app.load_config", lambda: Config(models=config.models, roles=config.roles)):
            await world.start(**settings.model_dump(include=names))
        stack.push_async_callback(world.stop)
        return await simulate(
            world, seed=options.seed, rounds=options.rounds, owners=len(HIDDEN), memory=memory, manners=real
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=30)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--plot", type=Path, default=Path("build/learning.svg"))
    options, settings, config = parser.parse_args(), Settings.load(), load_config()
    label = "Offline model: mechanical preferences only"
    if settings.has_model or config.has_model:
        label = f"Model: {', '.join(each.model for each in config.models.values()) or settings.countersign_model}"
    results = {
        name: asyncio.run(run(options, settings, config, name == "with memory")) for name in ("with memory", "without")
    }
    options.plot.parent.mkdir(parents=True, exist_ok=True)
    options.plot.write_text(plot({name: result.by_round for name, result in results.items()}, label), encoding="utf-8")
    print(label)
    for name, result in results.items():
        figures = {
            "drafts": sum(map(len, result.distances)),
            "edited": sum(map(bool, (each for one in result.distances for each in one))),
            "characters": sum(map(sum, result.distances)),
            "most corrections of one preference in one scope": max(result.corrections.values(), default=0),
            "leaks": result.leaks,
            "by round": result.by_round,
        }
        print(f"{name}: {json.dumps(figures)}")


if __name__ == "__main__":
    main()
