"""What reflogs tell: where commits were made, and which branch came from which.

A branch's reflog is deleted with it, but each work tree's HEAD remembers what was done while it was there.
Everything here raises GitError when git cannot answer.
"""

import os
import re
from collections.abc import Sequence
from functools import cached_property

from onward.model.branches import Rename
from onward.model.record import Record
from onward.project import git
from onward.project.root import find_project

_CREATED = "branch: Created from "
_RENAMED = f"Branch: renamed {git.BRANCHES}"
_CHECKOUT = re.compile(r"checkout: moving from (?P<left>\S+) to (?P<entered>\S+)")
_REBASED = re.compile(rf".*: returning to {git.BRANCHES}(?P<branch>\S+)")
_WITHIN_A_REBASE = re.compile(r"(?:rebase|pull)[^:]* \(\w+\): ")
_MOST_MOVES = 5000


class Visit(git.Move):
    """An entry of a work tree's reflog, with the branch that was checked out once it was made."""

    branch: str
    root: str  # of the work tree


class Checkout(Record):
    """One of a clone's work trees, and what it has checked out."""

    root: str
    head: git.Head
    ref: str  # how git calls its HEAD from any other
    detached_name: str


class HeadLogs:
    """A clone's work trees, and where each has been. Git is asked once, and only when needed."""

    def __init__(self, refs: git.Refs) -> None:
        self._refs = refs

    @cached_property
    def checkouts(self) -> list[Checkout]:
        """The main one first. One whose folder is gone is left out."""
        here = self._refs.project
        trees = []
        for number, entry in enumerate(git.text(here.root, "worktree", "list", "--porcelain").split("\n\n")):
            facts = dict(line.partition(" ")[::2] for line in entry.split("\n"))
            root = facts.get("worktree", "")
            if number == 0 and here.git_dir == here.common_dir:
                root = here.root  # for a submodule git lists its own folder
            if "bare" in facts or not os.path.exists(os.path.join(root, ".git")):
                continue
            project = find_project(root)
            branch = facts.get("branch", "").removeprefix(git.BRANCHES) or git.current_branch(project) or ""
            ref = f"worktrees/{os.path.basename(project.git_dir)}/HEAD" if number else "main-worktree/HEAD"
            head = git.Head(branch=branch, commit=facts.get("HEAD", ""))
            name = git.detached_name(project)
            trees.append(Checkout(root=project.root, head=head, ref=ref, detached_name=name))
        return trees

    @cached_property
    def visits(self) -> list[Visit]:
        """What every work tree's HEAD has done lately, oldest first."""
        if not self.checkouts:
            return []
        logs: dict[str, list[git.Move]] = {}
        for move in self._refs.moves(f"-n{_MOST_MOVES}", *(tree.ref for tree in self.checkouts)):
            logs.setdefault(move.ref, []).append(move)
        visits = []
        for tree in self.checkouts:
            visits += _with_branches(logs.get(tree.ref, []), tree)
        return sorted(visits, key=lambda visit: visit.time)

    def visits_to(self, branch: str) -> list[Visit]:
        """What was done while a branch of this name was checked out, oldest first."""
        return [visit for visit in self.visits if visit.branch == branch]

    def parent(self, branch: str, birth: git.Move) -> str:
        """The branch that this one was made from, given the first entry of its reflog. Empty if unknown."""
        start = birth.message.rpartition(" ")[2].removeprefix(git.BRANCHES).removeprefix("refs/remotes/")
        remote, _, rest = start.partition("/")
        if remote in self._refs.remotes:
            return rest
        if start != "HEAD" and self._refs.tips(start):
            return start
        made_on = ""
        for visit in self.visits:
            if visit.commit != birth.commit or visit.time > birth.time + 1:
                continue
            checkout = _CHECKOUT.match(visit.message)
            is_its_first = visit.branch == branch and visit.time >= birth.time
            if checkout and is_its_first and start in ("HEAD", checkout["left"]):
                return "" if git.is_hash(checkout["left"]) else checkout["left"]
            if is_commit(visit):
                made_on = visit.branch
        return made_on

    def branches_made(self) -> list[Rename]:
        """Each time that a detached work tree was given a branch, which then takes over its work."""
        names = {tree.root: tree.detached_name for tree in self.checkouts}
        found = []
        for visit in self.visits:
            checkout = _CHECKOUT.match(visit.message)
            if not checkout or not git.is_hash(checkout["left"]) or visit.branch.startswith(git.DETACHED):
                continue
            if checkout["left"] == visit.commit or self._was_made_by(visit):
                found.append((visit.time, names[visit.root], visit.branch))
        return found

    def _was_made_by(self, visit: Visit) -> bool:
        log = self._refs.log(git.BRANCHES + visit.branch)
        return bool(log) and log[0].message.startswith(_CREATED) and abs(log[0].time - visit.time) <= 1


def renames(refs: git.Refs) -> list[Rename]:
    """The renames that a reflog still tells of."""
    found = []
    for move in refs.moves(f"--grep-reflog=^{_RENAMED}", "--branches", "HEAD"):
        old, _, new = move.message.removeprefix(_RENAMED).partition(f" to {git.BRANCHES}")
        found.append((move.time, old, new))
    return found


def last_start(log: Sequence[git.Move]) -> int | None:
    """Where in its reflog a branch was made, or made anew by `checkout -B`. None if it no longer says."""
    for index in reversed(range(len(log))):
        if log[index].message.startswith((_CREATED, "branch: Reset to ")):
            return index
    return None


def is_commit(move: git.Move) -> bool:
    """Whether this entry made a commit, and did not just move to one."""
    return move.message.startswith(("commit", "cherry-pick", "revert", "am:"))


def last_commit(moves: Sequence[git.Move]) -> str:
    """The last commit that these entries made, or nothing."""
    for move in reversed(moves):
        if is_commit(move):
            return move.commit
    return ""


def _with_branches(log: Sequence[git.Move], tree: Checkout) -> list[Visit]:
    """Only the checkout that ends a stay names its branch for sure: the first may name a tag or a commit."""
    visits: list[Visit] = []
    stay: list[Visit] = []
    entered = ""
    for move in log:
        checkout = _CHECKOUT.match(move.message)
        rebased = _REBASED.match(move.message)
        if checkout:
            _assign(stay, tree.detached_name if git.is_hash(checkout["left"]) else checkout["left"])
            entered = checkout["entered"]
        elif rebased:  # `git rebase main fix` also switches to fix
            _assign(stay, entered or rebased["branch"])
            entered = rebased["branch"]
        elif _WITHIN_A_REBASE.match(move.message):
            continue
        visit = Visit(commit=move.commit, time=move.time, message=move.message, branch="", root=tree.root)
        visits.append(visit)
        stay.append(visit)
    _assign(stay, tree.head.branch)
    return visits


def _assign(stay: list[Visit], branch: str) -> None:
    """End a stay, which was on this branch."""
    for visit in stay:
        visit.branch = branch
    stay.clear()
