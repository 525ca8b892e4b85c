"""FORWARD."""

from onward.project.root import Project
from onward.sessions import lookup
from onward.sessions.lookup import project_for_command
from onward.sessions.store import Session

__all__ = ["identify", "project_for_command"]


def identify(project: Project, typed: str, now: float, host: str = "") -> Session:
    return lookup.identify(project, typed, host)
