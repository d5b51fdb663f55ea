"""Turns an edit that was made twice into a rule, and decides which correspondents the rule is for."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from agent.memory.rules import rule
from agent.memory.scopes import EVERYONE, circle_of, scopes_of
from store.memories import Content, Memory


@dataclass(frozen=True)
class Use:
    """The value of one slot, such as the sign-off, in a mail or meeting that a person approved."""

    correspondent: str
    value: str
    edited: bool


def habit(slot: str, uses: Sequence[Use], held: Sequence[Memory]) -> list[Content]:
    """The rules that the last of `uses` completes. `held` are the holder's memories with a rule for this slot."""
    now = uses[-1]
    latest = {use.correspondent: use for use in uses}
    edits = [use for use in uses if use.edited and use.value == now.value == latest[use.correspondent].value]
    if not now.edited or len(edits) < 2:
        return []
    by_scope = {memory.scope: memory for memory in held}
    if narrow := next((scope for scope in scopes_of([now.correspondent])[1:] if scope in by_scope), None):
        edits = [use for use in edits if narrow in scopes_of([use.correspondent])]
        if len(edits) < 2:
            return []
    # A draft that was merely approved before these edits began shows no preference, unless a rule had shaped it.
    began = next(at for at, use in enumerate(uses) if use is edits[0])
    ruled = {memory.rules[slot] for memory in held}
    others = [(at > began, use) for at, use in enumerate(uses) if use is latest[use.correspondent]]
    others = [(since, use) for since, use in others if use.value != now.value]
    against = [use for since, use in others if since or use.edited or use.value in ruled]
    circle, circles = circle_of(now.correspondent), _circles(edits)
    if {use.correspondent for use in edits} == {now.correspondent} and circle in _circles(against):
        return [rule(slot, now.value, now.correspondent)]
    if narrow:
        return [rule(slot, now.value, narrow)]
    # Correspondents with a rule of their own do not count against a rule for everyone, since theirs outranks it.
    against = [use for use in against if not by_scope.keys() & scopes_of([use.correspondent])[1:]]
    # Until there is a rule for everyone, correspondents whose drafts were edited anyway do not count against one.
    against = [use for use in against if EVERYONE in by_scope or not use.edited]
    # If the edit restores what others were approved with before, the rule for everyone was too wide: narrow it.
    content = _circles([use for use in latest.values() if use.value == now.value])
    if content - circles and (exception := _exception(slot, uses, by_scope.get(EVERYONE), content)):
        return [rule(slot, now.value, EVERYONE), *exception]
    if len(circles) == 1 and _circles(against) - circles:
        return [rule(slot, now.value, circle)]
    if len(circles) <= _widest([use for since, use in others if since and use in against]):
        twice = sum(circle_of(use.correspondent) == circle for use in edits) >= 2
        return [rule(slot, now.value, circle)] if twice else []
    return [rule(slot, now.value, EVERYONE), *_exception(slot, uses, by_scope.get(EVERYONE), circles)]


def _exception(slot: str, uses: Sequence[Use], replaced: Memory | None, circles: set[str]) -> list[Content]:
    """Keeps a replaced rule for everyone as a rule for one circle (a domain or address), if no other used it."""
    if not replaced or replaced.source != "edit":
        return []
    bore_out = _circles([use for use in uses if use.value == replaced.rules[slot]])
    return [rule(slot, replaced.rules[slot], *bore_out)] if len(bore_out) == 1 and not bore_out & circles else []


def _circles(uses: Sequence[Use]) -> set[str]:
    return {circle_of(use.correspondent) for use in uses}


def _widest(uses: Sequence[Use]) -> int:
    """The largest number of circles that use the same value."""
    by_value = defaultdict(list)
    for use in uses:
        by_value[use.value].append(use)
    return max((len(_circles(each)) for each in by_value.values()), default=0)
