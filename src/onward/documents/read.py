"""What a project's documents add to its state."""

import time
from collections.abc import Sequence

from onward.documents import sightings
from onward.documents.catalog import HISTORY, SESSION_NOTE
from onward.documents.parsed import ParsedDocument, ParsedRow, parse_documents
from onward.documents.sightings import Sighting
from onward.documents.table import TableRow
from onward.model.record import Record, replace
from onward.model.reports import Quote
from onward.model.state import Note, State
from onward.model.times import DAY
from onward.project.root import Project
from onward.project.store.handoff_files import is_stored

_FRESH = 7 * DAY
_MOST_NAMED = 4


class Documents(Record):
    """What others wrote in the documents, and what they did to our rows."""

    rows: Sequence[Note] = ()
    quotes: Sequence[Quote] = ()
    problems: Sequence[str] = ()
    deleted: Sequence[str] = ()  # ids of open notes whose rows were deleted by hand
    session_note: Quote | None = None  # the newest, while it is fresh


class Survey(Record):
    """The documents as they are, and what has happened to them. Both are by path."""

    documents: dict[str, ParsedDocument]
    sightings: dict[str, Sighting]

    def deleted(self) -> set[str]:
        """The ids of the notes whose rows were deleted by hand from any document."""
        deleted: set[str] = set()
        for sighting in self.sightings.values():
            deleted.update(sighting.deleted)
        return deleted


def survey(project: Project, state: State) -> Survey:
    """Look at the documents, and remember what was seen."""
    # In this order, a row that a save adds in the meantime is not taken for one that has gone.
    earlier = sightings.load_sightings(project)
    documents = parse_documents(project)
    seen = sightings.compare(project, state, earlier, documents)
    sightings.store_sightings(project, seen)
    return Survey(documents=documents, sightings=seen)


def read_documents(project: Project, state: State) -> Documents:
    """Others' rows and prose, newest quote first. Changes no document."""
    found = survey(project, state)
    written = {path: _written_at(parsed, found.sightings[path]) for path, parsed in found.documents.items()}
    rows = {}
    for document in found.documents.values():
        for row in document.rows:
            if row.note.summary and row.note.id not in state.dismissed and not is_ours(project, state, row):
                rows[row.note.id] = row.note

    quotes: dict[str, Quote] = {}  # by their text, as a document may be a copy of another
    named = []
    session_note = None
    for path in sorted(written, key=lambda path: -written[path]):
        document = found.documents[path]
        if not document.quote or _is_outdated_history(document, state):
            continue
        is_fresh = time.time() - written[path] < _FRESH
        if document.kind == SESSION_NOTE:
            session_note = document.quote if is_fresh else None
        elif document.kind == HISTORY:
            quotes.setdefault(document.quote.text, document.quote)
        elif not document.quote.text:
            named.append(replace(document.quote, time=written[path]))
        else:
            leads = document.quote.leads and is_fresh and written[path] >= state.time
            quotes.setdefault(document.quote.text, replace(document.quote, time=written[path], leads=leads))

    return Documents(
        rows=list(rows.values()),
        quotes=[*quotes.values(), *named[:_MOST_NAMED]],
        problems=[document.problem for document in found.documents.values() if document.problem],
        deleted=sorted(found.deleted() & state.notes.keys()),
        session_note=session_note,
    )


def is_ours(project: Project, state: State, row: TableRow | ParsedRow) -> bool:
    """Whether a row is just as we wrote it, for a handoff that this clone has."""
    if not row.handoff or row.edited:
        return False
    return row.handoff in state.notes or is_stored(project, row.handoff)


def _written_at(document: ParsedDocument, sighting: Sighting) -> float:
    """The latest that a quote can have been written. A checkout renews a file's time, but not its date."""
    changed = document.committed or document.modified / 1e9
    if document.has_section or document.kind == HISTORY:  # onward's own writes change these too
        changed = sighting.quote_since
    if document.quote and document.quote.time:
        return min(changed, document.quote.time + DAY)
    return changed


def _is_outdated_history(document: ParsedDocument, state: State) -> bool:
    """Whether a handoff has been saved since the entry that a history's quote is from."""
    if document.kind != HISTORY or not state.latest:
        return False
    follows_latest = document.is_quote_last and document.last_entry == state.latest
    return not follows_latest and document.quote_until <= state.time
