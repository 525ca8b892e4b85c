"""How far HEAD has moved since a commit. One run of git serves every commit in HEAD's recent history."""

from __future__ import annotations

from collections.abc import Sequence

from onward.model.record import Record
from onward.project import git
from onward.project.root import Project

WINDOW = 300


class Commit(Record):
    """One commit. A rebase or cherry-pick keeps its time and subject."""

    parents: Sequence[str]
    time: int
    subject: str


class Commits:
    """The newest commits that HEAD leads to."""

    def __init__(self, project: Project, head: str) -> None:
        self._root, self._head = project.root, head
        self._recent = self._list(head)
        self._apart: dict[str, dict[str, Commit]] = {}

    def __bool__(self) -> bool:
        return bool(self._recent)

    def since(self, commit: str, moment: float) -> tuple[int, bool]:
        """How many commits HEAD has gained since it was at that commit, and whether there may be more."""
        if commit in self._recent:
            return len(self._recent) - len(self._reach(commit)), False
        if commit not in self._apart:
            self._apart[commit] = self._list(commit, "--not", self._head) if git.is_hash(commit) else {}
        if theirs := self._apart[commit]:  # rebased since, or on another branch
            forks = [parent for each in theirs.values() for parent in each.parents if parent in self._recent]
            shared = self._reach(*forks)
            gained = [(each.time, each.subject) for key, each in self._recent.items() if key not in shared]
            for each in theirs.values():
                if (each.time, each.subject) in gained:
                    gained.remove((each.time, each.subject))
            if forks:
                return len(gained), False
        # Rewritten and pruned, never fetched, or older than the window: times have to do.
        newer = sum(each.time >= int(moment) for each in self._recent.values())
        return newer, bool(commit) and newer == len(self._recent)

    def _list(self, *revisions: str) -> dict[str, Commit]:
        options = ("--ignore-missing", f"--max-count={WINDOW}", "--format=%at %P%x00%s")
        lines = git.ask(self._root, "rev-list", *options, *revisions, "--", timeout=2).split("\n")
        commits = {}
        for header, line in zip(lines[::2], lines[1::2], strict=False):
            facts, _, subject = line.partition("\0")
            time, *parents = facts.split()
            commits[header.removeprefix("commit ")] = Commit(parents=parents, time=int(time), subject=subject)
        return commits

    def _reach(self, *tips: str) -> set[str]:
        reached, waiting = set(), list(tips)
        while waiting:
            if (key := waiting.pop()) in self._recent and key not in reached:
                reached.add(key)
                waiting.extend(self._recent[key].parents)
        return reached
