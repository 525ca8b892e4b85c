"""The state as it stands for a branch, now. Every view of the state comes through here."""

import os
from collections.abc import Mapping, Sequence
from itertools import pairwise

from onward.model.branches import BranchEnding, BranchView, settle
from onward.model.record import replace
from onward.model.state import OpenItem, Place, State
from onward.model.times import WEEK
from onward.project import git
from onward.project.branches import Branches
from onward.project.root import Project

# A branch is left behind once work has gone on for so long without it, on so many others.
_QUIET_AFTER = 4 * WEEK
_BUSIER_BRANCHES = 3
_OUR_DOCUMENTS = ("NOTES.md", "TASK_HISTORY.md")


def standing(project: Project, state: State, now: float, branch: str | None = None) -> BranchView:
    """What counts on a branch, by default the one checked out."""
    return view_of(Branches(project, state, now), branch)


def view_of(branches: Branches, branch: str | None = None) -> BranchView:
    """The same, for a caller who has more to ask of the branches. This branch's own work is never hidden."""
    here = branches.checked_out if branch is None else branch
    state = branches.state
    names = sorted(branches.saved, key=lambda name: name != here)
    for fact in state.facts.values():
        names += [place.branch for place in (*fact.taken_from, *fact.done_on)]
    endings = {name: branches.endings(name) for name in dict.fromkeys(names)}

    own_ending = branches.last_ending(here) if here in endings else None
    if own_ending:
        endings[here].pop()
    elif here in endings and here != branches.default_branch and branches.is_lasting(here):
        own_ending = branches.merged_forward(here)

    reached = [goal for goal in state.of_kind("goal") if _is_reached(goal, branches, here)]
    if reached:
        over = {goal.id for goal in reached}
        state = replace(state, facts={key: fact for key, fact in state.facts.items() if key not in over})
        state.goals = [key for key in state.goals if key not in over]
    heirs = _heirs(branches, here, endings)
    view = settle(state, here, branches.now, endings, heirs=heirs, default_branch=branches.default_branch)
    view.user = branches.user
    view.checked_out, view.commit = branches.head.branch, branches.head.commit
    view.ending = own_ending
    view.reached = reached
    view.absent = {name for name in branches.saved if branches.is_absent(name)}
    view.quiet = _quiet(branches, here)
    branches.keep()
    return view


def _is_reached(goal: OpenItem, branches: Branches, here: str) -> bool:
    """Whether all of a goal's steps are done, and have landed."""
    if goal.steps or not goal.finished or not goal.done_on:
        return False
    for place in goal.done_on:
        if branches.is_lasting(place.branch):
            if not _was_committed(goal, place, branches):
                return False
            continue
        ending = branches.ending(place.branch, place.time) or branches.last_ending(place.branch)
        is_in_hand = place.branch == here and ending == branches.last_ending(here)
        if not ending or ending.how != "merged" or is_in_hand:
            return False
    return True


def _was_committed(goal: OpenItem, done: Place, branches: Branches) -> bool:
    """For steps done on a lasting branch: whether there is a commit for them, and nothing waits for one."""
    tips = branches.tips(done.branch)
    if not tips or tips[0] == goal.commit:
        return False
    if tips[0] != done.commit or done.branch != branches.checked_out:
        return True
    try:
        changed = git.uncommitted(branches.project)
    except git.GitError:
        return False
    return all(path.startswith(".onward/") or os.path.basename(path) in _OUR_DOCUMENTS for path in changed)


def _heirs(branches: Branches, here: str, endings: Mapping[str, Sequence[BranchEnding]]) -> dict[str, str]:
    """For each goal of a merged branch, a live branch that was stacked on that one before its merge."""
    merged = []  # each such goal, when that use of its branch's name began at the earliest, and its merge
    for goal in branches.state.of_kind("goal"):
        began = 0.0
        for ending in endings.get(goal.branch, ()):
            if ending.how == "merged" and began < goal.time <= ending.covers:
                merged.append((goal, began, ending.time))
            began = ending.covers
    heirs: dict[str, str] = {}
    if not merged:
        return heirs
    for name in (here, *branches.saved):
        if name != here and branches.last_ending(name):
            continue
        line = [name, *branches.ancestors(name)]
        forked_at = {parent: branches.born(child) for child, parent in pairwise(line)}
        for goal, began, merged_at in merged:
            if goal.branch in forked_at and int(began) <= forked_at[goal.branch] < merged_at:
                heirs.setdefault(goal.id, name)
    return heirs


def _quiet(branches: Branches, here: str) -> set[str]:
    """Measured against the newest work and not against today, so that a holiday changes nothing."""
    active = {name: branches.last_active(name) for name in branches.saved}
    latest_first = sorted(active.values(), reverse=True)
    if len(latest_first) <= _BUSIER_BRANCHES:
        return set()
    limit = min(min(latest_first[0], branches.now) - _QUIET_AFTER, latest_first[_BUSIER_BRANCHES - 1])
    return {name for name in active if active[name] < limit} - {here, branches.default_branch}
