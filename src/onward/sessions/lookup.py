"""Which session is meant: by what somebody typed, or by the shell or MCP client that a command runs for."""

import os
from collections.abc import Mapping
from contextlib import suppress

from onward.hosts.registry import enclosing_sessions, mcp_caller
from onward.model.errors import OnwardError
from onward.model.record import replace
from onward.model.text import count
from onward.project.identity import identity
from onward.project.root import Folder, Project, find_project
from onward.sessions import ownership, sandbox, store
from onward.sessions.database import StoreError
from onward.sessions.digests import Digests
from onward.sessions.store import Session
from onward.system.files import is_within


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
    first = recorded(find_project(project), told.host, told.session) if told.is_from_launch else None
    if first and first.process:
        # After a clear, the hooks have recorded another session in the same process.
        for later in store.seen_since(first.seen):
            if later.process == first.process:
                return told.host, later.id
    return told.host, told.session


def known_session(typed: str, project: Project) -> Session | None:
    """The session with this handle or id, if the store has one. The project's own come first."""
    found = _matching(typed, project) if typed else []
    return found[0] if found else None


def home_of_handle(typed: str, here: Project) -> Project | None:
    """The project that the session with this handle or id is briefed on."""
    session = known_session(typed, here)
    return store.home_of(session, here) if session else None


def belongs_to(project: Project, host: str, session: str, folder: str) -> bool:
    """Whether a session is this project's. What the store lacks, such as a subagent, goes by its folder."""
    known = recorded(project, host, session)
    if known and known.owner:
        return known.owner in ownership.identities_of(project)
    if os.path.isdir(folder) and identity(find_project(folder)):
        return identity(find_project(folder)) == identity(project)
    return any(is_within(folder, own) for own in ownership.folders_of(project))


def _named(project: Project, typed: str, enclosing: list[Session]) -> Session:
    for session in enclosing:
        if typed in (session.id, session.handle):
            return recorded(project, session.host, session.id) or session
    for session in _matching(typed, project):
        if typed in (session.id, session.handle):
            return session
    return Session(host=enclosing[0].host if enclosing else "", id=typed)


def _innermost(project: Project, enclosing: list[Session]) -> Session:
    if not enclosing:
        return Session(host="", id="")
    records = [recorded(project, session.host, session.id) for session in enclosing]
    if all(records):
        # One host started the other, and the inner one's hooks ran last.
        return max(filter(None, records), key=lambda session: session.seen)
    return records[0] or enclosing[0]


def recorded(project: Project, host: str, session: str) -> Session | None:
    """What the store knows of a host's session."""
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
    with suppress(StoreError):  # the index reports it
        for source in ownership.Claim(project).transcripts():
            session = Session(host=source.host, id=source.session, transcript=source.path)
            if typed == session.id or session.handle in handles:
                return replace(session, folder=source.folder, owner=identity(project))
    return None
