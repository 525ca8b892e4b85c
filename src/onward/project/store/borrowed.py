"""Handoff files that came with a branch which is not merged.

They count while they are in the work tree, and must not reach the safe copy, from where they would count
on every branch and be synced.
"""

from __future__ import annotations

import os
from collections.abc import Collection

from onward.project import cache, git
from onward.project.git.refs import Refs
from onward.project.root import Project
from onward.system import files

_FOLDER = ".onward/handoffs/"
_OWN_KEPT = 200


def borrowed(project: Project, names: Collection[str]) -> set[str]:
    """Those of these work-tree files that git tracks, and that the default branch lacks or has otherwise."""
    own = cache.OWN_HANDOFFS.read(project) or {}
    doubtful = [name for name in names if own.get(name) != _stamp(project, name)]
    if not (doubtful and project.git_dir):
        return set()
    if (known := known_borrowed(project, doubtful)).issuperset(doubtful):
        return known
    trunk = Refs(project).default_branch()
    try:
        tracked = _blobs(project, 1, "ls-files", "-z", "--stage")
        # Here and at origin only: another remote may be a stranger's fork.
        refs = (f"refs/heads/{trunk}", f"refs/remotes/origin/{trunk}") if tracked and trunk else ()
        tips = git.run(project.root, "for-each-ref", "--format=%(objectname)", *refs).split() if refs else ()
        merged = [_blobs(project, 2, "ls-tree", "-z", "-r", tip.decode()) for tip in set(tips)]
    except git.GitError:
        return set(doubtful)
    found = {
        name
        for name in doubtful
        if name in tracked and all(blobs.get(name) != tracked[name] for blobs in merged)
    }
    if found:
        cache.BORROWED.write(project, {name: _stamp(project, name) for name in found}, _trunk(project))
    return found


def known_borrowed(project: Project, names: Collection[str]) -> set[str]:
    """As `borrowed`, as far as that is known without running git."""
    if not os.path.exists(cache.BORROWED.path(project)):
        return set()
    stamps = cache.BORROWED.read(project, _trunk(project)) or {}
    return {name for name in names if name in stamps and stamps[name] == _stamp(project, name)}


def remember_own(project: Project, name: str) -> None:
    """Note a handoff that was saved here without its safe copy: git may track it before the copy is made."""
    own = list((cache.OWN_HANDOFFS.read(project) or {}).items())[-_OWN_KEPT:]
    cache.OWN_HANDOFFS.write(project, dict([*own, (name, _stamp(project, name))]))


def _stamp(project: Project, name: str) -> str:
    return files.stamp(project.path("handoffs", name))


def _trunk(project: Project) -> list[str]:
    """The default branch's commits: until one of them moves, nothing more is merged."""
    refs = Refs(project)
    return refs.tips(refs.default_branch())


def _blobs(project: Project, column: int, *command: str) -> dict[str, str]:
    lines = os.fsdecode(git.run(project.root, *command, "--", _FOLDER, timeout=5)).split("\0")[:-1]
    entries = (line.partition("\t") for line in lines)
    return {path.removeprefix(_FOLDER): facts.split()[column] for facts, _, path in entries}
