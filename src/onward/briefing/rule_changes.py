"""Telling the user what their agents did to the rules, since an agent needs no approval for it."""

from collections.abc import Sequence

from onward.model.ids import short
from onward.model.state import RuleChange, State
from onward.model.wording import fit
from onward.project import cache
from onward.project.root import Project

_IN_A_HEADLINE = 3


def own_changes(state: State, user: str) -> list[RuleChange]:
    """The changes by this git user's agents, newest first, but new rules last: they matter least."""
    changes = [change for change in reversed(state.rule_changes) if change.by_agent and change.user == user]
    return sorted(changes, key=lambda change: change.verb == "saved")


def unreported(project: Project, state: State, user: str) -> list[RuleChange]:
    """Those that no headline has told yet."""
    changes = own_changes(state, user)
    reported = cache.RULES_REPORTED.read(project) if changes else None
    return [change for change in changes if change.handoff not in (reported or ())]


def mark_reported(project: Project, state: State) -> None:
    """Note that a headline has told of every change so far."""
    cache.RULES_REPORTED.write(project, [change.handoff for change in state.rule_changes])


def sentences(changes: Sequence[RuleChange]) -> list[str]:
    """The changes as a headline tells them."""
    told = []
    for change in changes[:_IN_A_HEADLINE]:
        undo = f"onward undo {short(change.handoff)}"
        told.append(f"An agent {change.verb} the rule “{fit(change.name, 200)}” ({undo}).")
    if len(changes) > _IN_A_HEADLINE:
        told.append(f"{len(changes) - _IN_A_HEADLINE} more such: onward status.")
    return told
