"""Chooses the past exchanges that are most likely to help with a mail."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from itertools import chain, zip_longest

from agent.mail.message import Mail
from agent.past.search import Exchange, Past
from agent.past.terms import Topic

_WITH_THEM, _WITH_OTHERS = 3, 6
_CHECKED_FOR_NEWS = 2
_LATELY = timedelta(days=30)


async def likely_exchanges(past: Past, topic: Topic, to: Sequence[str], conversation: Sequence[Mail]) -> list[Exchange]:
    """The most useful first, and without the mails of the conversation itself. Raises `ConnectorError`."""
    own = [past.key_of(mail) for mail in conversation]
    ranked = [each for each in await past.rank(topic, to[:3]) if each.exchange not in own]
    theirs = [each for each in ranked if each.closeness]
    # One with the very person shows the owner's voice with them, even if it is about something else.
    person = [each for each in theirs if each.closeness == 2][:1]
    theirs = list(dict.fromkeys([*theirs[: _WITH_THEM - 1], *person, *theirs]))[:_WITH_THEM]
    others = [each for each in ranked if each.score and each not in theirs][:_WITH_OTHERS]
    keys = [each.exchange for each in chain(*zip_longest(others, theirs)) if each]
    # The conversation's own exchanges can hold a reply of the owner's that the mail does not follow.
    keys += [*await _about(past, to, conversation, own), *own[-4:-1]]
    found = await past.fetch(keys, without=conversation)

    best = [each.exchange for each in ranked if each.score and each.exchange in found][:_CHECKED_FOR_NEWS]
    news = [key for each in best for key in await _newer(past, found[each], own)]
    found |= await past.fetch([key for key in news if key not in found], without=conversation)
    return [found[key] for key in dict.fromkeys([*best, *news, *keys]) if key in found]


async def _newer(past: Past, exchange: Exchange, own: Sequence[int]) -> list[int]:
    """The later exchange that is most like this one. A change of price often shares no word with the question.

    Whoever gave a figure is the likeliest to change it, so one with the same sender comes first.
    """
    topics, sender = [Topic.of(each.mail) for each in exchange.mails], exchange.mails[0].mail.sender.address
    alike = await past.rank_quickly(Topic(topics[0].subject, "\n".join(each.text for each in topics)), [sender])
    later = [each for each in alike if each.score and each.at > exchange.at and each.exchange not in own]
    return [each.exchange for each in sorted(later, key=lambda each: each.closeness != 2)[:1]]


async def _about(past: Past, to: Sequence[str], conversation: Sequence[Mail], own: Sequence[int]) -> list[int]:
    """A recent exchange with someone else that names the recipient, such as a colleague's note on their order."""
    names = {each.address.lower(): each.name for mail in conversation for each in mail.participants if each.name}
    if not to or not (name := names.get(to[0].lower())):
        return []
    since = (past.before or datetime.now(UTC)) - _LATELY
    naming = [each for each in await past.rank_quickly(Topic("", name), to[:1]) if each.score and not each.closeness]
    return [each.exchange for each in naming if each.at > since and each.exchange not in own][:1]
