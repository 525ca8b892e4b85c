"""Which session, in which host, a command runs for."""

from __future__ import annotations

from onward.core.ids import session_handle
from onward.hosts.registry import HOSTS, enclosing_sessions
from onward.project.root import Project
from onward.project.session_log import Session, load_session


def identify(project: Project, typed: str, now: float, host: str = "") -> Session:
    """The session with this handle or id, else the one whose shell this is. Its host and id may be empty."""
    callers = [(host, "")] if host else enclosing_sessions()
    enclosing = [Session(host=name, id=session, seen=now) for name, session in callers]
    if typed:
        handles = [typed, *(session_handle(name, typed) for name in (host, *HOSTS, ""))]
        recorded = next(filter(None, (load_session(project, handle) for handle in handles)), None)
        named = next((session for session in enclosing if typed in (session.id, session.handle)), None)
        return recorded or named or Session(host=enclosing[0].host if enclosing else "", id=typed, seen=now)
    records = [record for session in enclosing if (record := load_session(project, session.handle))]
    if records and len(records) == len(enclosing):
        # One host started the other, and the inner one's hooks ran last.
        return max(records, key=lambda record: record.seen)
    return enclosing[0] if enclosing else Session(host="", id="", seen=now)
