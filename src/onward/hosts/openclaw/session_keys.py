"""OpenClaw reopens a chat by its key, such as `agent:main:main`, and not by a session's id."""

import os

from onward.hosts.openclaw import paths, session_files, tables
from onward.hosts.transcripts.sqlite import Database


def key_of(session: str) -> str:
    """The key of the chat that this session is part of; empty if the host no longer tells."""
    session_id = tables.session_id_of(session)
    for agent in paths.agents():
        if key := _in_database(agent, session_id) or session_files.keys_by_session(agent).get(session_id):
            return key
    return ""


def _in_database(agent: str, session_id: str) -> str:
    if not os.path.isfile(paths.database(agent)):
        return ""
    with Database(paths.database(agent)) as store:
        query = "SELECT session_key FROM session_windows WHERE session_id = ?"
        rows = store.rows(query, session_id) if store.columns("session_windows") else []
    return str(rows[0][0]) if rows else ""
