"""The index as a whole: how it stands, what it still holds, and erasing from it."""

import os
import sqlite3
from collections.abc import Callable
from contextlib import suppress

from onward.index import connection, conversations, notes
from onward.index.browse import find_conversation
from onward.index.catalog import Catalog
from onward.index.indexer import consult, damage_notices, skipped_records
from onward.index.schema import index_path, remove_copies
from onward.index.transcripts import changed_sources
from onward.model.errors import OnwardError
from onward.model.record import Record
from onward.project.root import Project
from onward.sessions import lookup, ownership, store
from onward.sessions.privacy import HANDOFF, mark_forgotten
from onward.sessions.store import Session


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
    status = IndexStatus(path=index_path(), problems=damage_notices())
    if os.path.exists(status.path):
        status.size = os.path.getsize(status.path)
    try:
        with connection.reading() as database:
            query = "SELECT count(*) FROM conversations WHERE kind = 'session' AND id = root"
            status.sessions = database.execute(query).fetchone()[0]
            unlisted: list[str] = []
            status.behind = sum(1 for _ in changed_sources(database, unlisted))
            status.problems += map(OnwardError, unlisted)
            status.skipped = skipped_records(database)
    except OnwardError as error:
        status.problems.append(error)
    return status


def every_project(here: Project | None = None) -> list[Project]:
    """Each project that has opted in, with those that only the index knows, as after an upgrade."""
    if os.path.exists(index_path()):
        with suppress(OnwardError), connection.reading() as database:  # `doctor` and a search report it
            Catalog(database).remember_projects()
    return ownership.every_project(here)


def handoff_ids() -> list[str]:
    """The ids of all the handoffs in the index, of any project."""
    with connection.reading() as database:
        return notes.indexed_handoffs(database)


def handles_holding(is_sought: Callable[[str], bool]) -> list[str]:
    """The short ids of the conversations that have a turn with such a text."""
    query = """
        SELECT handle FROM conversations WHERE id IN (SELECT conversation FROM turns WHERE is_sought(text))
    """
    with connection.reading() as database:
        database.create_function("is_sought", 1, is_sought)
        return [row["handle"] for row in database.execute(query)]


def forget_handoff(handoff_id: str) -> None:
    """Remove a handoff from the index for good."""
    mark_forgotten(HANDOFF, handoff_id)
    _erasing(lambda database: notes.erase_handoffs(database, [handoff_id]))
    remove_copies()


def find_session(typed: str, project: Project) -> Session | None:
    """The session that somebody means by this id or by its subagent's, after updating the index."""
    row, _ = consult(project, lambda catalog: find_conversation(catalog, typed, project))
    if row and row["kind"] == "session":
        return Session(host=row["host"], id=row["name"])
    return lookup.find_session(typed, project)


def erase_project(project: Project) -> None:
    """Erase a project's sessions for good, and its handoffs and notes. Set-aside indexes are deleted."""

    def erase(database: sqlite3.Connection) -> None:
        roots = Catalog(database).roots_of(project)
        sessions = []
        for root in roots:
            row = conversations.load(database, root)
            if row["kind"] in ("session", "unkept"):
                mark_forgotten(row["host"], row["name"])
                sessions.append(Session(host=row["host"], id=row["name"]))
        conversations.erase(database, roots)
        store.erase_text(sessions)

    _erasing(erase)
    remove_copies()


def erase_barred() -> None:
    """Erase the text of every session and folder that is private now. No transcript is read."""

    def erase(database: sqlite3.Connection) -> None:
        conversations.enforce_rules(database)
        Catalog(database).erase_titles()

    _erasing(erase)


def _erasing(change: Callable[[sqlite3.Connection], None]) -> None:
    if os.path.exists(index_path()):
        connection.mend()  # a damaged word table would keep words that it was told to remove
        with connection.writing() as database:
            change(database)
