"""Which project a thread belongs to. That is told by real paths, never by a folder's name."""

import json
import os
import sqlite3

from onward.core.errors import OnwardError
from onward.core.text import printable
from onward.project.root import Project, find_project
from onward.system.files import is_within
from onward.system.user_dirs import home


def owner_of(project: Project) -> str:
    """What all of a project's work trees have in common. A folder that has not opted in owns nothing."""
    return printable(project.common_dir or (project.root if project.is_opted_in() else ""))


def add_place(database: sqlite3.Connection, thread: int, folder: str) -> None:
    """Note a folder that the thread worked in, and whose it is now: a work tree may be removed later."""
    folder = printable(folder)
    if not os.path.isabs(folder):
        return
    real = printable(os.path.realpath(folder))
    try:
        owner = owner_of(find_project(real))
    except OnwardError:
        owner = ""  # the folder is gone
    database.execute("INSERT OR IGNORE INTO places VALUES (?, ?, ?)", [real, owner, thread])
    database.execute("UPDATE threads SET folder = ? WHERE id = ?", [real, thread])


def threads_of(database: sqlite3.Connection, project: Project) -> list[int]:
    """The threads that worked in any of the project's work trees, but not in a project nested there."""
    trees = [printable(tree) for tree in project.work_trees()]
    owners = {owner_of(project), *trees} - {""}
    parents = [tree for tree in trees if tree != os.path.realpath(home())]

    def is_ours(folder: str, owner: str) -> bool:
        is_below = not owner and any(is_within(folder, parent) for parent in parents)
        return owner in owners or folder in trees or is_below

    places = database.execute("SELECT folder, owner, json_group_array(thread) FROM places GROUP BY 1, 2")
    return [
        thread
        for folder, owner, threads in places
        if is_ours(folder, owner)
        for thread in json.loads(threads)
    ]
