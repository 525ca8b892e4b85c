"""The lock that a work tree's writers take."""

from contextlib import AbstractContextManager, ExitStack

from filelock import FileLock, Timeout

from onward.core.errors import OnwardError
from onward.documents.catalog import places
from onward.project.prepare import prepare, refuse_links
from onward.project.root import Project
from onward.system import files

LOCK_SECONDS = 120


def locked(project: Project) -> AbstractContextManager[object]:
    """Wait for this work tree's other writers. The system frees the lock when its holder dies."""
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
    for name in places(project):
        try:
            for leftover in files.leftovers(project.inside(name)):
                files.remove(leftover)
        except (OnwardError, OSError):
            continue  # nothing can have been written there
