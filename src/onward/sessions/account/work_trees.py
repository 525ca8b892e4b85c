"""What git says now of the files that sessions edited. None of it is stored."""

import os
from collections.abc import Sequence
from functools import cache, cached_property

from onward.model.errors import OnwardError
from onward.model.record import Record
from onward.project import git, history
from onward.project.identity import identity
from onward.project.root import Project, find_project
from onward.sessions import ownership
from onward.sessions.account.card import Card
from onward.system import files

_COMMITS_READ = 300
_CHANGES_READ = 500
_GIT_SECONDS = 2
SLACK = 2  # seconds between a change to a file and its record
_UNDER_WAY = {"MERGE_HEAD": "merge", "rebase-merge": "rebase", "rebase-apply": "rebase"}
_UNDER_WAY |= {"CHERRY_PICK_HEAD": "cherry-pick"}


class Commit(Record):
    """A commit or a stash."""

    hash: str
    time: int
    subject: str
    place: int  # in git's listing, which has the newest first
    is_first: bool  # it has no parent


class Files(Record):
    """Where each of a session's edits is now."""

    uncommitted: Sequence[str] = ()
    stashed: Sequence[str] = ()
    committed: Sequence[str] = ()
    unknown: Sequence[str] = ()  # taken back, ignored, outside the work tree, or git gave no answer
    also_changed: Sequence[str] = ()  # uncommitted and last changed while it ran, though no edit names them
    commits: Sequence[Commit] = ()  # those that took its edits, newest first
    under_way: str = ""  # a merge or rebase that has stopped in its work tree
    stopped_at: float = 0  # when it did

    @property
    def are_settled(self) -> bool:
        """Whether nothing is left to commit. Beside edits that were committed, unknown ones do not count."""
        if self.uncommitted or self.stashed or self.also_changed:
            return False
        return bool(self.committed) or all(map(os.path.isabs, self.unknown))


class WorkTrees:
    """Asks git once for the commits since some time, and once for each work tree's changes."""

    def __init__(self, project: Project, since: float) -> None:
        self._project = project
        self._since = since
        self.has_failed = False  # git left a question unanswered
        self._modified = cache(files.modified)
        self._trees: dict[str, Project | None] = {}
        self._changes: dict[str, dict[str, float] | None] = {}

    def tree_of(self, card: Card) -> Project | None:
        """A session's work tree, wherever it is now, unless it is gone."""
        if card.root not in self._trees:
            root = card.root
            if root not in self._project.work_trees():
                root = ownership.Owners().where_now(root, identity(self._project))
            tree = find_project(root) if os.path.isdir(root) else None
            is_ours = tree and tree.root == root and tree.common_dir == self._project.common_dir
            self._trees[card.root] = tree if is_ours else None
        return self._trees[card.root]

    def files_of(self, card: Card) -> Files:
        """Sort a session's edits by what git says of them."""
        unknown = Files(unknown=[path for path in card.edits if path not in card.deleted])
        if not self._project.git_dir or not (card.edits or card.ran_commands):
            return unknown
        tree = self.tree_of(card)
        changes = self.changes_in(tree) if tree else {}
        if changes is None:
            return unknown

        commits = self._commits_of(card)
        places: dict[str, list[str]] = {"uncommitted": [], "stashed": [], "committed": [], "unknown": []}
        taking = {}
        for path, edited in card.edits.items():
            first = _first_after(commits.get(path, ()), edited)
            place = self._place_of(path, first, card, changes)
            if place != "unknown" or path not in card.deleted:
                places[place].append(path)
            for commit in commits.get(path, ()):
                if (commit is first and place == "committed") or card.began < commit.time <= card.clock:
                    taking[commit.place] = commit
        also_changed = []
        for path, modified in changes.items():
            if card.ran_commands and card.began < modified < card.clock + SLACK and path not in card.edits:
                also_changed.append(path)
        under_way, stopped_at = self._under_way(tree, card) if tree else ("", 0)
        return Files(
            **places,
            also_changed=also_changed,
            commits=[taking[place] for place in sorted(taking)],
            under_way=under_way,
            stopped_at=stopped_at,
        )

    def _under_way(self, tree: Project, card: Card) -> tuple[str, float]:
        """No command tells this. Git's own shell prompt looks for the same files."""
        for name, operation in _UNDER_WAY.items():
            stopped_at = self._modified(f"{tree.git_dir}/{name}")
            if stopped_at > card.began:
                return operation, stopped_at
        return "", 0

    def _commits_of(self, card: Card) -> dict[str, list[Commit]]:
        """The commits of each file that it edited in its work tree."""
        commits = {path: self._commits.get(path, []) for path in card.edits if not os.path.isabs(path)}
        # A first commit adds whatever was there. If most of these files were not, it is not of this work.
        holding = [each[-1] for each in commits.values() if each and each[-1].is_first]
        if holding and holding[0].time > card.clock and len(holding) <= len(commits) / 2:
            for path, each in commits.items():
                commits[path] = [commit for commit in each if not commit.is_first]
        return commits

    def _place_of(self, path: str, commit: Commit | None, card: Card, changes: dict[str, float]) -> str:
        # A change that is newer than both the session and the commit of its edit is somebody else's.
        if path in changes and not (commit and changes[path] > max(commit.time, card.clock) + SLACK):
            return "uncommitted"
        if commit and not self.stays_stashed(card, path, commit.hash, commit.time):
            return "committed"
        if not os.path.isabs(path) and _first_after(self._stashes.get(path, ()), card.edits[path]):
            return "stashed"
        return "unknown"

    def stays_stashed(self, card: Card, path: str, commit: str, made_at: int) -> bool:
        """Whether an edit was stashed before a commit of its file, and that commit is of something else."""
        stash = _first_after(self._stashes.get(path, ()), card.edits[path])
        if not stash or stash.time > made_at or stash.is_first:
            return False
        try:
            return not history.repeats(self._project.root, commit, stash.hash, [path])
        except git.GitError:
            self.has_failed = True
            return False

    def changes_in(self, tree: Project) -> dict[str, float] | None:
        """Each uncommitted file with when it was last changed. None if git gave no answer."""
        if tree.root not in self._changes:
            try:
                paths = git.uncommitted(tree, timeout=_GIT_SECONDS)
            except OnwardError:
                self.has_failed = True
                self._changes[tree.root] = None
                return None
            changes = dict.fromkeys((path for path in paths if not path.startswith(".onward/")), 0.0)
            for path in list(changes)[:_CHANGES_READ]:
                changes[path] = files.modified(os.path.join(tree.root, path))
            self._changes[tree.root] = changes
        return self._changes[tree.root]

    @cached_property
    def _commits(self) -> dict[str, list[Commit]]:
        return self._log("--no-merges", "--branches", "HEAD")

    @cached_property
    def _stashes(self) -> dict[str, list[Commit]]:
        """A stash keeps new files in a commit of their own, which is its third parent."""
        walk = ("--walk-reflogs", "refs/stash")
        try:
            stashes = git.text(self._project.root, "rev-list", "--ignore-missing", *walk, "--").split()
        except git.GitError:
            self.has_failed = True
            return {}
        if not stashes:
            return {}
        new_files = self._log("--no-walk", *(f"{stash}^3" for stash in stashes[:_COMMITS_READ]))
        return new_files | self._log("--first-parent", "-m", *walk)

    def _log(self, *selection: str) -> dict[str, list[Commit]]:
        """Each file's commits, newest first. If git gives no answer, nothing is called committed."""
        options = [f"-{_COMMITS_READ}", f"--since=@{int(self._since)}", "--ignore-missing", "--no-renames"]
        options += ["--name-only", "-z", "--format=%x01%h%x00%ct%x00%p%x00%s"]
        try:
            printed = git.text(self._project.root, "log", *options, *selection, "--", timeout=_GIT_SECONDS)
        except git.GitError:
            self.has_failed = True
            return {}
        commits: dict[str, list[Commit]] = {}
        for place, entry in enumerate(printed.split("\x01")[1:]):
            fields = [field.strip("\n") for field in entry.split("\0")]
            if len(fields) < 4 or not fields[1].isdecimal():  # a subject can hold our separator
                continue
            name, time, parents, subject, *paths = fields
            # A first commit adds whatever was there, so within one second it came before an edit.
            moment = int(time) if parents else int(time) - 1
            commit = Commit(hash=name, time=moment, subject=subject, place=place, is_first=not parents)
            for path in paths:
                commits.setdefault(path, []).append(commit)
        return commits


def _first_after(commits: Sequence[Commit], edited: float) -> Commit | None:
    for commit in reversed(commits):
        if commit.time >= int(edited):
            return commit
    return None
