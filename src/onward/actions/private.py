"""`onward private`: take a session off the record."""

from onward.actions.pickup import require_session
from onward.erase import erase_sessions
from onward.model.errors import UsageError
from onward.model.record import Record
from onward.project.root import Folder, Project, find_project
from onward.project.store import inbox
from onward.sessions import privacy, sandbox
from onward.sessions.lookup import identify
from onward.sessions.store import Session
from onward.system import files


class Private(Record):
    """A session that is now neither digested, indexed nor quoted."""

    host: str
    session: str
    still_held: list[str]  # a sentence on each place that keeps some of it


def private(session: str = "", *, project: Folder = ".", host: str = "", caller: str = "") -> Private:
    """Make a session private for good, and remove what was kept of it. By default it is the caller's own."""
    found = find_project(project)
    meant = _named(found, session.strip("[] "), identify(found, caller, host))
    held = ["The host keeps its own transcript, and handoffs that the session saved stay."]
    try:
        privacy.mark_private(meant.host, meant.id)
    except OSError:
        if not found.is_opted_in():
            raise
        _leave_request(found, meant)
        held.append("This is a sandbox, so what onward has kept of it goes when this turn ends.")
    else:
        erase_sessions(found)
    return Private(host=meant.host, session=meant.id, still_held=held)


def _named(project: Project, typed: str, caller: Session) -> Session:
    if caller.id and typed in ("", caller.id, caller.handle):
        return caller
    if not typed:
        raise UsageError(
            "There is no telling which session is meant",
            "give the handle in the briefing's footer, or an id from `onward sessions`",
        )
    return require_session(typed, project)


def _leave_request(project: Project, session: Session) -> None:
    """A sandbox can write only in the project, or a subfolder. The session's next hook finds it there."""
    name = sandbox.privacy_request(session.host, session.id)
    try:
        files.write_atomically(project.local(name), b"")
    except OSError:
        if not inbox.put(project, ["."], name, b""):
            raise
