"""Where HEAD and branches point, read from git's own files because starting git costs a hook too much."""

from __future__ import annotations

import os

from onward.core.record import Record
from onward.project import git
from onward.system import files

TYPE_CHECKING = False
if TYPE_CHECKING:
    from onward.core.renames import Rename
    from onward.core.state import State
    from onward.project.root import Project

_BRANCHES = "refs/heads/"
_REMOTES = "refs/remotes/"
_RENAMED = f"\tBranch: renamed {_BRANCHES}"
# The last thousand or so moves of HEAD.
_LOG_BYTES = 200_000


class Head(Record):
    """What is checked out. The branch is empty when detached, and the commit before the first one."""

    branch: str = ""
    commit: str = ""


class Refs:
    """A repository's branches at one moment."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._listed: str | None = None

    def head(self) -> Head:
        """What is checked out. During a rebase, the branch is the one being rebased."""
        git_dir = self._project.git_dir
        if not git_dir:
            return Head()
        target = _read(git_dir, "HEAD")
        if self._is_reftable():
            branch = git.ask(self._project.root, "symbolic-ref", "-q", "HEAD").removeprefix(_BRANCHES)
            return Head(
                branch=branch, commit=git.ask(self._project.root, "rev-parse", "-q", "--verify", "HEAD")
            )
        if target.startswith("ref: "):
            return Head(branch=target[5:].removeprefix(_BRANCHES), commit=self._resolve(target[5:]))
        rebased = _read(git_dir, "rebase-merge/head-name") or _read(git_dir, "rebase-apply/head-name")
        return Head(branch=rebased[len(_BRANCHES) :] if rebased.startswith(_BRANCHES) else "", commit=target)

    def default_branch(self) -> str:
        """The branch that origin calls its default, else the first of the usual names that exists."""
        if not self._project.git_dir:
            return ""
        pointer = _read(self._project.common_dir, f"{_REMOTES}origin/HEAD")
        if named := pointer.partition(f"{_REMOTES}origin/")[2]:
            return named
        return next((name for name in ("main", "master", "trunk", "develop") if self.tips(name)), "")

    def tips(self, branch: str) -> list[str]:
        """The commits that a branch is at: here first, then on remotes. None means that it is gone."""
        if not branch or not self._project.git_dir or ".." in branch:
            return []
        remotes = {"origin", *files.names_in(os.path.join(self._project.common_dir, _REMOTES))}
        names = [_BRANCHES + branch, *(f"{_REMOTES}{remote}/{branch}" for remote in sorted(remotes))]
        return list(dict.fromkeys(filter(None, map(self._resolve, names))))

    def only_followed(self, branch: str) -> bool:
        """Whether git's log shows that no commit was ever made on this branch here."""
        log = _read(self._project.common_dir, f"logs/{_BRANCHES}{branch}")
        return bool(log) and "\tcommit" not in log

    def _resolve(self, name: str) -> str:
        if not self._is_reftable() and (loose := _read(self._project.common_dir, name)):
            return loose if loose.isalnum() else ""
        if self._listed is None:
            self._listed = f"\n{self._list()}\n"
        end = self._listed.find(f" {name}\n")
        return self._listed[self._listed.rfind("\n", 0, end) + 1 : end] if end >= 0 else ""

    def _list(self) -> str:
        if self._is_reftable():
            return git.ask(self._project.root, "for-each-ref", "--format=%(objectname) %(refname)")
        return _read(self._project.common_dir, "packed-refs")

    def _is_reftable(self) -> bool:
        return os.path.isdir(os.path.join(self._project.common_dir, "reftable"))


def head(project: Project) -> Head:
    """What is checked out."""
    return Refs(project).head()


def default_branch(project: Project) -> str:
    """The branch that work is merged into."""
    return Refs(project).default_branch()


def following_renames(project: Project, state: State) -> State:
    """The state as it is shown: what was saved on a branch follows it when this work tree renames it."""
    log = _read(project.git_dir, "logs/HEAD", last=_LOG_BYTES) if project.git_dir else ""
    if _RENAMED not in log:
        return state
    from onward.core.renames import with_renames

    return with_renames(state, _renames(log))


def _renames(log: str) -> list[Rename]:
    renames = []
    for line in log.split("\n"):
        entry, _, names = line.partition(_RENAMED)
        old, _, new = names.partition(f" to {_BRANCHES}")
        if new and (when := entry.rpartition("> ")[2].partition(" ")[0]).isdecimal():
            renames.append((int(when), old, new))
    return list(dict.fromkeys(renames))  # git logs each one twice


def _read(folder: str, name: str, *, last: int = 0) -> str:
    try:
        with open(os.path.join(folder, name), "rb") as file:
            if last:
                file.seek(max(os.fstat(file.fileno()).st_size - last, 0))
            return file.read().decode(errors="replace").strip()
    except (OSError, ValueError):
        return ""
