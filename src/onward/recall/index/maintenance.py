"""The index as a whole: how it stands, and forgetting."""

import os

from onward.core.errors import OnwardError
from onward.core.record import Record
from onward.project.root import Project
from onward.recall.browse import PastSession, find_session
from onward.recall.forgotten import HANDOFF, mark_forgotten
from onward.recall.index import connection
from onward.recall.index.indexer import consult, damage_notices, skipped_records
from onward.recall.index.notes import erase_handoffs
from onward.recall.index.threads import erase_threads
from onward.recall.index.transcripts import changed_sources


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
    if os.path.exists(connection.index_path()):
        with connection.writing() as database:
            erase_handoffs(database, [handoff_id])


def forget_session(typed: str, project: Project | None = None) -> PastSession | None:
    """Remove a session and its subagents from the index for good. Returns None if no session has that id."""
    session, _ = consult(project, lambda database: find_session(database, typed, project))
    if not session or session.kind != "session":
        return None
    with connection.writing() as database:
        mark_forgotten(session.host, session.session)
        query = "SELECT id FROM threads WHERE kind = 'session' AND host = ? AND name = ?"
        erase_threads(database, [row[0] for row in database.execute(query, [session.host, session.session])])
    return session
