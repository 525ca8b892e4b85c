"""`onward private`: take a session off the record."""

import sqlite3
import time

from onward.erase import erase_sessions
from onward.index.browse import find_session
from onward.index.indexer import consult
from onward.model.errors import OnwardError, UsageError
from onward.model.record import Record
from onward.model.text import printable
from onward.project.root import Folder, Project, find_project
from onward.sessions import privacy
from onward.sessions.caller import identify
from onward.sessions.store import Session, load_session


class Private(Record):
    """A session that is now neither digested, indexed nor quoted."""

    host: str
    session: str
    still_held: list[str]  # a sentence on each place that keeps some of it


def private(session: str = "", *, project: Folder = ".", host: str = "", caller: str = "") -> Private:
    """Make a session private for good, and remove what was kept of it. By default it is the caller's own."""
    found = find_project(project)
    host, session = _named(found, session.strip("[] "), identify(found, caller, time.time(), host))
    held = ["The host keeps its own transcript, and handoffs that the session saved stay."]
    try:
        privacy.mark_private(host, session)
    except OSError:
        if not found.is_opted_in():
            raise
        privacy.request_privacy(found, host, session)
        held.append("This is a sandbox, so what onward has kept of it goes when this turn ends.")
    else:
        erase_sessions(found)
    return Private(host=host, session=session, still_held=held)


def _named(project: Project, typed: str, caller: Session) -> tuple[str, str]:
    if not typed and not caller.id:
        raise UsageError(
            "There is no telling which session is meant",
            "give the handle in the briefing's footer, or an id from `onward sessions`",
        )
    if caller.id and typed in ("", caller.id, caller.handle):
        return caller.host, caller.id
    for name in (typed, typed.removeprefix("u")):  # an unsaved session's notice has the "u"
        if seen := load_session(project, identify(project, name, time.time(), caller.host).handle):
            return seen.host, seen.id
    indexed, _ = consult(project, lambda database: _in_the_index(database, typed, project))
    if not indexed:
        raise OnwardError(f"No session has the id {typed!r}", "see `onward sessions`")
    return indexed


def _in_the_index(database: sqlite3.Connection, typed: str, project: Project) -> tuple[str, str] | None:
    if past := find_session(database, typed, project):
        return (past.host, past.session) if past.kind == "session" else None
    # Nothing is kept of one that is private already, or whose folder is excluded for now.
    query = "SELECT host, name FROM threads WHERE kind = 'unkept' AND ? IN (name, handle)"
    row = database.execute(query, [printable(typed)]).fetchone()
    return (row["host"], row["name"]) if row else None
