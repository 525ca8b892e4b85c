"""Hermes's sessions, in the `state.db` of each profile."""

from __future__ import annotations

import os
from collections.abc import Container, Iterator, Sequence

from onward.hosts.hermes import paths, tables
from onward.hosts.transcripts import sqlite
from onward.hosts.transcripts.entries import main_sessions
from onward.model.transcript import Batch, Source

_SESSIONS = """
    SELECT id, source, parent_session_id, {cwd} AS cwd, title, message_count, input_tokens, {undos} AS undos,
        (SELECT max(timestamp) FROM messages WHERE session_id = sessions.id) AS modified
    FROM sessions WHERE modified {condition}"""


def sources(known: Container[str] = ()) -> Iterator[Source]:
    """Every session on this machine."""
    for path in _databases():
        yield from _sources(path, "")


def recent(
    folders: Sequence[str], since: float, *, quick: bool, known: Container[str] = ()
) -> Iterator[Source]:
    """Main sessions active since then. None if `quick`: SQLite is too slow to load."""
    return main_sessions(() if quick else sources(), folders, since)


def locate(session: str, path: str) -> Source | None:
    """The session with this id, in the database that its hook named."""
    places = [path] if os.path.isfile(path) else _databases()
    return next((source for place in places for source in _sources(place, "AND id = ?", session)), None)


def read(source: Source, cursor: str) -> Iterator[Batch]:
    """What follows the cursor."""
    return tables.read(source, cursor)


def subagents(source: Source) -> Iterator[Source]:
    """The sessions that this one delegated to."""
    return _sources(source.path, "AND source = 'subagent' AND parent_session_id = ?", source.session)


def _databases() -> list[str]:
    return [path for home in paths.homes() if os.path.isfile(path := os.path.join(home, "state.db"))]


def _sources(path: str, condition: str, *parameters: object) -> Iterator[Source]:
    with sqlite.Database(path) as store:
        if not (columns := store.columns("sessions")):
            return
        cwd, undos = (name if name in columns else "NULL" for name in ("cwd", "rewind_count"))
        query = _SESSIONS.format(cwd=cwd, undos=undos, condition=condition)
        rows = store.rows(query, *parameters)
    for row in rows:
        parent = row["parent_session_id"] if row["source"] == "subagent" else None
        yield Source(
            host=paths.HOST,
            session=parent or row["id"],
            path=path,
            modified=row["modified"],
            stamp=f"{row['modified']} {row['message_count']} {row['input_tokens']} {bool(row['title'])}"
            + (f" {row['undos']}" if row["undos"] else ""),
            folder=row["cwd"] or "",  # Hermes 0.19 records it for a process's first session only
            subagent=row["id"] if parent else "",
            unattended=row["source"] == "cron",
        )
