"""The index as a whole: how it stands, and erasing from it."""

import os
import sqlite3
from collections.abc import Callable

from onward.index import connection
from onward.index.browse import PastSession, find_session
from onward.index.erasing import enforce_rules, erase
from onward.index.indexer import consult, damage_notices, skipped_records
from onward.index.notes import erase_handoffs
from onward.index.places import threads_of
from onward.index.sources import changed_sources
from onward.model.errors import OnwardError
from onward.model.record import Record
from onward.project.root import Project
from onward.sessions.forgotten import HANDOFF, mark_forgotten


class IndexStatus(Record):
    """How the index stands."""

    path: str
    size: int = 0  # bytes
    sessions: int = 0
    behind: int = 0  # transcripts that changed since they were read
    skipped: int = 0  # records that were malformed or too long
    problems: list[OnwardError]


def describe() -> IndexStatus:
    """Look at the index without changing it."""
    status = IndexStatus(path=connection.index_path(), problems=damage_notices())
    status.size = os.path.getsize(status.path) if os.path.exists(status.path) else 0
    try:
        with connection.reading() as database:
            query = "SELECT count(*) FROM threads WHERE kind = 'session' AND id = root"
            status.sessions = database.execute(query).fetchone()[0]
            unlisted: list[str] = []
            status.behind = sum(1 for _ in changed_sources(database, unlisted))
            status.problems += map(OnwardError, unlisted)
            status.skipped = skipped_records(database)
    except OnwardError as error:
        status.problems.append(error)
    return status


def forget_handoff(handoff_id: str) -> None:
    """Remove a handoff from the index for good."""
    mark_forgotten(HANDOFF, handoff_id)
    _erasing(lambda database: erase_handoffs(database, [handoff_id]))
    connection.remove_copies()


def forget_session(typed: str, project: Project | None = None) -> PastSession | None:
    """Remove a session and its subagents from the index for good. Returns None if no session has that id."""
    session, _ = consult(project, lambda database: find_session(database, typed, project))
    if not session or session.kind != "session":
        return None
    query = "SELECT root FROM threads WHERE host = ? AND name = ?"
    names = [session.host, session.session]
    _erasing(lambda database: _forget(database, {root for (root,) in database.execute(query, names)}))
    return session


def erase_project(project: Project) -> None:
    """Erase a project's sessions for good, and its handoffs and notes. Set-aside indexes are deleted."""
    _erasing(lambda database: _forget(database, set(threads_of(database, project))))
    connection.remove_copies()


def erase_barred() -> None:
    """Erase the text of every session and folder that is private now. No transcript is read."""
    _erasing(enforce_rules)


def _forget(database: sqlite3.Connection, threads: set[int]) -> None:
    rows = [row for row in database.execute("SELECT * FROM threads") if row["id"] in threads]
    for row in rows:
        if row["kind"] in ("session", "unkept"):
            mark_forgotten(row["host"], row["name"])
    erase(database, {row["root"] for row in rows})


def _erasing(change: Callable[[sqlite3.Connection], None]) -> None:
    if os.path.exists(connection.index_path()):
        connection.mend()  # a damaged word table would keep words that it was told to remove
        with connection.writing() as database:
            change(database)
