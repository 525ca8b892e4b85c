"""What tells one project from another, wherever it lies. Nothing here needs the project to be writable."""

from __future__ import annotations

import os

from onward.model.ids import digest
from onward.project import git
from onward.project.git.refs import Refs
from onward.project.root import OPT_IN, Project, opted_in_before_git
from onward.system import files

_FILE = "identity"


def identity(project: Project) -> str:
    """Names this clone with all its work trees, or this opted-in folder. Empty for any other folder.

    It is when the project was made and on which inode, so it is the same before `init` as after a move.
    """
    if kept := _kept(project.private(_FILE)):
        return kept
    if not project.git_dir or opted_in_before_git(project.root):
        return _kept(project.local(_FILE)) or _birthmark(project.local(OPT_IN))
    # Git writes this file once, unless its templates are missing. An inode alone is soon used again.
    return _birthmark(os.path.join(project.common_dir, "description")) or (
        f"0-{digest(os.fsencode(project.common_dir))}"
    )


def keep_identity(project: Project) -> None:
    """Write an opted-in project's identity down, so that it survives a move to another disk too."""
    if project.is_opted_in() and not _kept(project.private(_FILE)):
        files.write_cache(project.private(_FILE), identity(project))


def birth(name: str) -> float:
    """When the project with this identity was made, or 0 if that is unknown."""
    return int(name.partition("-")[0] or "0", 16) / 1e9


def lineage(project: Project, timeout: float = 30) -> str:
    """What all clones of a project share: the first commit of its main line. This runs git.

    Empty for a plain folder, before the first commit, and in a shallow clone, which lacks it.
    """
    if not project.git_dir or os.path.exists(os.path.join(project.common_dir, "shallow")):
        return ""
    # The default branch comes first, since HEAD may be on an orphan branch such as gh-pages.
    refs = Refs(project)
    tip = next(iter(refs.tips(refs.default_branch())), "") or refs.head().commit
    options = ("--first-parent", "--max-parents=0")
    return tip and git.ask(project.root, "rev-list", *options, tip, "--", timeout=timeout)


def _kept(path: str) -> str:
    kept = files.read_cache(path)
    is_sound = isinstance(kept, str) and "-" in kept and not kept.partition("-")[0].strip("0123456789abcdef")
    return kept if is_sound else ""


def _birthmark(path: str) -> str:
    try:
        status = os.stat(path)
    except OSError:
        return ""
    return f"{max(status.st_mtime_ns, 0):x}-{status.st_ino:x}"
