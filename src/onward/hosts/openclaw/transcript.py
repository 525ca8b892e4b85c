"""OpenClaw's transcripts, in whichever layout they are."""

from __future__ import annotations

import os
from collections.abc import Container, Iterator, Sequence

from onward.hosts.openclaw import paths, records, rows, session_files, tables
from onward.hosts.transcripts import jsonl
from onward.hosts.transcripts.entries import main_sessions
from onward.model.transcript import Batch, Source


def sources(known: Container[str] = ()) -> Iterator[Source]:
    """Every conversation on this machine."""
    for agent in paths.agents():
        yield from _sources(agent, known=known)


def recent(
    folders: Sequence[str], since: float, *, quick: bool, known: Container[str] = ()
) -> Iterator[Source]:
    """Main sessions active since then. None if `quick`: SQLite is too slow to load."""
    return main_sessions(() if quick else sources(), folders, since)


def locate(session: str, path: str) -> Source | None:
    """The conversation with this name. `path` is its agent's folder, if a hook told."""
    for agent in [path] if os.path.isdir(path) else paths.agents():
        for source in _sources(agent, tables.session_id_of(session)):
            if source.session == session and not source.subagent:
                return source
    return None


def read(source: Source, cursor: str) -> Iterator[Batch]:
    """What follows the cursor."""
    return rows.read(source, cursor) if _is_database(source) else jsonl.read(source, cursor, records.Records)


def subagents(source: Source) -> Iterator[Source]:
    """The sessions that this one spawned, which only the database tells."""
    family = tables.sources(source.path, tables.session_id_of(source.session)) if _is_database(source) else ()
    return (found for found in family if found.subagent and found.session == source.session)


def _sources(agent: str, session_id: str = "", known: Container[str] = ()) -> Iterator[Source]:
    """An upgrade may leave the files behind, so the database hides their copies."""
    stored = list(tables.sources(paths.database(agent), session_id))
    yield from stored
    hidden = {source.subagent or source.session for source in stored}
    yield from (
        each for each in session_files.sources(agent, session_id, known) if each.session not in hidden
    )


def _is_database(source: Source) -> bool:
    return source.path.endswith(".sqlite")
