"""Which session, in which host, a command runs for."""

from __future__ import annotations

from onward.hosts.launcher import ALLOWED_VERBS
from onward.hosts.registry import HOSTS, enclosing_sessions
from onward.model.ids import session_handle
from onward.project.root import Project, find_project
from onward.sessions.home import home_project
from onward.sessions.ownership import sightings
from onward.sessions.store import Session, load_session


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


def project_for_command(verb: str, typed: str) -> tuple[str, str]:
    """The folder for a command that names none, and a remark if that passes over another project.

    An agent's own verbs follow its session. Others, such as `init` and `purge`, mean the current folder.
    """
    callers = [caller for caller in enclosing_sessions() if caller[1]]
    if verb not in ALLOWED_VERBS or not (typed or callers):
        return ".", ""
    here = find_project()
    if typed:
        if load_session(here, typed):
            return ".", ""
        seen = [(each.host, each.session) for each in sightings()]
        callers = [each for each in seen if typed in (each[1], session_handle(*each))] or callers
    # Of hosts that run in one another, any may be the caller; so one that belongs here settles it.
    homes = [home for caller in callers if (home := home_project(*caller, here))]
    if not homes or here in homes:
        return ".", ""
    remark = f"onward: using {homes[0].root}, where this session started. For this folder, add --project ."
    return homes[0].root, remark if here.is_opted_in() else ""
