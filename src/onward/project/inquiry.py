"""Asking git what has become of a branch or a commit. All of it raises GitError when git cannot answer."""

import os
import re
from collections.abc import Sequence

from onward.model.branches import BranchEnding
from onward.model.ids import digest
from onward.model.record import replace
from onward.model.state import Note, OpenItem
from onward.project import git, reflog
from onward.project.branch_history import Branch, BranchHistory
from onward.project.history import Commit, Landing, Trunk, has_commit, paths_changed, paths_of, repeats
from onward.project.staleness import fingerprint_of
from onward.project.store.handoff_files import name_of

Saved = Note | OpenItem

_LASTING_NAME = re.compile(
    "|".join(git.TRUNK_NAMES)
    + r"|staging|production|prod"
    + r"|(?:releases?|stable|maint|maintenance|support|lts)(?:[-_/]v?\d[\d.x-]*)?"
    + r"|v?\d+(?:\.\d+)*\.(?:\d+|x)(?:-stable)?"
)
_MOST_LASTING = 50  # their tips must fit on a command line
_MOST_LOST = 100
_REMAKES_TRIED = 3
_REST_OF_A_SECOND = 0.999  # git's clock counts whole seconds


class Inquiry:
    """One round of questions to git. It writes the answers into the history that it is given."""

    def __init__(self, refs: git.Refs, history: BranchHistory, now: float) -> None:
        self.refs = refs
        self.head = refs.head()
        self.default_branch = refs.default_branch()
        self.trees = reflog.HeadLogs(refs)
        named = [name for name in refs.branches() if _LASTING_NAME.fullmatch(name)]
        named.sort(key=lambda name: name not in git.TRUNK_NAMES)
        self.lasting = list(dict.fromkeys([self.default_branch, *named]))
        self._trunk = Trunk(refs, self.lasting[:_MOST_LASTING])
        self._root = refs.project.root
        self._history = history
        self._now = now

    def follow_the_trunk(self) -> None:
        """Drop the answers that the trunk's moves put in doubt. Two runs of git serve them all."""
        history = self._history
        if list(history.trunk) == self._trunk.tips:
            return
        lost = self._trunk.lost(history.trunk) if history.trunk else set()
        history.landed = {key: each for key, each in history.landed.items() if each.commit not in lost}
        history.lost = [*history.lost, *sorted(lost)][-_MOST_LOST:]
        # Emptied first: if git fails now, each is asked about on its own.
        waiting, history.waiting = history.waiting, {}
        earlier_tips, history.trunk = history.trunk, self._trunk.tips
        gained = self._trunk.gained(earlier_tips) if waiting else None
        if gained is None:
            return
        ids = {commit.id for commit in gained}
        changed = {path for commit in gained for path in commit.paths}
        for key, paths in waiting.items():
            if paths and key not in ids and changed.isdisjoint(paths):
                history.waiting[key] = paths

    def follow_renames(self, *, has_detached_work: bool) -> None:
        """Look for renames, if the names in use have changed."""
        names = self.refs.local_branches()
        if has_detached_work:
            names += [tree.head.branch for tree in self.trees.checkouts]
        names_now = digest(" ".join(names).encode(errors="replace"))
        if names_now == self._history.names:
            return
        found = reflog.renames(self.refs)
        if has_detached_work:
            found += self.trees.branches_made()
        renames = dict.fromkeys([*self._history.renames, *found])
        self._history.renames = sorted(renames, key=lambda rename: rename[0])
        self._history.names = names_now

    def tips(self, name: str) -> list[str]:
        """The commits that a branch is at. Empty if it is gone, and one empty text if it is at none."""
        if name.startswith(git.DETACHED):
            for tree in self.trees.checkouts:
                if tree.detached_name == name:
                    return [tree.head.commit if tree.head.branch == name else ""]
        if name == self.head.branch and not self.head.commit:
            return [""]
        return self.refs.tips(name)

    def landing(self, commit: str) -> Landing | None:
        """How the work that leads to a commit reached the trunk: as it is, rebased or squashed."""
        history = self._history
        if not git.is_hash(commit) or not self._trunk.tips:
            return None
        if commit in history.landed or commit in history.waiting:
            return history.landed.get(commit)
        landing = None
        work = self._trunk.lacks(commit)
        if work:
            landing = self._trunk.landing_of_copy(work)
        elif has_commit(self._root, commit):
            landing = self._trunk.landing(commit)
        if landing:
            history.landed[commit] = replace(landing, time=min(landing.time + _REST_OF_A_SECOND, self._now))
        else:
            history.waiting[commit] = paths_of(work)
        return history.landed.get(commit)

    def holders(self, commit: str) -> list[str]:
        """The branches that have a commit which the trunk lacks, the last committed to first."""
        if not git.is_hash(commit) or not self._trunk.lacks(commit):
            return []
        options = (f"--contains={commit}", "--sort=-committerdate", "--format=%(refname)")
        refs = git.text(self._root, "for-each-ref", *options).splitlines()
        names = {ref: name for name in self.refs.branches() for ref in self.refs.names_of(name)}
        return [names[ref] for ref in refs if ref in names]

    def remade(self, commit: str, since: int) -> reflog.Visit | None:
        """The commit that took the place of one which no branch has: its copy, its squash or a second try."""
        if not git.is_hash(commit) or self.holders(commit) or self.landing(commit):
            return None
        later = [visit for visit in self.trees.visits if reflog.is_commit(visit) and visit.time >= since]
        later = [visit for visit in later if visit.commit != commit and self.refs.tips(visit.branch)]
        changed = paths_changed(self._root, [commit, *(visit.commit for visit in later)])
        paths = changed.get(commit, set())
        alike = [visit for visit in later if 2 * len(paths & changed.get(visit.commit, set())) > len(paths)]
        for visit in reversed(alike[:_REMAKES_TRIED]):
            if repeats(self._root, visit.commit, commit, sorted(paths)):
                return visit
        return None

    def merged_forward(self, commit: str) -> Landing | None:
        """When the default branch got this commit of another lasting branch."""
        default = Trunk(self.refs, [self.default_branch])
        return default.landing(commit) if git.is_hash(commit) and default.tips else None

    def examine(self, name: str, known: Branch, saved: Sequence[Saved]) -> Branch:
        """The branch as it is now. `saved` is what was saved under its name, oldest first."""
        tips = self.tips(name)
        latest = time_of(saved[-1]) if saved else 0
        if tips:
            branch = self._present(name, known, _of_this_use(known, saved), [tip for tip in tips if tip])
            return replace(branch, tips=tips, saved=latest, seen=self._now, ending=None)
        if known.ending and known.ending.covers < latest:  # the name is in use again, on another machine
            known = Branch(earlier=[*known.earlier, known.ending])
        visits = _since_earlier_uses(known, self.trees.visits_to(name))
        branch = self._missing(name, known, _of_this_use(known, saved), visits)
        return replace(branch, tips=[], saved=latest)

    def _present(self, name: str, known: Branch, saved: Sequence[Saved], tips: Sequence[str]) -> Branch:
        is_local = git.BRANCHES + name in self.refs.names_of(name)
        log = self.refs.log(git.BRANCHES + name) if is_local else self.trees.visits_to(name)
        start = reflog.last_start(log) if is_local else None
        life = log[start:]
        own = self._trunk.lacks(*tips) if tips else []

        branch = replace(known)
        birth = known.birth if start is None else f"{life[0].time} {life[0].commit[:12]}"
        # Two uses may be born in one second at one commit, but the later has not been where the earlier was.
        has_lost_its_past = start == 0 and known.tips and all(move.commit != known.tips[0] for move in log)
        if birth != known.birth or known.ending or has_lost_its_past:
            ending = self._end_of_former_use(name, known, saved, log, start)
            if ending:
                branch = Branch(earlier=[*known.earlier, ending])
                saved = _of_this_use(branch, saved)
        branch.birth = birth
        if start is not None and branch.born != life[0].time:
            branch.born = life[0].time
            branch.parent = self.trees.parent(name, life[0])

        made = reflog.last_commit(life)
        is_stacked = branch.parent not in ("", name, *self.lasting)
        if is_stacked and not made and not any(move.message.startswith("pull") for move in life):
            return replace(branch, work="")  # all its commits are its parent's
        if own:
            branch.work = own[0].id
            branch.active = min(own[0].time, self._now)
        else:  # a branch that never had a commit of its own is in the trunk too, but was not merged
            branch.work = made or branch.work or _last_ahead(saved)
            if not branch.work and tips and branch.parent in ("", name):
                branch.work = self._if_merged_by_a_commit(tips[0])
        branch.outlives_merges = branch.outlives_merges or self._went_on_after_two_merges(life, own)
        self.landing(branch.work)
        return branch

    def _end_of_former_use(
        self, name: str, known: Branch, saved: Sequence[Saved], log: Sequence[git.Move], start: int | None
    ) -> BranchEnding | None:
        """How the branch ended that had this name before. None if there was none, or its work goes on."""
        tip = self.tips(name)[0]
        own = self._trunk.lacks(tip) if tip else []
        if start is None or log[start].message.endswith(f"/{name}"):  # it comes from a remote
            is_restored = tip == known.work or self._is_among(known.work, own)
            return known.ending if known.work and not is_restored else None

        birth = log[start]
        since = {move.commit for move in log[start + 1 :]} | {commit.id for commit in own}
        former = []
        for each in saved:
            # Within the second of its birth, the time cannot tell which of the two a save was made on.
            is_unlike = known.birth or (each.ahead and each.commit not in since)
            if time_of(each) < birth.time or (int(time_of(each)) == birth.time and is_unlike):
                former.append(each)
        covers = max([birth.time - 0.001, *map(time_of, former)])
        if start:  # it was reset. To start over ends nothing, unless what it had was merged
            landing = self.landing(reflog.last_commit(log[:start]))
            return BranchEnding(how="merged", time=landing.time, covers=covers) if landing else None

        visits = []
        for visit in _since_earlier_uses(known, self.trees.visits_to(name)):
            is_unlike_now = reflog.is_commit(visit) and visit.commit not in since
            if visit.time < birth.time or (visit.time == birth.time and is_unlike_now):
                visits.append(visit)
        was_used = former and not self._was_detached_until(name, birth.time)
        if not (was_used or visits or known.birth):
            return None
        previous = self._missing(name, known, former, visits)
        has_not_moved = not previous.work and not known.birth and birth.commit in _commits_of(former)
        if not previous.ending or has_not_moved or self._is_among(previous.work, own):
            return None
        return replace(previous.ending, covers=covers)

    def _was_detached_until(self, name: str, moment: int) -> bool:
        """Whether the branch took over a detached work tree's saves then, which are older than it is."""
        for when, old, new in self._history.renames:
            if new == name and old.startswith(git.DETACHED) and abs(when - moment) <= 1:
                return True
        return False

    def _missing(
        self, name: str, known: Branch, saved: Sequence[Saved], visits: Sequence[git.Move]
    ) -> Branch:
        """A branch that is not here: deleted, or another machine's and never pushed."""
        work = self._last_work(known, saved, visits)
        moments = [known.seen, *map(time_of, saved), *(visit.time for visit in visits)]
        last_seen = min(max(moments), self._now)
        covers = known.ending.covers if known.ending else max(self._now, *moments)
        edits = _last_edits(saved)
        landing = self.landing(work)
        was_here = known.seen or visits or self._history.waiting.get(work) or self._was_saved_here(saved)

        ending = None
        if landing:
            ending = BranchEnding(how="merged", time=landing.time, covers=covers)
        elif known.ending and known.ending.how == "merged" and not has_commit(self._root, work):
            ending = known.ending
        elif edits and any(self._has_files(tip, edits) for tip in self.refs.tips(self.default_branch)):
            ending = BranchEnding(how="merged", time=last_seen, covers=covers)
        elif was_here:
            ending = BranchEnding(how="gone", time=last_seen, covers=covers)
        # Asked again when the trunk changes these files, or if there are none, whenever it moves.
        self._history.waiting[name] = list(edits) or self._history.waiting.get(work, [])
        return replace(known, work=work, ending=ending)

    def _last_work(self, known: Branch, saved: Sequence[Saved], visits: Sequence[git.Move]) -> str:
        """A missing branch's last commit of its own, by the best witness that there is."""
        made = reflog.last_commit(visits)
        if known.work and (not made or visits[-1].time < known.seen - 1):
            return known.work
        if made:  # it may have been rebased since, or have had the trunk merged in
            return visits[-1].commit if self._trunk.lacks(visits[-1].commit) else made
        if saved:
            return _last_ahead(saved) or self._if_merged_by_a_commit(saved[-1].commit)
        return ""

    def _if_merged_by_a_commit(self, commit: str) -> str:
        """The commit, if a merge commit brought it into the trunk: then it was a branch's own."""
        if not has_commit(self._root, commit) or not self._trunk.tips:
            return ""
        return commit if commit in self._trunk.merged_since(commit) else ""

    def _went_on_after_two_merges(self, life: Sequence[git.Move], own: Sequence[Commit]) -> bool:
        """One merge proves nothing, since any branch may get a follow-up."""
        made = [move.commit for move in life if reflog.is_commit(move)]
        before_the_last = set(made[:-1]) - {commit.id for commit in own}
        if len(before_the_last) < 2:
            return False
        return len(before_the_last & self._trunk.merged_since(life[0].commit)) >= 2

    def _is_among(self, commit: str, commits: Sequence[Commit]) -> bool:
        """Whether a commit that the trunk lacks is one of these, as it is or rebased."""
        if not commits or not git.is_hash(commit):
            return False
        identities = {each.identity for each in commits}
        return any(each.identity in identities for each in self._trunk.lacks(commit)[:1])

    def _has_files(self, commit: str, fingerprints: dict[str, str]) -> bool:
        """Whether the commit has just these files: the only sign of a squash of commits that we never had."""
        for path, wanted in fingerprints.items():
            if not path or os.path.isabs(path) or ".." in path.split("/"):
                return False
            found = ""
            entry = git.text(self._root, "--literal-pathspecs", "ls-tree", commit, "--", path).split()
            if entry and entry[1] == "blob":
                content = git.run(self._root, "cat-file", "blob", entry[2], timeout=2)
                found = fingerprint_of(content, len(content))
            if found != wanted:
                return False
        return True

    def _was_saved_here(self, saved: Sequence[Saved]) -> bool:
        """Sync brings handoffs to the safe copy alone, so one in a work tree was not synced."""
        if not saved:
            return False
        latest = saved[-1]
        name = name_of(latest.id if isinstance(latest, Note) else latest.handoff)
        trees = self.refs.project.work_trees()
        return any(os.path.exists(os.path.join(root, ".onward", "handoffs", name)) for root in trees)


def time_of(saved: Saved) -> float:
    """When it was saved, or 0 for a row that does not say."""
    return saved.time or 0


def _earlier_uses_end(branch: Branch) -> float:
    return max((ending.covers for ending in branch.earlier), default=-1)


def _of_this_use(branch: Branch, saved: Sequence[Saved]) -> list[Saved]:
    return [each for each in saved if time_of(each) > _earlier_uses_end(branch)]


def _since_earlier_uses(branch: Branch, visits: Sequence[git.Move]) -> list[git.Move]:
    return [visit for visit in visits if visit.time > _earlier_uses_end(branch)]


def _commits_of(saved: Sequence[Saved]) -> set[str]:
    return {each.commit for each in saved}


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
