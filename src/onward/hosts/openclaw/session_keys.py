"""OpenClaw reopens a chat by its key, such as `agent:main:main`, and not by a session's id."""

import os

from onward.core.errors import OnwardError
from onward.hosts.jobs import read_state
from onward.hosts.openclaw import paths, tables
from onward.hosts.transcripts.entries import MISSHAPEN
from onward.hosts.transcripts.sqlite import Database


def key_of(session: str) -> str:
    """The key of the chat that this session is part of; empty if the host no longer tells."""
    session_id = tables.session_id_of(session)
    keys = (find(agent, session_id) for agent in paths.agents() for find in (_in_database, _in_index))
    return next(filter(None, keys), "")


def _in_database(agent: str, session_id: str) -> str:
    if not os.path.isfile(paths.database(agent)):
        return ""
    with Database(paths.database(agent)) as store:
        query = "SELECT session_key FROM session_windows WHERE session_id = ?"
        rows = store.rows(query, session_id) if store.columns("session_windows") else []
    return str(rows[0][0]) if rows else ""


def _in_index(agent: str, session_id: str) -> str:
    try:
        index = read_state(os.path.join(agent, "sessions", "sessions.json"))
        return next((str(key) for key, entry in index.items() if entry["sessionId"] == session_id), "")
    except (OnwardError, *MISSHAPEN):
        return ""
