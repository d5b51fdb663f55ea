"""Takes a Slack user's decision to the desk, and says who may do what.

A question that turns on a user group raises `Unverified` when Slack cannot be asked.
"""

from collections.abc import Collection
from dataclasses import dataclass, field

from agent.core.interrupts import Decision
from bot.approvals import decide as deciding
from bot.approvals.decide import Refusal
from bot.approvals.policy import Authority, Unverified, terms_for, usual_approvers
from bot.services import Services
from bot.slack.card import Card, Ref
from bot.slack.client import SLACK_ERRORS, SlackRefused
from bot.slack.people import People
from store.approvals import Approval
from store.database import Sql
from store.desks import Desk


def authority(services: Services, *, max_age: float = 0) -> Authority:
    """A fresh view of who is in which group. Allow an age only for what is shown, never for what is decided."""
    return Authority(services.team_id, SlackDirectory(services.people, services.team_id, max_age), services.parts.rules)


async def decide(services: Services, sql: Sql, user: str, ref: Ref, decision: Decision) -> Approval | Refusal:
    outcome = await deciding.decide(sql, authority(services), user, ref.approval_id, ref.version, decision)
    if isinstance(outcome, Approval) and outcome.state == "decided" and not outcome.send_at:
        await announce(services, sql, outcome)
    return outcome


async def announce(services: Services, sql: Sql, approval: Approval) -> None:
    """Tell the features of a decision that can no longer be undone."""
    for hook in services.parts.on_decided:
        await hook(services, sql, approval)


async def refusal_to_act(
    services: Services, user: str, card: Card, version: int, *, changing: bool = False, sql: Sql | None = None
) -> Refusal | None:
    """Asked before a form opens. `decide` asks again when it is submitted. Inside a transaction, pass it as `sql`."""
    return await deciding.refusal_for(
        sql or services.db, authority(services), card.desk, card.approval, user, version, changing=changing
    )


async def may_read(services: Services, user: str, card: Card, *, max_age: float = 0) -> bool:
    """Whether this person may see the mail and the drafts behind a card."""
    if card.desk.was_private_at(card.approval.settled_at):
        return user == card.desk.private_to
    if user == card.desk.owner:
        return True
    who = authority(services, max_age=max_age)
    terms = await terms_for(services.db, who, card.desk, card.approval, card.action)
    return await who.admits(terms.handlers, user)


async def is_approver(services: Services, user: str, desk: Desk, *, max_age: float = 0) -> bool:
    """Whether this person owns the desk or is among its usual approvers."""
    return user == desk.owner or await authority(services, max_age=max_age).admits(usual_approvers(desk), user)


async def is_admin(services: Services, user: str) -> bool:
    """Slack's admins and owners, and those named in COUNTERSIGN_ADMINS."""
    if user in services.settings.admins:
        return True
    person = await services.people.get(user, max_age=0)
    return person.is_admin and services.team_id in person.teams and not person.deactivated


@dataclass
class SlackDirectory:
    """For one decision: it asks Slack about each group and person once, and accepts nothing older than `max_age`."""

    people: People
    team_id: str
    max_age: float = 0
    _groups: dict[str, Collection[str]] = field(default_factory=dict)
    _standing: dict[str, bool] = field(default_factory=dict)

    async def members(self, group: str) -> Collection[str]:
        if group not in self._groups:
            try:
                self._groups[group] = await self.people.group(group, max_age=self.max_age)
            except SlackRefused:
                self._groups[group] = ()
            except SLACK_ERRORS as error:
                raise Unverified from error
        return self._groups[group]

    async def in_good_standing(self, user: str) -> bool:
        if user not in self._standing:
            try:
                person = await self.people.get(user, max_age=self.max_age)
            except SlackRefused:
                return False
            except SLACK_ERRORS as error:
                raise Unverified from error
            unfit = person.is_guest or person.is_bot or person.deactivated
            self._standing[user] = self.team_id in person.teams and not unfit
        return self._standing[user]
