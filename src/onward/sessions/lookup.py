"""Which session is meant: by what somebody typed, or by the shell or MCP client that a command runs for."""

from collections.abc import Mapping
from contextlib import suppress

from onward.hosts.launcher import ALLOWED_VERBS
from onward.hosts.registry import HOSTS, enclosing_sessions, mcp_caller
from onward.model.errors import OnwardError
from onward.model.record import replace
from onward.model.text import count
from onward.project.identity import identity
from onward.project.root import Folder, Project, find_project
from onward.sessions import ownership, sandbox, store
from onward.sessions.database import StoreError
from onward.sessions.digests import Digests
from onward.sessions.store import Session


def find_session(typed: str, project: Project) -> Session | None:
    """The session with this handle, notice id, id or start of an id. The project's own come first."""
    found = _matching(typed, project)
    if found and _is_ours(found[0], project):
        return _only_one(typed, [each for each in found if _is_ours(each, project)])
    return _unmet_session(typed, project) or _only_one(typed, found)


def identify(project: Project, typed: str, host: str = "") -> Session:
    """The session that a command runs for: the one named, else the one whose shell this is.

    Its host and id are empty for a person at a terminal.
    """
    callers = [(host, "")] if host else enclosing_sessions()
    enclosing = [Session(host=name, id=session) for name, session in callers]
    session = _named(project, typed, enclosing) if typed else _innermost(project, enclosing)
    return sandbox.with_shown(project, session)


def identify_client(project: Folder, client_name: str, meta: Mapping[str, object]) -> tuple[str, str]:
    """The host and session id of an MCP call, as far as the client tells."""
    told = mcp_caller(client_name, meta)
    first = _recorded(find_project(project), told.host, told.session) if told.is_from_launch else None
    if first and first.process:
        # After a clear, the hooks have recorded another session in the same process.
        for later in store.seen_since(first.seen):
            if later.process == first.process:
                return told.host, later.id
    return told.host, told.session


def project_for_command(verb: str, typed: str) -> tuple[str, str]:
    """The folder for a command that names none, and a remark if that passes over another project.

    An agent's own verbs follow its session. Others, such as `init` and `purge`, mean the current folder.
    """
    callers = [(host, session) for host, session in enclosing_sessions() if session]
    if verb not in ALLOWED_VERBS or not (typed or callers):
        return ".", ""
    here = find_project()
    sessions = _matching(typed, here)[:1] if typed else []
    if not sessions:
        sessions = list(filter(None, (_recorded(here, host, session) for host, session in callers)))
    homes = list(filter(None, (store.home_of(session, here) for session in sessions)))
    # Of hosts that run in one another, any may be the caller; so one that belongs here settles it.
    if not homes or here in homes:
        return ".", ""
    remark = f"onward: using {homes[0].root}, where this session started. For this folder, add --project ."
    return homes[0].root, remark if here.is_opted_in() else ""


def _named(project: Project, typed: str, enclosing: list[Session]) -> Session:
    for session in enclosing:
        if typed in (session.id, session.handle):
            return _recorded(project, session.host, session.id) or session
    for session in _matching(typed, project):
        if typed in (session.id, session.handle):
            return session
    return Session(host=enclosing[0].host if enclosing else "", id=typed)


def _innermost(project: Project, enclosing: list[Session]) -> Session:
    if not enclosing:
        return Session(host="", id="")
    recorded = [_recorded(project, session.host, session.id) for session in enclosing]
    if all(recorded):
        # One host started the other, and the inner one's hooks ran last.
        return max(filter(None, recorded), key=lambda session: session.seen)
    return recorded[0] or enclosing[0]


def _recorded(project: Project, host: str, session: str) -> Session | None:
    for unmoved in store.take_over_records(project):
        if (unmoved.host, unmoved.id) == (host, session):
            return unmoved
    with suppress(StoreError):  # a save or a briefing can do without the record
        return store.load(host, session)
    return None


def _matching(typed: str, project: Project) -> list[Session]:
    for unmoved in store.take_over_records(project):
        if typed in (unmoved.id, unmoved.handle):
            return [unmoved]
    with suppress(StoreError):  # the project's own transcripts can still tell
        return sorted(store.matching(typed), key=lambda session: not _is_ours(session, project))
    return []


def _is_ours(session: Session, project: Project) -> bool:
    return bool(session.owner) and session.owner == identity(project)


def _only_one(typed: str, sessions: list[Session]) -> Session | None:
    if len(sessions) > 1:
        names = ", ".join(f"{each.handle} ({each.id})" for each in sessions[:5])
        raise OnwardError(f"{typed} could be {count(len(sessions), 'session')}", f"choose from {names}")
    return sessions[0] if sessions else None


def _unmet_session(typed: str, project: Project) -> Session | None:
    """A session that the store has not met: it ran in a container, or before the project opted in."""
    typed = typed.strip("[] ")
    handles = (typed.lower(), typed.lower().removeprefix("u"))
    for card in Digests(project).cards.values():
        if typed == card.session or card.handle in handles:
            return Session(host=card.host, id=card.session, transcript=card.path, owner=identity(project))
    for host in HOSTS:
        with suppress(Exception):  # other programs' files can hold anything; the index reports it
            for source in ownership.transcripts_of(project, host):
                session = Session(host=host, id=source.session, transcript=source.path)
                if typed == session.id or session.handle in handles:
                    return replace(session, folder=source.folder, owner=identity(project))
    return None
