"""What a project's documents add to its state. While they are unchanged, this only stats them."""

from __future__ import annotations

import os
import time
from collections.abc import Sequence
from typing import Any

from onward.documents.catalog import (
    HISTORY,
    READING_RULES,
    SESSION_NOTE,
    ParsedDocument,
    newest_session_note,
    present,
)
from onward.documents.read import read_afresh
from onward.model.record import Record, replace
from onward.model.reports import Quote
from onward.model.state import Note, State
from onward.model.times import DAY
from onward.project import cache
from onward.project.root import Project
from onward.project.store.handoff_files import is_stored
from onward.system import files

_NOTE_IS_FRESH = 7 * DAY


class Documents(Record):
    """What others wrote in the documents, and what they did to our rows."""

    rows: Sequence[Note] = ()
    quotes: Sequence[Quote] = ()
    problems: Sequence[str] = ()
    deleted: Sequence[str] = ()  # ids of open notes whose rows were deleted by hand
    session_note: Quote | None = None  # the newest, while it is fresh


def read_documents(project: Project, state: State) -> Documents:
    """Others' rows and prose. Writes only a cache, and nothing before `init`."""
    readings = current_readings(project, state)
    rows = {
        row.id: row
        for reading in readings.values()
        for row, handoff in zip(reading.rows, reading.unknown, strict=True)
        if row.id not in state.dismissed and not (handoff and is_stored(project, handoff))
    }
    quoted = [seen for seen in readings.values() if seen.kind != SESSION_NOTE]
    quoted.sort(key=lambda seen: -_written_at(seen))
    notes = [seen.quote for seen in readings.values() if seen.kind == SESSION_NOTE and _is_fresh(seen)]
    return Documents(
        rows=list(rows.values()),
        quotes=[quote for seen in quoted if (quote := _current_quote(seen, state))],
        problems=[reading.problem for reading in readings.values() if reading.problem],
        deleted=list({key: 0 for seen in readings.values() for key in seen.deleted if key in state.notes}),
        session_note=notes[0] if notes else None,
    )


def current_readings(project: Project, state: State) -> dict[str, ParsedDocument]:
    """Each existing document by its path, parsed now or taken from the cache."""
    documents = present(project)
    if note := newest_session_note(project):
        documents.setdefault(note, SESSION_NOTE)
    if not documents:
        return {}
    stored = cache.DOCUMENTS.read(project) or {}
    cached = {path: _restore(reading) for path, reading in stored.items()}
    readings = {}
    for path, kind in documents.items():
        known, stamp = cached.get(path), files.stamp(os.path.join(project.root, path))
        if not known or (known.stamp, known.kind, known.rules) != (stamp, kind, READING_RULES):
            known = read_afresh(project, state, path, kind, known)
        readings[path] = known
    if readings != cached:
        cache.DOCUMENTS.write(project, readings)
    return readings


def _current_quote(reading: ParsedDocument, state: State) -> Quote | None:
    """A document's quote. It stops leading once open work has been saved since it was written."""
    if not reading.quote or _is_outdated(reading, state):
        return None
    is_behind = (state.notes or state.of_kind("task")) and _written_at(reading) < state.time
    return replace(reading.quote, leads=False) if is_behind else reading.quote


def _written_at(reading: ParsedDocument) -> float:
    """The latest that a quote can have been written. A checkout renews a file's time, but not its date."""
    dated = reading.quote and reading.quote.time
    return min(reading.quote_since, dated + DAY) if dated else reading.quote_since


def _is_fresh(reading: ParsedDocument) -> bool:
    return time.time() - _written_at(reading) < _NOTE_IS_FRESH


def _is_outdated(reading: ParsedDocument, state: State) -> bool:
    if reading.kind != HISTORY or not state.latest:
        return False
    follows_latest = reading.is_quote_last and reading.last_entry == state.latest
    return not follows_latest and reading.quote_until <= state.time


def _restore(stored: dict[str, Any]) -> ParsedDocument:
    quote = Quote(**stored["quote"]) if stored["quote"] else None
    return ParsedDocument(**{**stored, "quote": quote, "rows": [Note(**row) for row in stored["rows"]]})
