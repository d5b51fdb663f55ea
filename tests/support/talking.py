"""For stories in which a person talks to their inbox."""

import re

from bot.playground.offline.server import answer
from tests.support.model import text_of

KINDS = ("tools", "Triage", "Summary", "Overview", "Wording", "Addressee")
ALICE = "Alice Wong <alice@partner.example>"


def use_the_offline_model(world):
    world.model.usual |= dict.fromkeys(KINDS, answer)


def offered(request):
    return {tool["function"]["name"] for tool in request["tools"]}


def names_in(request):
    """The mails that the latest tool result listed."""
    return re.findall(r"^\[(e\d+)]", request["messages"][-1]["content"], flags=re.M)


def outside_the_fence(request):
    return re.sub(r"<untrusted_mail>\n.*?\n</untrusted_mail>", "", text_of(request), flags=re.S)
