"""What tells one project from another, wherever it lies. Nothing here needs the project to be writable."""

import os
import re

from onward.model.ids import digest
from onward.project.root import OPT_IN, Project, opted_in_before_git
from onward.system import files

_FILE = "identity"


def identity(project: Project) -> str:
    """Names this clone with all its work trees, or this opted-in folder. Empty for any other folder.

    It is when the project was made and on which inode, so it is the same before `init` as after a move.
    """
    kept = _kept(project.private(_FILE))
    if kept:
        return kept
    if not project.git_dir or opted_in_before_git(project.root):
        return _kept(project.local(_FILE)) or _birthmark(project.local(OPT_IN))
    # Git writes this file once, unless its templates are missing. An inode alone is soon used again.
    birthmark = _birthmark(os.path.join(project.common_dir, "description"))
    return birthmark or f"0-{digest(os.fsencode(project.common_dir))}"


def keep_identity(project: Project) -> None:
    """Write an opted-in project's identity down, so that it survives a move to another disk too."""
    if project.is_writable() and not _kept(project.private(_FILE)):
        files.write_cache(project.private(_FILE), identity(project))


def birth(name: str) -> float:
    """When the project with this identity was made, or 0 if that is unknown."""
    return int(name.partition("-")[0] or "0", 16) / 1e9


def _kept(path: str) -> str:
    kept = files.read_cache(path)
    if isinstance(kept, str) and re.match(r"[0-9a-f]*-", kept):
        return kept
    return ""


def _birthmark(path: str) -> str:
    try:
        status = os.stat(path)
    except OSError:
        return ""
    return f"{max(status.st_mtime_ns, 0):x}-{status.st_ino:x}"
