"""The project that a session belongs to: the one where it started."""

from __future__ import annotations

import os

from onward.project.identity import identity
from onward.project.root import Project, find_project
from onward.sessions.ownership import sighting


def home_project(host: str, session: str, here: Project | None) -> Project | None:
    """Where a hook first saw the session, if that is still there. `here` stays if it is a work tree of it."""
    if not session or not (seen := sighting(host, session)):
        return None
    if here and identity(here) == seen.owner:
        return here
    home = find_project(seen.folder) if os.path.isdir(seen.folder) else None
    return home if home and home.is_opted_in() and identity(home) == seen.owner else None
