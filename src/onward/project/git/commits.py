"""A repository's recent commits, from one run of git."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence

from onward.core.record import Record
from onward.project import git
from onward.project.root import Project

WINDOW = 300


class Commit(Record):
    """One commit. A rebase or cherry-pick keeps its time and subject."""

    tree: str
    parents: Sequence[str]
    time: int
    subject: str


class Commits:
    """The newest commits that some tips lead to."""

    def __init__(self, project: Project, tips: Iterable[str]) -> None:
        # A handoff may come from anywhere, so only a hash becomes an argument.
        hashes = {tip for tip in tips if len(tip) in (40, 64) and not tip.strip("0123456789abcdef")}
        options = ("--ignore-missing", f"--max-count={WINDOW}", "--format=%T %at %P%x00%s")
        lines = git.ask(project.root, "rev-list", *options, *sorted(hashes), "--", timeout=2).split("\n")
        self._commits: dict[str, Commit] = {}
        self._reached: dict[str, set[str]] = {}
        for header, line in zip(lines[::2], lines[1::2], strict=False):
            facts, _, subject = line.partition("\0")
            tree, time, *parents = facts.split()
            commit = Commit(tree=tree, parents=parents, time=int(time), subject=subject)
            self._commits[header.removeprefix("commit ")] = commit

    def __bool__(self) -> bool:
        return bool(self._commits)

    def __contains__(self, commit: str) -> bool:
        return commit in self._commits

    def since(self, commit: str, moment: float, head: str) -> tuple[int, bool]:
        """How many commits HEAD has gained since it was at that commit, and whether there may be more."""
        if commit in self._commits:
            return self._beyond(head, commit), False
        # Rewritten and pruned, never fetched, or older than the window: times have to do.
        known = self._reach(head)
        newer = sum(self._commits[key].time >= int(moment) for key in known)
        return newer, bool(commit) and newer == len(known)

    def contains(self, tip: str, commit: str) -> bool:
        """Whether the commit is in the tip's history."""
        return commit in self._reach(tip)

    def has_copy_of(self, tip: str, commit: str) -> bool:
        """Whether a rebase, cherry-pick or squash has brought all of that commit's work into the tip."""
        if commit not in self._commits or self.contains(tip, commit):
            return False
        trees = {self._commits[key].tree for key in self._reach(tip) - self._reach(commit)}
        return self._commits[commit].tree in trees or not self._beyond(commit, tip)

    def _beyond(self, tip: str, other: str) -> int:
        """How many of the tip's commits the other lacks, not counting those that it has copies of."""
        ours, theirs = self._reach(tip), self._reach(other)
        return (self._identities(ours - theirs) - self._identities(theirs - ours)).total()

    def _identities(self, keys: set[str]) -> Counter[tuple[int, str]]:
        return Counter((self._commits[key].time, self._commits[key].subject) for key in keys)

    def _reach(self, tip: str) -> set[str]:
        if tip not in self._reached:
            reached, waiting = set(), [tip]
            while waiting:
                if (key := waiting.pop()) in self._commits and key not in reached:
                    reached.add(key)
                    waiting.extend(self._commits[key].parents)
            self._reached[tip] = reached
        return self._reached[tip]
