"""What a project's documents add to its state. While they are unchanged, this only stats them."""

from __future__ import annotations

import os

from onward.core.record import Record
from onward.core.situation import Quote
from onward.core.state import Note
from onward.project import files
from onward.project.config import load_config
from onward.project.handoff_files import TOMBSTONE_SUFFIX, has_file
from onward.project.root import OPT_IN

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence
    from typing import Any

    from onward.core.state import State
    from onward.project.root import Project

TABLE, HISTORY, PROSE, LETTER = "table", "history", "prose", "letter"
NOTES_VIEW, HISTORY_VIEW = ".onward/NOTES.md", ".onward/TASK_HISTORY.md"
ROOT_NOTES, ROOT_HISTORY = "NOTES.md", "TASK_HISTORY.md"
_USUAL_NOTES = (ROOT_NOTES, "grimoires/loa/NOTES.md", "loa-grimoire/NOTES.md")
_CACHE_VERSION = 1


class Documents(Record):
    """What others wrote in the documents, and what they did to our rows."""

    rows: Sequence[Note] = ()
    quotes: Sequence[Quote] = ()
    problems: Sequence[str] = ()
    deleted: Sequence[str] = ()  # ids of open notes whose rows were deleted by hand


class Reading(Record):
    """One document, as it was when it had this stamp."""

    stamp: str
    kind: str
    problem: str = ""  # a document with a problem is never written to
    quote: Quote | None = None
    has_section: bool = False
    rows: Sequence[Note] = ()  # that others wrote, or that we wrote for a handoff which is not here
    unknown: Sequence[str] = ()  # for each of those rows, that handoff's id or nothing
    ours: Sequence[str] = ()  # ids of the handoffs that have a row
    deleted: Sequence[str] = ()
    modified: int = 0  # nanoseconds
    last_entry: str = ""  # the id in the last history entry of ours
    is_quote_last: bool = False  # the quoted entry comes after that one
    quote_until: float = 0  # the latest time that the quoted entry's date can mean


def read_documents(project: Project, state: State) -> Documents:
    """Others' rows and prose. Writes only a cache, and nothing before `init`."""
    readings = current_readings(project, state)
    rows = {
        row.id: row
        for reading in readings.values()
        for row, handoff in zip(reading.rows, reading.unknown, strict=True)
        if row.id not in state.dismissed and not (handoff and is_stored(project, handoff))
    }
    return Documents(
        rows=list(rows.values()),
        quotes=[seen.quote for seen in readings.values() if seen.quote and not _is_outdated(seen, state)],
        problems=[reading.problem for reading in readings.values() if reading.problem],
        deleted=list({key: 0 for seen in readings.values() for key in seen.deleted if key in state.notes}),
    )


def places(project: Project) -> dict[str, str]:
    """Where documents may be, and the kind of each. The project's own come before onward's views."""
    config = load_config(project)
    return {
        ".planning/STATE.md": PROSE,
        "HANDOFF.md": LETTER,
        **dict.fromkeys([config.documents_notes] if config.documents_notes else _USUAL_NOTES, TABLE),
        NOTES_VIEW: TABLE,
        config.documents_history or ROOT_HISTORY: HISTORY,
        HISTORY_VIEW: HISTORY,
    }


def current_readings(project: Project, state: State) -> dict[str, Reading]:
    """A reading of each document that exists, by its path."""
    stamps = {
        (path, kind): stamp
        for path, kind in places(project).items()
        if (stamp := files.stamp(os.path.join(project.root, path)))
    }
    if not stamps:
        return {}
    stored = files.read_cache(project.local("documents.json"), _cache_key(project)) or {}
    cached = {path: _restore(reading) for path, reading in stored.items()}
    readings = {}
    for (path, kind), stamp in stamps.items():
        known = cached.get(path)
        if not known or (known.stamp, known.kind) != (stamp, kind):
            from onward.project.document_readers import read_afresh

            known = read_afresh(project, state, path, kind, known)
        readings[path] = known
    if readings != cached:
        keep_readings(project, readings)
    return readings


def keep_readings(project: Project, readings: Mapping[str, Reading]) -> None:
    """Cache these readings, if the project has opted in."""
    if os.path.isdir(project.local()) and project.is_opted_in():
        files.write_cache(project.local("documents.json"), readings, _cache_key(project))


def is_stored(project: Project, handoff_id: str) -> bool:
    """Whether this clone has the handoff, or has forgotten it."""
    return has_file(project, handoff_id) or has_file(project, handoff_id, TOMBSTONE_SUFFIX)


def _is_outdated(reading: Reading, state: State) -> bool:
    if reading.kind != HISTORY or not state.latest:
        return False
    follows_latest = reading.is_quote_last and reading.last_entry == state.latest
    return not follows_latest and reading.quote_until <= state.time


def _cache_key(project: Project) -> list[object]:
    return [_CACHE_VERSION, files.stamp(project.private(OPT_IN))]


def _restore(stored: dict[str, Any]) -> Reading:
    quote = Quote(**stored["quote"]) if stored["quote"] else None
    return Reading(**{**stored, "quote": quote, "rows": [Note(**row) for row in stored["rows"]]})
