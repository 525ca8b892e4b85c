"""The lock that a work tree's writers take."""

from onward.documents.catalog import places
from onward.model.errors import OnwardError
from onward.project.prepare import prepare, refuse_links
from onward.project.root import Project
from onward.system import files
from onward.system.locks import Lock

LOCK_SECONDS = 120


def locked(project: Project) -> Lock:
    """Wait for this work tree's other writers. The system frees the lock when its holder dies."""
    prepare(project)
    refuse_links(path := project.local("lock"))
    lock = Lock(path, LOCK_SECONDS)
    _clear_up(project)
    return lock


def _clear_up(project: Project) -> None:
    """A writer that was killed may have left a copy beside a document, where git would show it for good."""
    for name in places(project):
        try:
            for leftover in files.leftovers(project.inside(name)):
                files.remove(leftover)
        except (OnwardError, OSError):
            continue  # nothing can have been written there
