"""Asking git what has become of a branch. This is the slow path, for when it or the trunk has moved."""

from __future__ import annotations

import os
import time
from collections.abc import Sequence

from onward.model.record import replace
from onward.model.renames import Rename
from onward.model.standing import GRACE, Ending
from onward.model.state import Note
from onward.project import git
from onward.project.git.merges import Change, Landing, Trunk, may_be_a_squash, paths_of
from onward.project.git.refs import BRANCHES, TRUNK_NAMES, Move
from onward.project.staleness import fingerprint_of
from onward.project.standing.branches import Branch, Branches, Saved, birth_index, last_commit
from onward.project.store.handoff_files import name_of

# Branches that are not reached in this many seconds wait for the next call.
_PATIENCE = 3
_RENAMED = f"Branch: renamed {BRANCHES}"


class Inquiry:
    """One round of questions to git."""

    def __init__(self, branches: Branches) -> None:
        self._branches = branches
        self._project, self._refs, self._now = branches.project, branches.refs, branches.now
        self._trunk = Trunk(self._project.root, branches.trunk)
        self._deadline = time.monotonic() + _PATIENCE
        self._gains: dict[tuple[str, ...], list[Change] | None] = {}
        self._logs: dict[str, list[Move]] = {}
        self.renames: list[Rename] | None = None  # looked for once a branch is missing

    def may_have_landed(self, branch: Branch) -> bool:
        """Whether what the trunk has gained could hold this branch's work. One run of git serves them all."""
        if branch.paths is None:
            if not (work := self._trunk.lacks(*branch.tips)):
                return True
            branch.paths = paths_of(work)
        if not branch.work and not branch.paths:
            return False
        if (earlier := tuple(branch.trunk or ())) not in self._gains:
            self._gains[earlier] = self._trunk.gained(earlier)
        gained = self._gains[earlier]
        if gained is None or not branch.paths:
            return True
        # Rebased copies change between them every file that the branch does.
        return any(
            change.commit == branch.work or may_be_a_squash(change, branch.paths) for change in gained
        ) or set(branch.paths) <= {path for change in gained for path in change.paths}

    def examine(
        self, name: str, known: Branch, saved: Sequence[Saved], tips: Sequence[str], birth: str
    ) -> Branch | None:
        """The branch as it is now. None if git does not answer in time."""
        if time.monotonic() > self._deadline:
            return None
        work = self._trunk.lacks(*tips) if tips and self._branches.trunk else []
        if work is None:
            return None
        log = self._log(BRANCHES + name) if tips else []
        saved = sorted(saved, key=lambda each: each.time or 0)
        if not tips and known.ending and known.ending.covers < known.saved and not known.tips:
            known = Branch(saved=known.saved, earlier=[*known.earlier, known.ending])
        elif former := self._of_an_earlier_use(
            name, known, _since_the_last_use(known, saved), log, work, birth
        ):
            ending = self._missing(
                name, replace(known, work=known.work if known.birth != birth else ""), former
            ).ending
            earlier = [replace(ending, covers=former[-1].time)] if ending else []
            known = Branch(saved=known.saved, seen=self._now, earlier=[*known.earlier, *earlier])
        saved = _since_the_last_use(known, saved)
        branch = (
            self._present(name, known, saved, tips, log, work) if tips else self._missing(name, known, saved)
        )
        return replace(branch, tips=tips, trunk=self._branches.trunk, birth=birth if tips else "")

    def _present(
        self,
        name: str,
        known: Branch,
        saved: Sequence[Saved],
        tips: Sequence[str],
        log: Sequence[Move],
        work: Sequence[Change],
    ) -> Branch:
        if name in TRUNK_NAMES:  # it outlasts its merges
            return replace(known, ending=None, paths=(), work="", active=self._now)
        if work:
            made, landing = work[0].commit, self._landing(self._trunk.copy_of(work))
        else:
            # A branch with no commits of its own is in the trunk too, but nothing was merged.
            made = last_commit(log) or known.work or _last_ahead(saved)
            landing = self._fate(made, is_own=True)[0] if made else self._fate(tips[0], is_own=False)[0]
        active = min(work[0].time, self._now) if work else known.active
        branch = replace(known, work=made, paths=paths_of(work), active=active, ending=None)
        if landing:
            # Git's clock counts whole seconds.
            covers = min(max(landing.time, landing.arrived) + 0.999, self._now)
            branch.ending = Ending(how="merged", time=min(landing.time, self._now), covers=covers)
        # Work that goes on soon after a merge is the same work. Later it only shares the name.
        was = known.ending
        if was and was.how == "merged" and (landing.time if landing else active) - was.time > GRACE:
            branch.earlier = [*known.earlier, was]
        return branch

    def _missing(self, name: str, known: Branch, saved: Sequence[Saved]) -> Branch:
        self._find_renames()
        if known.ending and known.ending.how == "merged":
            return replace(known, ending=replace(known.ending, covers=self._now))
        if not saved:
            return replace(known, paths=(), work="")
        made = self._last_commit_on(name, saved) or known.work or _last_ahead(saved)
        landing, work = self._fate(made or saved[-1].commit, is_own=bool(made))
        edits = next((each for each in reversed(saved) if isinstance(each, Note) and each.ahead), None)
        paths = paths_of(work) or [file.path for file in (edits.files if edits else ()) if file.changed]
        last = min(max(known.seen, saved[-1].time or 0), self._now)
        covers = max(self._now, saved[-1].time or 0)
        if landing or (edits and self._trunk_has_edits_of(edits)):
            ending = Ending(
                how="merged", time=min(landing.time, self._now) if landing else last, covers=covers
            )
        elif known.seen or work or self._was_saved_here(saved[-1]):
            ending = known.ending or Ending(how="gone", time=last, covers=covers)
        else:  # it may live on, unpushed, on another machine
            ending = None
        return replace(known, work=made, paths=paths, ending=ending)

    def _of_an_earlier_use(
        self,
        name: str,
        known: Branch,
        saved: Sequence[Saved],
        log: Sequence[Move],
        work: Sequence[Change],
        birth: str,
    ) -> Sequence[Saved]:
        """What was saved, oldest first, on a branch that had this name before the present one was made."""
        index = birth_index(log)
        if index is None or log[index].message.endswith(f"/{name}"):
            return []
        born, own = log[index].time, {change.commit for change in work}
        before = [each for each in saved if int(each.time or 0) <= born]
        if known.work in own or any(each.commit in own and (each.time or 0) < born - 1 for each in before):
            return []  # the same work, restored
        visited = {move.commit for move in log[index:]}
        was_another = known.birth not in ("", birth) or bool(known.ending and not known.tips)
        # Git's clock counts whole seconds, so within the second of its birth only the commit can tell.
        former = [
            each
            for each in before
            if (each.commit not in visited and ((each.time or 0) < born or each.ahead))
            or (was_another and (each.time or 0) < born)
        ]
        covers = max([each.time or 0 for each in former], default=0)
        if was_another and known.ending:
            covers = max(covers, known.ending.covers)
        return [each for each in saved if (each.time or 0) <= covers]

    def _fate(self, commit: str, *, is_own: bool) -> tuple[Landing | None, Sequence[Change]]:
        """How a branch's last commit landed, and its commits that the trunk lacks."""
        work = self._trunk.lacks(commit) if git.is_hash(commit) and self._branches.trunk else None
        if work:
            return self._landing(self._trunk.copy_of(work)), work
        landing = None if work is None else self._landing(commit)
        return (landing if landing and (is_own or landing.by_merge_commit) else None), []

    def _landing(self, commit: str) -> Landing | None:
        if not commit:
            return None
        names = [ref for name in self._branches.trunk_names for ref in self._refs.names_of(name)]
        return self._trunk.landing(commit, [move for name in names for move in self._log(name)])

    def _trunk_has_edits_of(self, note: Note) -> bool:
        """The only sign of a squash whose commits this clone never had."""
        edits = [file for file in note.files if file.changed]
        return bool(edits) and any(
            all(self._fingerprint(tip, file.path) == file.fingerprint for file in edits)
            for tip in self._branches.trunk
        )

    def _fingerprint(self, commit: str, path: str) -> str | None:
        try:
            content = git.run(self._project.root, "cat-file", "blob", f"{commit}:{path}", timeout=2)
        except (git.GitError, ValueError) as error:
            return "" if "exist" in str(error) else None
        return fingerprint_of(content, len(content))

    def _was_saved_here(self, saved: Saved) -> bool:
        """Sync brings handoffs to the safe copy alone."""
        name = name_of(saved.id if isinstance(saved, Note) else saved.handoff)
        trees = self._project.work_trees()
        return any(os.path.exists(os.path.join(root, ".onward", "handoffs", name)) for root in trees)

    def _last_commit_on(self, name: str, saved: Sequence[Saved]) -> str:
        """A deleted branch's reflog goes with it, but HEAD's tells what was committed while it was there."""
        commits = {each.commit for each in saved}
        found, is_on_it, is_that_use = "", False, False
        for move in self._log("HEAD"):
            if move.message.startswith("checkout: moving from "):
                is_on_it = move.message.endswith(f" to {name}")
                is_that_use = is_on_it and (move.commit in commits or move.commit == found)
            elif is_on_it and move.message.startswith("commit"):
                is_that_use = is_that_use or move.commit in commits
                found = move.commit if is_that_use else found
        return found

    def _find_renames(self) -> None:
        if self.renames is not None:
            return
        self.renames = []
        for ref in ("HEAD", *(BRANCHES + name for name in self._refs.local_branches())):
            for move in self._log(ref) if time.monotonic() < self._deadline else ():
                if move.message.startswith(_RENAMED):
                    old, _, new = move.message.removeprefix(_RENAMED).partition(f" to {BRANCHES}")
                    self.renames.append((move.time, old, new))

    def _log(self, ref: str) -> list[Move]:
        if ref not in self._logs:
            self._logs[ref] = self._refs.log(ref)
        return self._logs[ref]


def _since_the_last_use(branch: Branch, saved: Sequence[Saved]) -> list[Saved]:
    return [each for each in saved if all((each.time or 0) > ending.covers for ending in branch.earlier)]


def _last_ahead(saved: Sequence[Saved]) -> str:
    return next((each.commit for each in reversed(saved) if each.ahead), "")
