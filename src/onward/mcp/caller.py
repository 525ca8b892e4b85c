"""Which host and session an MCP call runs for."""

from collections.abc import Mapping

from onward.hosts.mcp_clients import caller
from onward.model.ids import session_handle
from onward.project.root import Folder, find_project
from onward.sessions.store import KEPT, load_session, recent_sessions


def identify_client(project: Folder, client_name: str, meta: Mapping[str, object]) -> tuple[str, str]:
    """The client's host and session id, as far as it tells."""
    told, found = caller(client_name, meta), find_project(project)
    first = load_session(found, session_handle(told.host, told.session)) if told.is_from_launch else None
    if not first or not first.process:
        return told.host, told.session
    # After a clear, the hooks have recorded another session in the same process.
    siblings = (each for each in recent_sessions(found, KEPT) if each.process == first.process)
    return told.host, max(siblings, key=lambda session: session.seen, default=first).id
