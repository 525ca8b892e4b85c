"""Making `.onward/` ready for writing."""

from __future__ import annotations

import os

from onward.core.errors import OnwardError
from onward.project import files
from onward.project.config import load_config

TYPE_CHECKING = False
if TYPE_CHECKING:
    from contextlib import AbstractContextManager

    from onward.project.root import Project

LOCK_SECONDS = 120

# Both ignore the file itself, so that it is never committed and never stands in a merge's way.
_IGNORE_ALL = "# Written by onward.\n*\n"
_IGNORE_ALL_BUT_HANDOFFS = "# Written by onward.\n/*\n!/config.toml\n!/handoffs/\n*.tmp\n"


def prepare(project: Project) -> None:
    """Create `.onward/`, and have git ignore what does not belong in it."""
    refuse_links(project.path(), project.path("handoffs"), project.path(".gitignore"), project.local())
    rules = _IGNORE_ALL_BUT_HANDOFFS if load_config(project).tracked else _IGNORE_ALL
    path = project.path(".gitignore")
    if not os.path.exists(path) or files.read_bytes(path) != rules.encode():
        files.write_atomically(path, rules)
    os.makedirs(project.local(), exist_ok=True)


def refuse_links(*paths: str) -> None:
    """A clone could bring a link that would have onward write elsewhere."""
    if link := next(filter(os.path.islink, paths), None):
        raise OnwardError(f"{link} is a symbolic link, which onward does not write through: remove it.")


def locked(project: Project) -> AbstractContextManager[object]:
    """Wait for this work tree's other writers. The system frees the lock when its holder dies."""
    from contextlib import ExitStack

    from filelock import FileLock, Timeout

    prepare(project)
    refuse_links(path := project.local("lock"))
    with ExitStack() as held:
        try:
            held.enter_context(FileLock(path, timeout=LOCK_SECONDS))
        except Timeout:
            raise OnwardError(
                f"Another onward has held {path} for {LOCK_SECONDS} s: end it, and try again."
            ) from None
        _clear_up(project)
        return held.pop_all()


def _clear_up(project: Project) -> None:
    """A writer that was killed may have left a copy beside a document, where git would show it for good."""
    from onward.project.documents import places

    for name in places(project):
        try:
            for leftover in files.leftovers(project.inside(name)):
                files.remove(leftover)
        except (OnwardError, OSError):
            continue  # nothing can have been written there
