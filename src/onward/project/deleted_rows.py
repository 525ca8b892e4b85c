"""Telling a row that somebody deleted from one that git took away.

In doubt it was git: a row that is put back costs a second deletion, but a note closed in error is missed.
"""

from __future__ import annotations

import re

from onward.project import git
from onward.project.documents import NOTES_VIEW, Reading
from onward.project.refs import head

TYPE_CHECKING = False
if TYPE_CHECKING:
    from onward.core.state import State
    from onward.project.root import Project

_COMMITS = 30


def deleted_by_hand(
    project: Project, state: State, path: str, earlier: Reading | None, now: Reading
) -> list[str]:
    """The open notes whose rows somebody deleted from this document."""
    absent = state.notes.keys() - set(now.ours)
    known = absent.intersection(now.deleted)
    vanished = absent.intersection(earlier.ours if earlier else ()) - known
    if path == NOTES_VIEW or not project.git_dir:
        return sorted(known | vanished)
    branch = head(project).branch
    in_doubt = vanished | {key for key in absent - known if state.notes[key].branch == branch}
    if not in_doubt:
        return sorted(known)
    indexed = _indexed_time(project, path)
    if indexed is None:
        return sorted(known | vanished)
    is_as_git_left_it = indexed == now.modified
    if earlier and indexed <= earlier.modified and not is_as_git_left_it:
        # Git has not written the file since we saw those rows.
        known, in_doubt = known | vanished, in_doubt - vanished
    changes = _last_changes(project, path) if in_doubt else {}
    deletions = ("-",) if is_as_git_left_it else ("-", "+")
    return sorted(known | {key for key in in_doubt if changes.get(key) in deletions})


def _indexed_time(project: Project, path: str) -> int | None:
    """The file's time when git last wrote or staged it, or None if git does not track it."""
    name = project.relative(project.inside(path))
    entry = git.ask(project.root, "ls-files", "--debug", "--", f":(literal){name}")
    found = re.search(r"mtime: (\d+):(\d+)", entry)
    return int(found[1]) * 10**9 + int(found[2]) if found else None


def _last_changes(project: Project, path: str) -> dict[str, str]:
    """Whether the last commit of this branch to touch each row added it (+) or removed it (-)."""
    options = ("-p", "-U0", "--no-color", "--no-ext-diff", "--no-textconv", "--format=%x00", f"-n{_COMMITS}")
    log = git.ask(project.root, "log", *options, "--", f":(literal){project.relative(project.inside(path))}")
    changes: dict[str, str] = {}
    for commit in reversed(log.split("\0")):
        signs = re.findall(r"(?m)^([-+]).*<!-- onward (\S+) ", commit)
        changes.update((key, sign) for sign, key in sorted(signs, reverse=True))  # a moved row ends as +
    return changes
