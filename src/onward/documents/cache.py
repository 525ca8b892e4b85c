"""What a project's documents add to its state. While they are unchanged, this only stats them."""

from __future__ import annotations

import os

from onward.core.briefing.inputs import Quote
from onward.core.record import Record
from onward.core.state import Note
from onward.documents.catalog import HISTORY, ParsedDocument, places
from onward.project import cache
from onward.project.store.handoff_files import is_stored
from onward.system import files

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    from onward.core.state import State
    from onward.project.root import Project


class Documents(Record):
    """What others wrote in the documents, and what they did to our rows."""

    rows: Sequence[Note] = ()
    quotes: Sequence[Quote] = ()
    problems: Sequence[str] = ()
    deleted: Sequence[str] = ()  # ids of open notes whose rows were deleted by hand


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


def current_readings(project: Project, state: State) -> dict[str, ParsedDocument]:
    """A reading of each document that exists, by its path."""
    stamps = {
        (path, kind): stamp
        for path, kind in places(project).items()
        if (stamp := files.stamp(os.path.join(project.root, path)))
    }
    if not stamps:
        return {}
    stored = cache.DOCUMENTS.read(project) or {}
    cached = {path: _restore(reading) for path, reading in stored.items()}
    readings = {}
    for (path, kind), stamp in stamps.items():
        known = cached.get(path)
        if not known or (known.stamp, known.kind) != (stamp, kind):
            from onward.documents.read import read_afresh

            known = read_afresh(project, state, path, kind, known)
        readings[path] = known
    if readings != cached:
        cache.DOCUMENTS.write(project, readings)
    return readings


def _is_outdated(reading: ParsedDocument, state: State) -> bool:
    if reading.kind != HISTORY or not state.latest:
        return False
    follows_latest = reading.is_quote_last and reading.last_entry == state.latest
    return not follows_latest and reading.quote_until <= state.time


def _restore(stored: dict[str, Any]) -> ParsedDocument:
    quote = Quote(**stored["quote"]) if stored["quote"] else None
    return ParsedDocument(**{**stored, "quote": quote, "rows": [Note(**row) for row in stored["rows"]]})
