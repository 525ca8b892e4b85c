"""Carrying a handoff that was corrected by hand into the documents, without waiting for the next save."""

from onward.documents.update import follow_corrections, has_outdated_rows
from onward.project.root import Project
from onward.project.store import load_state
from onward.runtime.lock import locked


def renew_rows(project: Project) -> list[str]:
    """Reword the rows that their notes have left behind. Returns the documents that changed."""
    if not project.is_opted_in() or not has_outdated_rows(project, load_state(project).state):
        return []
    with locked(project):
        return follow_corrections(project, load_state(project).state)
