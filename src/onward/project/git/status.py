# FORWARD: use onward.project.git

from collections.abc import Sequence

from onward.model.record import Record
from onward.project import git
from onward.project.git.refs import head
from onward.project.root import Project

COMMITS = 10


class WorkTree(Record):
    """The branch with its upstream, the uncommitted changes, and the latest commits."""

    branch: str
    changes: Sequence[str]
    commits: Sequence[str]


def describe(project: Project) -> WorkTree:
    """Ask git. This is a whole `git status`, so it is not for hooks."""
    branch, *changes = _lines(project, "status", "--porcelain", "--branch")
    log = ("log", f"-{COMMITS}", "--no-show-signature", "--format=%h %cs %s", "HEAD", "--")
    commits = _lines(project, *log) if head(project).commit else []
    return WorkTree(branch=branch.removeprefix("## "), changes=changes, commits=commits)


def _lines(project: Project, *arguments: str) -> list[str]:
    printed = git.run(project.root, "-c", "core.quotePath=false", *arguments)
    return [line.decode(errors="replace") for line in printed.splitlines()]
