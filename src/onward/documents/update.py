"""Keeping the table and the history in step with the state. The caller holds the lock."""

from __future__ import annotations

import os
import time
from collections.abc import Collection, Sequence

from onward.documents import history_write
from onward.documents.cache import current_readings
from onward.documents.catalog import (
    HISTORY,
    HISTORY_VIEW,
    NOTES_VIEW,
    ROOT_HISTORY,
    ROOT_NOTES,
    TABLE,
    ParsedDocument,
    places,
)
from onward.documents.headers import other_cells
from onward.documents.read import as_note, is_ours, read_afresh, read_document, writable_path
from onward.documents.table_read import TIME, Table, TableRow, read_continuity, wording_of
from onward.documents.table_write import EMPTY_SECTION, add_rows, append, cell_text, remove_rows, reword_rows
from onward.model.errors import OnwardError
from onward.model.handoff import Handoff
from onward.model.ids import kind_of
from onward.model.record import replace
from onward.model.reports import Status
from onward.model.state import Note, State, applies_to, fold
from onward.model.text import size
from onward.project import cache
from onward.project.config import load_config
from onward.project.git.refs import head
from onward.project.root import Project
from onward.project.standing import standing
from onward.project.store.handoff_files import name_of, read_files
from onward.redact import redact
from onward.system import files

_NEW_NOTES = ("# Notes", "", *EMPTY_SECTION)


def update_views(
    project: Project,
    state: State,
    handoff: Handoff | None = None,
    *,
    statuses: Sequence[Status] = (),
    closed_rows: Sequence[Note] = (),
    own_documents: bool = True,
) -> None:
    """Give each open note a row, drop retired rows, and add a checkpoint for the handoff just saved.

    Without `own_documents`, only the views in `.onward/` are touched.
    """
    readings = current_readings(project, state)
    state = standing(project, state, time.time()).state
    tables = _Tables(project, state, readings, {row.id for row in closed_rows})
    edits = tables.edits(own_documents)
    try:
        # The history first: it keeps every cell of the rows that are about to go.
        closed = [*tables.removed, *_closed_notes(project, handoff)]
        _add_checkpoint(project, state, readings, handoff, statuses, closed, own_documents)
    finally:
        for path, text in edits.items():
            write_document(project, path, text)
            readings[path] = read_afresh(project, state, path, TABLE, readings.get(path))
        cache.DOCUMENTS.write(project, readings)


def catch_up_views(project: Project, state: State) -> None:
    """Do for the latest handoff what its save would have done, as far as that is still undone."""
    readings = current_readings(project, state)
    history = readings.get(history_write.history_path(project, readings))
    is_recorded = history and history.last_entry == state.latest
    latest = () if is_recorded else read_files(project, [name_of(state.latest)]).handoffs
    update_views(project, state, *latest[:1])


def follow_corrections(project: Project, state: State) -> list[str]:
    """Give rows their notes' present words, and change nothing else. Returns the documents that changed."""
    changed = []
    for path, reading in current_readings(project, state).items():
        if not reading.problem and (notes := _reworded(reading, state)):
            write_document(project, path, reword_rows(read_document(project, path), notes))
            changed.append(path)
    return changed


def has_outdated_rows(project: Project, state: State) -> bool:
    """Whether `follow_corrections` has anything to do."""
    return any(_reworded(reading, state) for reading in current_readings(project, state).values())


def create_root_documents(project: Project) -> None:
    """Create NOTES.md and TASK_HISTORY.md at the root. A NOTES.md that lacks the section gains it."""
    if not os.path.exists(project.inside(ROOT_NOTES)):
        write_document(project, ROOT_NOTES, append("", _NEW_NOTES))
    elif not read_continuity(text := read_document(project, ROOT_NOTES)).sections:
        write_document(project, ROOT_NOTES, append(text, EMPTY_SECTION))
    if not os.path.exists(project.inside(ROOT_HISTORY)):
        write_document(project, ROOT_HISTORY, append("", history_write.PREAMBLE))


def scrub(project: Project, handoff: Handoff, state: State, *, spare: Collection[str] = ()) -> list[str]:
    """Take a forgotten handoff's text out of all documents but `spare`. Says why any could not be read."""
    problems = []
    documents = {**places(project), **dict.fromkeys(history_write.older_views(project), HISTORY)}
    for path, kind in documents.items():
        is_there = os.path.exists(os.path.join(project.root, path))
        if kind not in (TABLE, HISTORY) or path in spare or not is_there:
            continue
        try:
            text = read_document(project, path)
        except OnwardError as error:
            problems.append(str(error))
            continue
        if kind == TABLE:
            scrubbed = remove_rows(text, lambda row: row.handoff == handoff.id)
        else:
            scrubbed = history_write.without_handoff(text, handoff, state)
        if scrubbed != text:
            write_document(project, path, scrubbed)
    current_readings(project, state)  # the cache may have held an edited row
    return problems


def write_document(project: Project, path: str, text: str) -> None:
    """Replace a document in one step, unless that would put it over the limit."""
    if size(text) > files.MAX_DOCUMENT_BYTES:
        raise OnwardError(f"{path} would go over the limit of 16 MiB", "split it or shorten it")
    files.write_atomically(writable_path(project, path), text, durable=path not in (NOTES_VIEW, HISTORY_VIEW))


def whole_rows(project: Project, rows: Sequence[Note]) -> list[Note]:
    """These rows and their duplicates, read again with the text of every cell."""
    ids = {row.id for row in rows}
    return [
        _whole_row(table, row, path)
        for path in dict.fromkeys(row.document for row in rows)
        for table in read_continuity(read_document(project, path)).tables
        for row in table.rows
        if row.id in ids
    ]


def _whole_row(table: Table, row: TableRow, path: str) -> Note:
    note, written = as_note(row, path), row.cells[table.roles[TIME]]
    return replace(note, timestamp=redact(written), summary=note.summary + redact(other_cells(table, row)))


class _Tables:
    """Works out the new text of each document that holds rows."""

    def __init__(
        self, project: Project, state: State, readings: dict[str, ParsedDocument], closed: set[str]
    ) -> None:
        self.project = project
        self.state = state
        self.readings = readings
        self.closed = closed | state.dismissed.keys()
        self.deleted = {key for reading in readings.values() for key in reading.deleted}
        self.removed: list[Note] = []

    def edits(self, own_documents: bool) -> dict[str, str]:
        notes = [note for note in self.state.notes.values() if note.id not in self.deleted]
        own = [path for path, seen in self.readings.items() if seen.has_section and path != NOTES_VIEW]
        if configured := load_config(self.project).documents_notes:
            own = [configured]
        wanted: dict[str, list[Note]] = {path: [] for path in own if own_documents}
        if wanted:
            # Rows for other branches' notes would turn up in this branch's commits, and conflict.
            branch = head(self.project).branch
            wanted[own[0]] = [note for note in notes if applies_to(note, branch)]
        if not own or NOTES_VIEW in self.readings:
            wanted[NOTES_VIEW] = notes
        return {path: text for path in wanted if (text := self._edited(path, wanted[path])) is not None}

    def _edited(self, path: str, wanted: Sequence[Note]) -> str | None:
        reading = self.readings.get(path)
        if not reading:
            return add_rows(append("", _NEW_NOTES), wanted)
        present = set(reading.ours)
        missing = [note for note in wanted if note.id not in present]
        has_leftovers = len(present) < len(reading.ours) or not present <= self.state.notes.keys()
        reworded = _reworded(reading, self.state)
        if reading.problem or not (
            missing or has_leftovers or reworded or any(r.id in self.closed for r in reading.rows)
        ):
            return None
        text = read_document(self.project, path)
        gone = self._retired_lines(path, text)
        edited = remove_rows(text, lambda row: row.line in gone) if gone else text
        edited = add_rows(reword_rows(edited, reworded) if reworded else edited, missing)
        if missing and not reading.has_section and not read_continuity(edited).sections:
            raise OnwardError(f"{path} ends inside a code fence or a comment", "close that")
        return edited if edited != text else None

    def _retired_lines(self, path: str, text: str) -> set[int]:
        lines, seen = set(), set()
        for table in read_continuity(text).tables:
            for row in table.rows:
                if is_ours(self.project, self.state, row):
                    if row.handoff in seen or row.handoff not in self.state.notes:
                        lines.add(row.line)
                    seen.add(row.handoff)
                elif row.id in self.closed:
                    lines.add(row.line)
                    self.removed.append(_whole_row(table, row, path))
        return lines


def _reworded(reading: ParsedDocument, state: State) -> dict[str, Note]:
    """The notes that have been edited, or corrected by hand, since their rows were written."""
    return {
        key: note
        for key, wording in reading.wordings
        if (note := state.notes.get(key)) and wording != wording_of(cell_text(note.summary))
    }


def _closed_notes(project: Project, handoff: Handoff | None) -> list[Note]:
    """The notes that a handoff closed with no note to follow them."""
    if not handoff or handoff.summary:
        return []
    closed = read_files(
        project, [name_of(key) for key in handoff.closes if kind_of(key) == "handoff"]
    ).handoffs
    return [note for one in closed for note in fold([one]).notes.values()]


def _add_checkpoint(
    project: Project,
    state: State,
    readings: dict[str, ParsedDocument],
    handoff: Handoff | None,
    statuses: Sequence[Status],
    closed: Sequence[Note],
    own_documents: bool,
) -> None:
    path = history_write.history_path(project, readings)
    reading = readings.get(path)
    is_behind = not reading or (path == HISTORY_VIEW and reading.last_entry != state.latest)
    if not (handoff or closed or is_behind) or not (own_documents or path == HISTORY_VIEW):
        return
    entries = [history_write.archive(state.latest, state.time, closed)] if closed else []
    if state.latest:
        entries.append(history_write.checkpoint(state, handoff, statuses))
    readings[path] = history_write.append_entries(project, path, reading, entries, state.latest)
