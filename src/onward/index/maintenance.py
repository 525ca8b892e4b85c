"""The index as a whole: how it stands, what it still holds, and erasing from it."""

import os
import sqlite3
from collections.abc import Callable, Collection
from contextlib import suppress

from onward.index import connection, conversations, notes, rules
from onward.index.asked import Asked
from onward.index.browse import find_conversation
from onward.index.catalog import Catalog, erase_titles, remember_projects
from onward.index.connection import FailedQueryError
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
    not_opted_in: int = 0  # of those, the ones whose projects have not opted in
    behind: int = 0  # transcripts that changed since they were read
    skipped: int = 0  # records that were malformed or too long
    problems: list[OnwardError]


class Held(Record):
    """A session, handoff or session note whose text the index holds."""

    id: str
    kind: str
    host: str
    name: str  # the host's id for it; else the handoff's id or the note's path
    folder: str
    is_only_copy: bool


Choice = Callable[[sqlite3.Connection], Collection[int]]  # picks roots


def describe() -> IndexStatus:
    """Look at the index without changing it."""
    status = IndexStatus(path=index_path(), problems=damage_notices())
    if os.path.exists(status.path):
        status.size = os.path.getsize(status.path)
    try:
        with connection.reading() as database:
            query = "SELECT count(*) FROM conversations WHERE kind = 'session' AND id = root AND turns"
            status.sessions = database.execute(query).fetchone()[0]
            status.not_opted_in = len(not_opted_in(database))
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
            remember_projects(database)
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


def of_project(project: Project) -> Choice:
    """The choice of one project's sessions, handoffs and notes."""
    return lambda database: Catalog(database).roots_of(project)


def not_opted_in(database: sqlite3.Connection) -> set[int]:
    """The choice of the sessions that only a search or an earlier release put there."""
    remember_projects(database)  # after an upgrade, the store may not know all that opted in
    opted_in = Asked()
    with_text = conversations.roots_with_text(database)
    rows = database.execute("SELECT * FROM conversations WHERE kind = 'session' AND id = root").fetchall()
    return {row["id"] for row in rows if row["id"] in with_text and not opted_in.covers(database, row)}


def held(choice: Choice) -> list[Held]:
    """What the index holds of this choice."""
    with connection.reading() as database:
        roots = conversations.roots_with_text(database).intersection(choice(database))
        only_copies = rules.only_copies(database, roots)
        catalog = Catalog(database)
        found = []
        for root in sorted(roots):
            row = conversations.load(database, root)
            found.append(
                Held(
                    id=row["handle"],
                    kind=row["kind"],
                    host=row["host"],
                    name=row["name"],
                    folder=catalog.folder_of(row),
                    is_only_copy=root in only_copies,
                )
            )
    return found


def erase_chosen(choice: Choice) -> None:
    """Erase that text, and delete set-aside indexes. Unless a rule bars it, a person may ask for it again."""

    def erase(database: sqlite3.Connection) -> None:
        roots = choice(database)
        rows = conversations.under_roots(database, roots)
        store.erase_text(Session(host=row["host"], id=row["name"]) for row in rows)
        database.executemany(
            "UPDATE sources SET unasked = 1 WHERE conversation = ?", [[row["id"]] for row in rows]
        )
        conversations.erase(database, roots)

    _erasing(erase)
    remove_copies()


def erase_barred() -> list[str]:
    """Erase the text of all that is private now. Returns the ids of the only copies, which it just hides."""
    hidden: list[str] = []

    def erase(database: sqlite3.Connection) -> None:
        rules.enforce_rules(database)
        erase_titles(database)
        hidden[:] = [
            row["handle"] for row in database.execute("SELECT * FROM conversations WHERE id IN hidden")
        ]

    _erasing(erase)
    return hidden


def _erasing(change: Callable[[sqlite3.Connection], None]) -> None:
    """A damaged word table would keep words that it was told to remove, so any sign of damage is checked."""
    if not os.path.exists(index_path()):
        return
    if not connection.is_check_due(routine=True):
        with suppress(FailedQueryError):
            with connection.writing() as database:
                change(database)
            return
    connection.mend()
    with connection.writing() as database:
        change(database)
