"""The state as it stands for a branch, now. Every view of the state comes through here."""

from __future__ import annotations

from onward.model.record import replace
from onward.model.standing import Standing, settle
from onward.model.state import State
from onward.project.git.refs import Refs
from onward.project.git.user import user_name
from onward.project.root import Project
from onward.project.standing.branches import Branches


def standing(project: Project, state: State, now: float, branch: str | None = None) -> Standing:
    """What counts on a branch, by default the one checked out. While no branch moves, git does not run."""
    if not project.git_dir:
        return settle(state, branch or "", now, {})
    refs = Refs(project)
    branch = refs.head().branch if branch is None else branch
    branches = Branches(project, refs, branch, now)
    named = branches.refresh(state)
    return replace(
        settle(named, branch, now, branches.endings()),
        default_branch=branches.default,
        user=user_name(project),
        absent=branches.absent(),
    )
