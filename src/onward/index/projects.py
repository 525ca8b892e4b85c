"""Finding the projects on this machine, with no path given."""

import os

from onward.index import connection
from onward.model.errors import OnwardError
from onward.project.root import Project, find_project
from onward.sessions.ownership import known_projects


def every_project(here: Project | None = None) -> list[Project]:
    """Each clone or folder that has opted in, once: by its main work tree, unless it is this one."""
    known = known_projects().values()
    folders = [*(each.root for each in known), *(folder for each in known for folder in each.folders)]
    projects = {here.private(): here} if here else {}
    for folder in filter(os.path.isdir, dict.fromkeys([*folders, *_indexed_folders()])):
        project = find_project(folder)
        projects.setdefault(project.private(), project)
    return [project for project in projects.values() if project.is_opted_in()]


def _indexed_folders() -> list[str]:
    """The index also knows the projects that no hook has run in since they were last recorded there."""
    if not os.path.exists(connection.index_path()):
        return []
    try:
        with connection.reading() as database:
            return [folder for (folder,) in database.execute("SELECT DISTINCT folder FROM places")]
    except OnwardError:
        return []  # `doctor` and a search report it
