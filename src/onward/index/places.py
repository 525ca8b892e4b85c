"""Which project a thread belongs to: the one where it started, told by identity and never by name."""

import json
import os
import sqlite3

from onward.index.threads import set_branch
from onward.model.text import printable
from onward.project.identity import identity
from onward.project.root import Project, find_project
from onward.sessions import ownership
from onward.sessions.store import KEPT, Session, recent_sessions
from onward.system.files import is_within
from onward.system.user_dirs import home

_VISITED = "-"  # as an owner: the thread only came by
_STARTS = "SELECT folder, owner FROM places WHERE thread = ? AND owner != ?"


def add_visit(database: sqlite3.Connection, thread: int, folder: str) -> None:
    """Note a further folder that a thread worked in. Its project gains nothing, but it may be excluded."""
    if os.path.isabs(folder := printable(folder)):
        row = [printable(os.path.realpath(folder)), _VISITED, thread]
        database.execute("INSERT OR IGNORE INTO places VALUES (?, ?, ?)", row)


def add_place(
    database: sqlite3.Connection, thread: int, folder: str, *, owner: str = "", moment: float = 0
) -> None:
    """Note the folder where a thread started, and whose it was. Nothing else counts as its place."""
    folder = printable(folder)
    if not os.path.isabs(folder):
        return
    real = printable(os.path.realpath(folder))
    known = dict(map(tuple, database.execute(_STARTS, [thread, _VISITED])))
    owner = known.get(real) or owner or ownership.owner_at(real, moment)
    if known:  # a statement that may change several rows makes FTS5 write out its buffer, which is slow
        database.execute("UPDATE OR REPLACE places SET owner = ? WHERE thread = ?", [_VISITED, thread])
    database.execute("INSERT INTO places VALUES (?, ?, ?)", [real, owner, thread])
    database.execute("UPDATE threads SET folder = ? WHERE id = ?", [real, thread])


def remember_owners(database: sqlite3.Connection) -> None:
    """Have the projects that sessions were placed in remembered, before they move or are cloned again."""
    known = ownership.known_projects()
    query = "SELECT owner, min(folder) FROM places WHERE owner NOT IN ('', ?) GROUP BY owner"
    for owner, folder in database.execute(query, [_VISITED]):
        if owner not in known and os.path.isdir(folder) and identity(found := find_project(folder)) == owner:
            ownership.remember_project(found)


def threads_of(database: sqlite3.Connection, project: Project) -> list[int]:
    """The threads that started in any of the project's work trees, but not in a project nested there."""
    places = _places_of(database, project)
    # A subagent goes with its session, wherever it was sent.
    query = """
        SELECT own.id FROM threads AS own JOIN threads AS top ON top.id = own.root
        WHERE iif(top.folder = '', own.id, top.id) IN (SELECT value FROM json_each(?))
    """
    return [thread for (thread,) in database.execute(query, [json.dumps([place[2] for place in places])])]


def has_claimed(database: sqlite3.Connection, project: Project) -> bool:
    """Whether the project has nothing left to claim."""
    return not _is_new(database, project) and not _unplaced(database, project)


def claim(database: sqlite3.Connection, project: Project) -> None:
    """Give a project the threads that only a path or its own hooks' records tie to it, before it moves."""
    name = identity(project)
    if _is_new(database, project):
        for folder, owner, thread in _places_of(database, project):
            if not owner or os.path.isabs(owner):
                _set_owner(database, thread, folder, name)
        query = "SELECT id, folder FROM threads WHERE key = ?"
        for session in recent_sessions(project, KEPT):
            for thread, folder in database.execute(query, [printable(f"{session.host}\t{session.id}")]):
                if session.folder and is_within(folder, session.folder):
                    _set_owner(database, thread, folder, name)
        database.execute("INSERT INTO projects VALUES (?, ?)", [name, printable(project.root)])
    for thread, session in _unplaced(database, project):
        add_place(database, thread, session.folder or project.root, owner=name)
        set_branch(database, thread, session.branch)


def follow_moves(database: sqlite3.Connection) -> None:
    """Show moved projects' threads at their present place. `places` keeps where they really ran."""
    for owner, known in ownership.known_projects().items():
        for root in known.moved_from:  # should it move back, it is new there again
            database.execute("DELETE FROM projects WHERE identity = ? AND root = ?", [owner, printable(root)])
        if known.moved_from:
            _follow(database, owner)


def _follow(database: sqlite3.Connection, owner: str) -> None:
    query = "SELECT folder, json_group_array(thread) FROM places WHERE owner = ? GROUP BY folder"
    for folder, threads in database.execute(query, [owner]).fetchall():
        database.execute(
            "UPDATE threads SET folder = ?1 WHERE id IN (SELECT value FROM json_each(?2)) AND folder != ?1",
            [printable(ownership.where_now(folder, owner)), threads],
        )


def _places_of(database: sqlite3.Connection, project: Project) -> list[tuple[str, str, int]]:
    trees = [printable(tree) for tree in project.work_trees()]
    # Version 1 named owners by their paths.
    owners = {*ownership.identities_of(project), printable(project.common_dir), *trees} - {""}
    parents = [tree for tree in trees if tree != os.path.realpath(home())]

    def is_ours(folder: str, owner: str) -> bool:
        if owner:
            return owner in owners or (os.path.isabs(owner) and folder in trees)
        return folder in trees or any(is_within(folder, parent) for parent in parents)

    places = database.execute("SELECT folder, owner, json_group_array(thread) FROM places GROUP BY 1, 2")
    return [
        (folder, owner, thread)
        for folder, owner, threads in places
        if is_ours(folder, owner)
        for thread in json.loads(threads)
    ]


def _is_new(database: sqlite3.Connection, project: Project) -> bool:
    row = [identity(project), printable(project.root)]
    query = "SELECT 1 FROM projects WHERE identity = ? AND root = ?"
    return bool(row[0]) and not database.execute(query, row).fetchone()


def _set_owner(database: sqlite3.Connection, thread: int, folder: str, owner: str) -> None:
    query = "UPDATE OR REPLACE places SET owner = ? WHERE thread = ? AND folder = ? AND owner != ?"
    database.execute(query, [owner, thread, folder, _VISITED])


def _unplaced(database: sqlite3.Connection, project: Project) -> list[tuple[int, Session]]:
    """Sessions whose host recorded no folder, each with the record of a hook that saw it here."""
    rows = database.execute(
        "SELECT handle, id FROM threads WHERE folder = '' AND id = root AND kind = 'session'"
    )
    threads = dict(map(tuple, rows))
    sessions = recent_sessions(project, KEPT) if threads else ()
    return [(threads[session.handle], session) for session in sessions if session.handle in threads]
