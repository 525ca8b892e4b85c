"""The state as it stands for a branch, now. Every view of the state comes through here.

How each branch ended is kept as data: git forgets a deleted branch, and in time prunes its commits.
"""

import json
from collections.abc import Sequence
from contextlib import suppress

from onward.migrations import project as migrations
from onward.model.branches import GRACE, BranchView, Ending, settle, with_renames
from onward.model.errors import OnwardError
from onward.model.record import Record, fields, replace
from onward.model.state import State
from onward.model.times import DAY
from onward.project import git
from onward.project.branches import BranchState, Inquiry, Saved, birth_of, last_commit, time_of
from onward.project.root import Project
from onward.system import files

IDLE_AFTER = 30 * DAY
_FILE = "branch-history.json"


class _History(Record):
    """What is stored about a clone's branches."""

    format: int = 1
    default_branch: str = ""
    branches: dict[str, BranchState]
    renames: list[tuple[int, str, str]]  # when, from and to; oldest first


def standing(project: Project, state: State, now: float, branch: str | None = None) -> BranchView:
    """What counts on a branch, by default the one checked out.

    Where git gives no answer, what was last known holds, and nothing ends.
    """
    if not project.git_dir:
        return settle(state, branch or "", now, {})
    history = _read_history(project)
    try:
        inquiry = Inquiry(git.Refs(project), now)
    except git.GitError:
        if branch is None:
            branch = git.current_branch(project) or ""
        endings = {name: _endings(known) for name, known in history.branches.items()}
        view = settle(_renamed(state, history), branch, now, endings)
        return replace(view, default_branch=history.default_branch)

    if branch is None:
        branch = inquiry.head.branch
    before = _encode(history)
    answered = _bring_up_to_date(history, inquiry, state, branch, now)
    if answered:
        history.default_branch = inquiry.default_branch
    if _encode(history) != before and project.is_opted_in():
        with suppress(OSError):  # a sandbox; the next hook stores it
            files.write_atomically(project.private(_FILE), _encode(history))

    endings = {name: _endings(known) for name, known in history.branches.items()}
    endings.pop(inquiry.default_branch, None)
    absent = set()
    for name in answered:
        known = history.branches[name]
        idle_from = _idle_from(known)
        if name != branch and idle_from <= now:
            endings[name].append(Ending(how="idle", time=idle_from, covers=float("inf")))
        if not known.tips and not known.ending:
            absent.add(name)
    view = settle(_renamed(state, history), branch, now, endings)
    return replace(view, default_branch=inquiry.default_branch, user=inquiry.refs.user, absent=absent)


def _bring_up_to_date(
    history: _History, inquiry: Inquiry, state: State, current: str, now: float
) -> list[str]:
    """Update each side branch that has open work. Returns the names of those that git answered for."""
    updated = {}
    for name, saved in _by_branch(_renamed(state, history)).items():
        if name != inquiry.default_branch:
            known = history.branches.get(name, BranchState())
            with suppress(git.GitError):
                updated[name] = _update(inquiry, name, known, saved, now, is_current=name == current)

    # Looking into a missing branch may show that it was renamed. Its work then belongs to the new name.
    renames = [rename for rename in dict.fromkeys(inquiry.renames or ()) if rename not in history.renames]
    if renames:
        history.renames = sorted([*history.renames, *renames], key=lambda rename: rename[0])
        return _bring_up_to_date(history, inquiry, state, current, now)
    history.branches.update(updated)
    return list(updated)


def _update(
    inquiry: Inquiry, name: str, known: BranchState, saved: Sequence[Saved], now: float, *, is_current: bool
) -> BranchState:
    """The branch as it is now. It is examined only if something has moved that could end or revive it."""
    branch = replace(known, saved=max(map(time_of, saved)))
    has_new_work = branch.saved > known.saved
    ended_at = known.ending.time if known.ending else _idle_from(branch)
    is_long_over = now - ended_at > GRACE and not has_new_work
    if known.ending and known.trunk is not None and is_long_over and not is_current:
        return known

    tips = inquiry.refs.tips(name)
    if not tips and is_current and not inquiry.head.commit:  # it awaits its first commit
        return BranchState(saved=branch.saved, seen=branch.saved, tips=[""])
    if tips and now - known.seen > DAY:
        branch.seen = now
    has_moved = tips != list(known.tips)
    log = []
    if tips and (has_moved or is_current):
        log = inquiry.refs.log(git.BRANCHES + name)

    is_new = known.trunk is None or bool(tips) != bool(known.tips)
    is_made_anew = bool(log) and birth_of(log) != known.birth
    if is_new or is_made_anew or (has_new_work and not tips):
        return inquiry.examine(name, branch, saved)
    is_trunk_unmoved = known.trunk == inquiry.trunk.tips
    if not has_moved:
        is_merged = known.ending and known.ending.how == "merged"
        if is_trunk_unmoved or is_merged or (is_long_over and not is_current):
            return branch
        if not inquiry.may_have_landed(branch):
            return replace(branch, trunk=inquiry.trunk.tips)
    elif is_trunk_unmoved and not known.ending and _leads(log, known.tips[0], tips[0]):
        # A commit cannot merge it.
        work = last_commit(log) or known.work
        return replace(branch, tips=tips, active=min(log[-1].time, now), work=work, paths=None)
    return inquiry.examine(name, branch, saved)


def _leads(log: Sequence[git.Move], earlier: str, tip: str) -> bool:
    """Whether the reflog leads from that earlier commit to the tip."""
    return any(move.commit == earlier for move in log) and log[-1].commit == tip


def _idle_from(branch: BranchState) -> float:
    return max(branch.saved, branch.active) + IDLE_AFTER


def _endings(branch: BranchState) -> list[Ending]:
    return [*branch.earlier, branch.ending] if branch.ending else list(branch.earlier)


def _by_branch(state: State) -> dict[str, list[Saved]]:
    """What was saved on each branch, the one saved on last coming first."""
    saved: dict[str, list[Saved]] = {}
    everything: list[Saved] = [*state.notes.values(), *state.facts.values()]
    for each in reversed(everything):
        if each.branch:
            saved.setdefault(each.branch, []).append(each)
    return saved


def _renamed(state: State, history: _History) -> State:
    return with_renames(state, history.renames) if history.renames else state


def _encode(history: _History) -> str:
    return json.dumps(history, default=fields)


def _read_history(project: Project) -> _History:
    """What is stored. If that is damaged, git is asked afresh for all that it still knows."""
    try:
        try:
            stored = json.loads(files.read_bytes(project.private(_FILE)))
        except FileNotFoundError:
            stored = migrations.branch_history(project.private()) or {"branches": {}, "renames": []}
        history = _History(**stored)
        history.renames = [(when, old, new) for when, old, new in stored["renames"]]
        history.branches = {}
        for name, values in stored["branches"].items():
            branch = BranchState(**values)
            if branch.ending:
                branch.ending = Ending(**values["ending"])
            branch.earlier = [Ending(**ending) for ending in values.get("earlier", ())]
            history.branches[name] = branch
    except (OSError, OnwardError, ValueError, TypeError, KeyError, AttributeError):
        return _History(branches={}, renames=[])
    return history
