"""Who may decide an approval, and how many of them must agree."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Protocol

from bot.setup.rules import Facts, Rule, is_group
from bot.slack.card import Card
from store import mails
from store.database import Sql
from store.desks import Desk
from store.queue import Later

_RECIPIENT_ARGS = ("to", "cc", "bcc", "attendees")


class Unverified(Later):
    """The directory could not be asked, so nobody is let in through a group. A job that meets this runs again."""

    def __init__(self) -> None:
        super().__init__(5)


class Directory(Protocol):
    async def members(self, group: str) -> Collection[str]: ...

    async def in_good_standing(self, user: str) -> bool:
        """False for a guest, an outsider, a bot or a deactivated person."""


@dataclass(frozen=True)
class Authority:
    """What the desk needs to know about its workspace."""

    directory: Directory
    rules: Sequence[Rule] = ()
    """They hold for every mailbox."""

    async def admits(self, approvers: Collection[str], user: str) -> bool:
        """Someone named is taken as named. Someone in a named group must also be a full member of the workspace."""
        if user in approvers:
            return True
        for group in (id for id in approvers if is_group(id)):
            if user in await self.directory.members(group):
                return await self.directory.in_good_standing(user)
        return False


@dataclass(frozen=True)
class Need:
    approvers: tuple[str, ...]
    quorum: int
    rule: str = ""


@dataclass(frozen=True)
class Terms:
    """What one version of an approval takes. Every need must be met; one vote can count for several."""

    needs: tuple[Need, ...]
    handlers: tuple[str, ...]
    """Who may read, edit, redraft or reject it."""

    @property
    def take_one_vote(self) -> bool:
        """Whether the approval of any one handler is enough."""
        return all(need.quorum <= 1 and set(need.approvers) == set(self.handlers) for need in self.needs)

    @property
    def waived_by(self) -> str | None:
        return self.needs[0].rule if not any(need.quorum for need in self.needs) else None


@dataclass(frozen=True)
class Tally:
    counted: list[str]
    missing: list[Need]
    """With each quorum cut down to how many more it takes."""


def usual_approvers(desk: Desk) -> tuple[str, ...]:
    return tuple(desk.approvers or filter(None, [desk.owner]))


def terms_of(usual: tuple[str, ...], quorum: int, rules: Sequence[Rule], facts: Facts) -> Terms:
    """Rules that apply take the place of the desk's usual terms. One about recipients never lowers the count, since
    an editor chooses the recipients, and nor does one that only may apply.
    Only another team's agent can do without a person."""
    least = 1 if facts.mailbox else 0
    cases = [replace(facts, intent=intent) for intent in (facts.intent, *facts.earlier_intents)]
    applying = [rule for rule in rules if any(map(rule.applies_to, cases))]
    needs = [Need(tuple(rule.approvers) or usual, max(rule.quorum, least), rule.label) for rule in applying]
    handlers = tuple(dict.fromkeys([*usual, *(id for need in needs for id in need.approvers)]))
    if not all(any(rule.verdict(case) for rule in applying if not rule.is_about_recipients) for case in cases):
        needs.append(Need(handlers, quorum))
    return Terms(tuple(dict.fromkeys(needs)), handlers)


async def terms_for(sql: Sql, authority: Authority, card: Card) -> Terms:
    usual = (*usual_approvers(card.desk), *filter(None, [card.approval.escalated_to]))
    rules = [*map(Rule.model_validate, card.desk.rules), *(authority.rules if card.mailbox else ())]
    facts = await _facts(sql, card) if rules else Facts(card.action.name)
    terms = terms_of(usual, card.desk.quorum, rules, facts)
    return terms if card.type.needs_quorum else Terms((Need(terms.handlers, 1),), terms.handlers)


async def tally(authority: Authority, terms: Terms, voters: Sequence[str]) -> Tally:
    """Count the votes of those who are permitted now, whatever they were when they voted."""
    counted: set[str] = set()
    missing = []
    for need in terms.needs:
        permitted = [voter for voter in voters if await authority.admits(need.approvers, voter)]
        counted.update(permitted)
        if len(permitted) < need.quorum:
            missing.append(Need(need.approvers, need.quorum - len(permitted), need.rule))
    return Tally([voter for voter in voters if voter in counted], missing)


async def claimant(authority: Authority, terms: Terms, claimed_by: str | None) -> str | None:
    """A claim holds only while the person who made it is an approver."""
    return claimed_by if claimed_by and await authority.admits(terms.handlers, claimed_by) else None


async def _facts(sql: Sql, card: Card) -> Facts:
    action, mailbox, stored = card.action, card.mailbox, card.stored
    if not stored and mailbox and card.thread.mail_id:
        stored = await mails.get(sql, mailbox.id, card.thread.mail_id)
    # None means unknown: a mail that was never triaged could be about anything.
    intent = (stored.triage or {}).get("intent") if stored else ""
    given = [action.args.get(name) or [] for name in _RECIPIENT_ARGS]
    recipients = tuple(str(to).lower() for each in given for to in (each if isinstance(each, list) else [each]))
    is_new = bool(set(recipients) - set(action.details.known))
    earlier = tuple((each.triage or {}).get("intent") for each in await mails.replaced_by(sql, card.thread))
    return Facts(action.name, action.args, mailbox.address if mailbox else None, intent, earlier, recipients, is_new)
