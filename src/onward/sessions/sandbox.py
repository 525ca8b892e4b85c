"""What a command leaves in the project when a sandbox keeps it from the session store."""

import os

from onward.model.ids import session_handle
from onward.model.record import replace
from onward.project.cache import Cache
from onward.project.root import INBOX, Project
from onward.sessions.store import Session

_SHOWN = Cache(name="shown.json")
_SESSIONS_KEPT = 50


def privacy_request(host: str, session: str) -> str:
    """The name of the empty file that asks a session's next hook to make it private."""
    return f"private-{session_handle(host, session)}"


def privacy_requests(project: Project, folder: str, host: str, session: str) -> list[str]:
    """The paths of a session's requests: in `.onward/local/`, or the inbox of the folder where it works."""
    name = privacy_request(host, session)
    return list(filter(os.path.exists, [project.local(name), os.path.join(folder, INBOX, name)]))


def leave_shown(project: Project, session: Session) -> None:
    """Keep what `resume` showed a session, for the session's next save."""
    by_handle = _SHOWN.read(project) or {}
    by_handle[session.handle] = [session.shown, session.notices]
    _SHOWN.write(project, dict(list(by_handle.items())[-_SESSIONS_KEPT:]))


def with_shown(project: Project, session: Session) -> Session:
    """The session, with whatever `leave_shown` kept."""
    shown, notices = (_SHOWN.read(project) or {}).get(session.handle, ([], []))
    return replace(session, shown=[*shown, *session.shown], notices=[*notices, *session.notices])
