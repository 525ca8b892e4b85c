"""Carrying into the documents what no save has: a correction by hand, or a handoff from a sandbox's inbox."""

import os

from onward.documents.lock import locked
from onward.documents.update import catch_up_views, follow_corrections, has_outdated_rows
from onward.project.root import Project
from onward.project.store import load_state
from onward.project.store.inbox import TAKEN_IN
from onward.system import files


def renew_rows(project: Project) -> list[str]:
    """Bring the rows in step with their notes. Returns the documents in which any were reworded."""
    if not project.is_opted_in():
        return []
    state = load_state(project).state
    follow_inbox(project)
    if not has_outdated_rows(project, state):
        return []
    with locked(project):
        return follow_corrections(project, load_state(project).state)


def follow_inbox(project: Project) -> None:
    """Write the rows and the checkpoint that a sandboxed save could not."""
    if os.path.exists(mark := project.local(TAKEN_IN)):
        with locked(project):
            state = load_state(project).state
            files.remove(mark)
            catch_up_views(project, state)
