# FORWARD: use onward.project.git

from __future__ import annotations

import os

from onward.model.record import Record
from onward.project import git
from onward.project.root import Project
from onward.system import files

BRANCHES = "refs/heads/"
TRUNK_NAMES = ("main", "master", "trunk", "develop", "dev", "development")
_REMOTES = "refs/remotes/"
# The last thousand or so moves.
_LOG_BYTES = 200_000
_LOG_END_BYTES = 10_000


class Head(Record):
    """What is checked out. The branch is empty when detached, and the commit before the first one."""

    branch: str = ""
    commit: str = ""


class Move(Record):
    """One entry of a reflog."""

    commit: str
    time: int
    message: str


class Refs:
    """A repository's branches at one moment."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._is_reftable = bool(project.git_dir) and os.path.isdir(f"{project.common_dir}/reftable")
        self._listed: str | None = None
        self._remotes: list[str] | None = None

    def head(self) -> Head:
        """What is checked out. During a rebase, the branch is the one being rebased."""
        git_dir = self._project.git_dir
        if not git_dir:
            return Head()
        target = self._reftable_head() if self._is_reftable else _read(git_dir, "HEAD")
        if target.startswith("ref: "):
            return Head(branch=target[5:].removeprefix(BRANCHES), commit=self._resolve(target[5:]))
        rebased = _read(git_dir, "rebase-merge/head-name") or _read(git_dir, "rebase-apply/head-name")
        return Head(branch=rebased[len(BRANCHES) :] if rebased.startswith(BRANCHES) else "", commit=target)

    def default_branch(self) -> str:
        """The branch that a remote calls its default, else one with a usual name, else the first one made."""
        if not self._project.git_dir:
            return ""
        for remote in self.remotes():
            named = self._points_to(f"{_REMOTES}{remote}/HEAD").removeprefix(f"{_REMOTES}{remote}/")
            if self.tips(named):
                return named
        return next((name for name in TRUNK_NAMES if self.tips(name)), "") or self._first_branch()

    def remotes(self) -> list[str]:
        """The remotes' names, origin first."""
        if self._remotes is None:
            folder = self._project.common_dir
            sections = _read(folder, "config").split('[remote "')[1:]
            names = {*(each.partition('"')[0] for each in sections), *files.names_in(f"{folder}/{_REMOTES}")}
            self._remotes = sorted(names, key=lambda name: (name != "origin", name))
        return self._remotes

    def names_of(self, branch: str) -> list[str]:
        """The refs that a branch may have: here first, then on remotes."""
        if not branch or not self._project.git_dir or ".." in branch:
            return []
        return [BRANCHES + branch, *(f"{_REMOTES}{remote}/{branch}" for remote in self.remotes())]

    def tips(self, branch: str) -> list[str]:
        """The commits that a branch is at: here first, then on remotes. None means that it is gone."""
        return list(dict.fromkeys(filter(None, map(self._resolve, self.names_of(branch)))))

    def local_branches(self) -> list[str]:
        """The names of this clone's branches."""
        top = f"{self._project.common_dir}/{BRANCHES}"
        loose = [os.path.join(folder, name) for folder, _, names in os.walk(top) for name in names]
        listed = [each.partition(" ")[0] for each in self._list().split(f" {BRANCHES}")[1:]]
        return sorted({*(path[len(top) :].replace(os.sep, "/") for path in loose), *listed})

    def log(self, ref: str) -> list[Move]:
        """How a ref has moved lately, oldest first."""
        if self._is_reftable:
            options = ("-g", "-n1000", "--no-show-signature", "--date=unix", "--format=%H %gd%x09%gs")
            lines = git.ask(self._project.root, "log", *options, ref, "--").split("\n")[::-1]
            entries = [line.partition("}\t") for line in lines]
            fields = [(left.partition(" ")[0], left.rpartition("{")[2], text) for left, _, text in entries]
        else:
            folder = self._project.git_dir if ref == "HEAD" else self._project.common_dir
            lines = _read(folder, f"logs/{ref}", last=_LOG_BYTES).split("\n")
            words = [(line.partition("\t")[0].split(" "), line.partition("\t")[2]) for line in lines]
            fields = [(left[1], left[-2], text) for left, text in words if len(left) > 4]
        return [
            Move(commit=commit, time=int(time), message=text)
            for commit, time, text in fields
            if time.isdecimal() and git.is_hash(commit)
        ]

    def commits_made(self, head: Head, since: str) -> int:
        """How many plain commits led from that one to HEAD. 0 if the reflog's end shows anything else."""
        log = _read(self._project.common_dir, f"logs/{BRANCHES}{head.branch}", last=_LOG_END_BYTES)
        commit = head.commit
        for made, line in enumerate(reversed(log.split("\n")), 1):
            parent, _, rest = line.partition(" ")
            if not rest.startswith(commit) or not rest.partition("\t")[2].startswith("commit: "):
                break
            if (commit := parent) == since:
                return made
        return 0

    def _first_branch(self) -> str:
        """The branch that HEAD was on before its first checkout, for a trunk with a name of its own."""
        if self._is_reftable:
            log = "\n".join(move.message for move in self.log("HEAD"))
        else:
            log = _read(self._project.common_dir, "logs/HEAD", first=_LOG_BYTES)
        before, _, after = log.partition("checkout: moving from ")
        if "commit (initial)" not in before and "clone: from" not in before:
            return ""
        main_head = _read(self._project.common_dir, "HEAD").removeprefix(f"ref: {BRANCHES}")
        name = after.partition(" ")[0] or (self.head().branch if self._is_reftable else main_head)
        return name if self.tips(name) else ""

    def _reftable_head(self) -> str:
        root = self._project.root
        marked = [line.split(" ")[1] for line in self._list().split("\n") if line.endswith("*")]
        branch = marked[0] if marked else git.ask(root, "symbolic-ref", "-q", "HEAD")
        return f"ref: {branch}" if branch else git.ask(root, "rev-parse", "-q", "--verify", "HEAD")

    def _points_to(self, name: str) -> str:
        if self._is_reftable:
            return self._list().partition(f" {name} >")[2].partition(" ")[0]
        return _read(self._project.common_dir, name).partition("ref: ")[2]

    def _resolve(self, name: str) -> str:
        if not self._is_reftable and (loose := _read(self._project.common_dir, name)):
            return loose if git.is_hash(loose) else ""
        listed = self._list()
        end = listed.find(f" {name} ")
        return listed[listed.rfind("\n", 0, end) + 1 : end] if end >= 0 else ""

    def _list(self) -> str:
        """A line for each ref that has no file: `COMMIT NAME `, and in a reftable `>TARGET *` after that."""
        if self._listed is None:
            if self._is_reftable:
                line = "--format=%(objectname) %(refname) >%(symref) %(HEAD)"
                self._listed = git.ask(self._project.root, "for-each-ref", line, BRANCHES, _REMOTES) + "\n"
            else:
                self._listed = f"{_read(self._project.common_dir, 'packed-refs')}\n".replace("\n", " \n")
        return self._listed


def head(project: Project) -> Head:
    """What is checked out."""
    return Refs(project).head()


def default_branch(project: Project) -> str:
    """The branch that work is merged into."""
    return Refs(project).default_branch()


def _read(folder: str, name: str, *, first: int = -1, last: int = 0) -> str:
    try:
        with files.open_file(f"{folder}/{name}") as file:
            if last:
                file.seek(max(os.fstat(file.fileno()).st_size - last, 0))
            return file.read(first).decode(errors="replace").strip()
    except (OSError, ValueError):
        return ""
