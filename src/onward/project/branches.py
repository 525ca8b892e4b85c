"""Asking git what has become of a branch. All of it raises GitError when git cannot answer."""

import os
import time
from collections.abc import Sequence

from onward.model.branches import GRACE, Ending
from onward.model.record import Record, replace
from onward.model.state import Note, OpenItem
from onward.project import git
from onward.project.history import Commit, Landing, Trunk, has_commit, may_be_a_squash, paths_of
from onward.project.staleness import fingerprint_of
from onward.project.store.handoff_files import name_of

Saved = Note | OpenItem

# Work is merged into these as well as into the default branch.
_INTEGRATION_BRANCHES = ("develop", "dev")
# Branches that are not reached in this many seconds wait for the next call.
_PATIENCE = 3
_RENAMED = f"Branch: renamed {git.BRANCHES}"


class BranchState(Record):
    """What was last known of a branch. The fields' names are stored."""

    tips: Sequence[str] = ()
    trunk: Sequence[str] | None = None  # the tips that it was compared with
    birth: str = ""  # tells one use of its name from the next
    saved: float = 0  # its latest note or item
    seen: float = 0  # when it last existed, to the day
    active: float = 0  # its latest commit
    work: str = ""  # the latest commit known to have been made on it
    paths: Sequence[str] | None = None  # the files that its commits change; None if not known
    ending: Ending | None = None
    earlier: Sequence[Ending] = ()  # of earlier uses of its name


class Inquiry:
    """One round of questions to git."""

    def __init__(self, refs: git.Refs, now: float) -> None:
        self.refs = refs
        self.head = refs.head()
        self.default_branch = refs.default_branch()
        self.trunk = Trunk(refs, list(dict.fromkeys([self.default_branch, *_INTEGRATION_BRANCHES])))
        self.renames: list[tuple[int, str, str]] | None = None  # looked for once a branch is missing
        self._project = refs.project
        self._now = now
        self._deadline = time.monotonic() + _PATIENCE
        self._gains: dict[tuple[str, ...], list[Commit] | None] = {}

    def may_have_landed(self, branch: BranchState) -> bool:
        """Whether what the trunk has gained could hold this branch's work. One run of git serves them all."""
        if branch.paths is None:
            return True
        if not branch.paths:
            return bool(branch.work)
        earlier = tuple(branch.trunk or ())
        if earlier not in self._gains:
            self._gains[earlier] = self.trunk.gained(earlier)
        gained = self._gains[earlier]
        if gained is None:
            return True
        changed: set[str] = set()
        for commit in gained:
            if commit.id == branch.work or may_be_a_squash(commit, branch.paths):
                return True
            changed.update(commit.paths)
        # Rebased copies change between them every file that the branch does.
        return changed.issuperset(branch.paths)

    def examine(self, name: str, known: BranchState, saved: Sequence[Saved]) -> BranchState:
        """The branch as it is now."""
        if time.monotonic() > self._deadline:
            raise git.GitError("There was no time left to ask git")
        saved = sorted(saved, key=time_of)
        tips = self.refs.tips(name)
        if not tips:
            if known.ending and known.ending.covers < known.saved and not known.tips:
                known = BranchState(saved=known.saved, earlier=[*known.earlier, known.ending])
            branch = self._missing(name, known, _of_this_use(known, saved))
            return replace(branch, tips=[], trunk=self.trunk.tips, birth="")

        log = self.refs.log(git.BRANCHES + name)
        work = self.trunk.lacks(*tips) if self.trunk.tips else []
        birth = birth_of(log)
        former = _of_an_earlier_use(name, known, _of_this_use(known, saved), log, work)
        if former:
            previous = replace(known, work="") if known.birth == birth else known
            ending = self._missing(name, previous, former).ending
            earlier = list(known.earlier)
            if ending:
                earlier.append(replace(ending, covers=time_of(former[-1])))
            known = BranchState(saved=known.saved, seen=self._now, earlier=earlier)
        branch = self._present(name, known, _of_this_use(known, saved), work)
        return replace(branch, tips=tips, trunk=self.trunk.tips, birth=birth)

    def _present(
        self, name: str, known: BranchState, saved: Sequence[Saved], work: Sequence[Commit]
    ) -> BranchState:
        if name in git.TRUNK_NAMES:  # it outlasts its merges
            return replace(known, ending=None, paths=[], work="", active=self._now)
        branch = replace(known, paths=paths_of(work), ending=None)
        if work:
            branch.work = work[0].id
            branch.active = min(work[0].time, self._now)
            landing = self.trunk.landing_of_copy(work)
        else:
            # A branch with no commits of its own is in the trunk too, but nothing was merged.
            branch.work = last_commit(self.refs.log(git.BRANCHES + name)) or known.work or _last_ahead(saved)
            landing, _ = self._fate(branch.work or self.refs.tips(name)[0], is_own=bool(branch.work))
        last_event = branch.active
        if landing:
            last_event = landing.time
            covers = max(landing.time, landing.arrived) + 0.999  # git's clock counts whole seconds
            branch.ending = Ending(
                how="merged", time=min(landing.time, self._now), covers=min(covers, self._now)
            )
        # Work that goes on soon after a merge is the same work. Later it only shares the name.
        if known.ending and known.ending.how == "merged" and last_event - known.ending.time > GRACE:
            branch.earlier = [*known.earlier, known.ending]
        return branch

    def _missing(self, name: str, known: BranchState, saved: Sequence[Saved]) -> BranchState:
        self._find_renames()
        if known.ending and known.ending.how == "merged":
            return replace(known, ending=replace(known.ending, covers=self._now))
        if not saved:
            return replace(known, paths=[], work="")
        latest = saved[-1]
        made = self._last_commit_on(name, saved) or known.work or _last_ahead(saved)
        landing, work = self._fate(made or latest.commit, is_own=bool(made))
        edits = _last_edits(saved)
        last_seen = min(max(known.seen, time_of(latest)), self._now)
        covers = max(self._now, time_of(latest))

        ending = None  # it may live on, unpushed, on another machine
        if landing:
            ending = Ending(how="merged", time=min(landing.time, self._now), covers=covers)
        elif edits and any(self._has_files(tip, edits) for tip in self.trunk.tips):
            ending = Ending(how="merged", time=last_seen, covers=covers)
        elif known.seen or work or self._was_saved_here(latest):
            ending = known.ending or Ending(how="gone", time=last_seen, covers=covers)
        return replace(known, work=made, paths=paths_of(work) or list(edits), ending=ending)

    def _fate(self, commit: str, *, is_own: bool) -> tuple[Landing | None, Sequence[Commit]]:
        """How a branch's last commit landed, and its commits that the trunk lacks."""
        if not self.trunk.tips or not has_commit(self._project.root, commit):
            return None, []
        work = self.trunk.lacks(commit)
        if work:
            return self.trunk.landing_of_copy(work), work
        landing = self.trunk.landing(commit)
        if landing and (is_own or landing.by_merge_commit):
            return landing, []
        return None, []

    def _has_files(self, commit: str, fingerprints: dict[str, str]) -> bool:
        """Whether the commit has just these files: the only sign of a squash of commits that we never had."""
        root = self._project.root
        for path, wanted in fingerprints.items():
            if not path or os.path.isabs(path) or ".." in path.split("/"):
                return False
            found = ""
            entry = git.text(root, "--literal-pathspecs", "ls-tree", commit, "--", path).split()
            if entry and entry[1] == "blob":
                content = git.run(root, "cat-file", "blob", entry[2], timeout=2)
                found = fingerprint_of(content, len(content))
            if found != wanted:
                return False
        return True

    def _was_saved_here(self, saved: Saved) -> bool:
        """Sync brings handoffs to the safe copy alone, so one in a work tree was not synced."""
        name = name_of(saved.id if isinstance(saved, Note) else saved.handoff)
        trees = self._project.work_trees()
        return any(os.path.exists(os.path.join(root, ".onward", "handoffs", name)) for root in trees)

    def _last_commit_on(self, name: str, saved: Sequence[Saved]) -> str:
        """A deleted branch's reflog goes with it, but HEAD's tells what was committed while it was there."""
        commits = {each.commit for each in saved}
        found = ""
        is_on_it = False
        is_that_use = False
        for move in self.refs.log("HEAD"):
            if move.message.startswith("checkout: moving from "):
                is_on_it = move.message.endswith(f" to {name}")
                is_that_use = is_on_it and (move.commit in commits or move.commit == found)
            elif is_on_it and move.message.startswith("commit") and (is_that_use or move.commit in commits):
                is_that_use = True
                found = move.commit
        return found

    def _find_renames(self) -> None:
        if self.renames is not None:
            return
        renames = []
        for move in self.refs.moves(f"--grep-reflog=^{_RENAMED}", "--branches", "HEAD"):
            old, _, new = move.message.removeprefix(_RENAMED).partition(f" to {git.BRANCHES}")
            renames.append((move.time, old, new))
        self.renames = renames


def time_of(saved: Saved) -> float:
    """When it was saved, or 0 for a row that does not say."""
    return saved.time or 0


def birth_of(log: Sequence[git.Move]) -> str:
    """What tells this use of a branch's name from another. Empty if its reflog no longer says."""
    moves = _since_birth(log)
    return f"{moves[0].time} {moves[0].commit[:12]}" if moves else ""


def last_commit(log: Sequence[git.Move]) -> str:
    """The last commit that a reflog shows being made on its branch."""
    for move in reversed(_since_birth(log) or log):
        if move.message.startswith(("commit", "cherry-pick")):
            return move.commit
    return ""


def _since_birth(log: Sequence[git.Move]) -> Sequence[git.Move]:
    """A reflog from where its branch was made, or made anew by `checkout -B`."""
    for index in reversed(range(len(log))):
        if log[index].message.startswith(("branch: Created from", "branch: Reset to")):
            return log[index:]
    return []


def _of_an_earlier_use(
    name: str, known: BranchState, saved: Sequence[Saved], log: Sequence[git.Move], work: Sequence[Commit]
) -> Sequence[Saved]:
    """What was saved, oldest first, on a branch that had this name before the present one was made."""
    moves = _since_birth(log)
    if not moves or moves[0].message.endswith(f"/{name}"):  # the latter was made from its remote
        return []
    born = moves[0].time
    own = {commit.id for commit in work}
    if known.work in own or any(each.commit in own and time_of(each) < born - 1 for each in saved):
        return []  # the same work, restored
    visited = {move.commit for move in moves}
    was_another = known.birth not in ("", birth_of(log)) or bool(known.ending and not known.tips)
    covers = known.ending.covers if was_another and known.ending else 0
    for each in saved:
        is_elsewhere = each.commit not in visited
        if time_of(each) < born:
            is_former = is_elsewhere or was_another
        else:  # git's clock counts whole seconds, so within the second of its birth only the commit can tell
            is_former = int(time_of(each)) == born and is_elsewhere and each.ahead
        if is_former:
            covers = max(covers, time_of(each))
    return [each for each in saved if time_of(each) <= covers]


def _of_this_use(branch: BranchState, saved: Sequence[Saved]) -> Sequence[Saved]:
    if not branch.earlier:
        return saved
    covered = max(ending.covers for ending in branch.earlier)
    return [each for each in saved if time_of(each) > covered]


def _last_ahead(saved: Sequence[Saved]) -> str:
    """The commit of the last save that was made while the branch had commits of its own."""
    for each in reversed(saved):
        if each.ahead:
            return each.commit
    return ""


def _last_edits(saved: Sequence[Saved]) -> dict[str, str]:
    """The fingerprint of each file that the branch had changed, as its last note saw them."""
    for each in reversed(saved):
        if isinstance(each, Note) and each.ahead:
            return {file.path: file.fingerprint for file in each.files if file.changed}
    return {}
