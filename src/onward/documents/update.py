"""Keeping the table and the history in step with the state.

The caller holds the lock, except for `renew_rows` and `follow_inbox`, which take it if they have work to do.
"""

import os
import time
from collections.abc import Collection, Mapping, Sequence

from onward.documents import history, sightings, table
from onward.documents.catalog import (
    HISTORY,
    HISTORY_VIEW,
    NOTES_VIEW,
    ROOT_HISTORY,
    ROOT_NOTES,
    TABLE,
    locked,
    places,
    read_document,
    writable_path,
    write_document,
)
from onward.documents.line_scanner import append
from onward.documents.parsed import ParsedDocument, keep_appended, parse_documents
from onward.documents.read import Survey, is_ours, survey
from onward.documents.table import Table, TableRow, read_continuity
from onward.model.errors import OnwardError
from onward.model.handoff import Handoff
from onward.model.ids import kind_of
from onward.model.record import replace
from onward.model.reports import Status
from onward.model.state import Note, State, applies_to, fold
from onward.project import git
from onward.project.branches import Branches
from onward.project.config import load_config
from onward.project.root import Project
from onward.project.standing import view_of
from onward.project.store import load_state
from onward.project.store.handoff_files import name_of, read_files
from onward.project.store.inbox import TAKEN_IN
from onward.redact import redact
from onward.system import files

VIEW_BYTES = 1024 * 1024  # at this size, the history in `.onward/` is set aside
_OLDER_VIEW = "TASK_HISTORY-"
_NEW_NOTES = append("", ["# Notes", "", *table.EMPTY_SECTION])


def update_views(
    project: Project,
    state: State,
    handoff: Handoff | None = None,
    *,
    statuses: Sequence[Status] = (),
    closed_rows: Sequence[Note] = (),
    own_documents: bool = True,
    refs: git.Refs | None = None,
) -> None:
    """Give each open note a row, drop retired rows, and add a checkpoint for the handoff just saved.

    Without `own_documents`, only the views in `.onward/` are touched.
    """
    found = survey(project, state)
    for sighting in found.sightings.values():  # so that `undo` can bring back a note with its row
        sighting.deleted = [key for key in sighting.deleted if key in state.notes]
    live = view_of(Branches(project, state, time.time(), refs=refs)).state
    tables = _TableEditor(project, live, found, closed_rows)
    edits = tables.edits(own_documents)
    try:
        # The history first: it keeps every cell of the rows that are about to go.
        path = history_path(project, found.documents)
        closed = [*tables.removed, *_closed_notes(project, handoff)]
        is_due = handoff or closed or _is_behind(path, found.documents.get(path), live)
        if is_due and (own_documents or path == HISTORY_VIEW):
            entries = []
            if closed:
                entries.append(history.archive(live.latest, live.time, closed))
            if live.latest:
                entries.append(history.checkpoint(live, handoff, statuses))
            append_entries(project, path, found.documents, entries)
    finally:
        for path, text in edits.items():
            write_document(project, path, text)
        seen = sightings.compare(project, live, found.sightings, parse_documents(project))
        sightings.store_sightings(project, seen)


def renew_rows(project: Project) -> list[str]:
    """Carry a correction by hand into its note's row. Returns the documents that changed."""
    if not project.is_opted_in():
        return []
    state = load_state(project).state
    follow_inbox(project)
    if not any(_reworded(document, state) for document in parse_documents(project).values()):
        return []
    changed = []
    with locked(project):
        state = load_state(project).state
        for path, document in survey(project, state).documents.items():
            notes = _reworded(document, state)
            if notes and not document.problem:
                write_document(project, path, table.reword_rows(read_document(project, path), notes))
                changed.append(path)
    return changed


def follow_inbox(project: Project) -> None:
    """Write the rows and the checkpoint that a sandboxed save could not."""
    mark = project.local(TAKEN_IN)
    if not os.path.exists(mark):
        return
    with locked(project):
        state = load_state(project).state
        files.remove(mark)
        documents = parse_documents(project)
        recorded = documents.get(history_path(project, documents))
        latest = None
        if not recorded or recorded.last_entry != state.latest:
            handoffs = read_files(project, [name_of(state.latest)]).handoffs
            latest = handoffs[0] if handoffs else None
        update_views(project, state, latest)


def create_root_documents(project: Project) -> None:
    """Create NOTES.md and TASK_HISTORY.md at the root. A NOTES.md that lacks the section gains it."""
    if os.path.exists(project.inside(ROOT_NOTES)):
        text = read_document(project, ROOT_NOTES)
        if not read_continuity(text).sections:
            write_document(project, ROOT_NOTES, append(text, table.EMPTY_SECTION))
    else:
        write_document(project, ROOT_NOTES, _NEW_NOTES)
    if not os.path.exists(project.inside(ROOT_HISTORY)):
        write_document(project, ROOT_HISTORY, append("", history.PREAMBLE))


def scrub(project: Project, handoff: Handoff, state: State, *, spare: Collection[str] = ()) -> list[str]:
    """Take a forgotten handoff's text out of all documents but `spare`. Says why any could not be read."""
    problems = []
    for path, kind in (places(project) | dict.fromkeys(older_views(project), HISTORY)).items():
        is_there = os.path.exists(os.path.join(project.root, path))
        if kind not in (TABLE, HISTORY) or path in spare or not is_there:
            continue
        try:
            text = read_document(project, path)
        except OnwardError as error:
            problems.append(str(error))
            continue
        if kind == TABLE and handoff.id not in text:
            continue
        if kind == TABLE:
            scrubbed = table.remove_rows(text, lambda row: row.handoff == handoff.id)
        else:
            scrubbed = history.without_handoff(text, handoff, state)
        if scrubbed != text:
            write_document(project, path, scrubbed)
    survey(project, state)  # the cache held those rows' text
    return problems


def whole_rows(project: Project, rows: Sequence[Note]) -> list[Note]:
    """These rows and their duplicates, read again with the text of every cell."""
    ids = {row.id for row in rows}
    whole = []
    for path in dict.fromkeys(row.document for row in rows):
        for found in read_continuity(read_document(project, path)).tables:
            whole += [_whole_row(found, row, path) for row in found.rows if row.id in ids]
    return whole


def history_path(project: Project, documents: Mapping[str, ParsedDocument]) -> str:
    """The history that gets new entries: the project's own if it has one that is in order, else the view."""
    configured = load_config(project).documents_history
    own = configured or ROOT_HISTORY
    if own not in documents:
        return configured or HISTORY_VIEW
    return HISTORY_VIEW if documents[own].problem else own


def older_views(project: Project) -> list[str]:
    """The paths of the views of the history that were set aside when they grew long."""
    return [f".onward/{name}" for name in files.names_in(project.path()) if name.startswith(_OLDER_VIEW)]


def append_entries(
    project: Project, path: str, documents: Mapping[str, ParsedDocument], entries: Sequence[Sequence[str]]
) -> None:
    """Add entries to a history without reading it, so that a save costs the same however long it is."""
    document = documents.get(path)
    if document and document.problem:
        raise OnwardError(document.problem)
    lines = []
    for entry in entries:
        lines += ["", *entry]
    if not document:
        write_document(project, path, append("", [*history.PREAMBLE, *lines]))
        return
    written = list(history.own_entries(lines))
    if not written:
        return
    last_entry = written[-1].handoff
    real = writable_path(project, path)
    if path == HISTORY_VIEW and os.path.getsize(real) > VIEW_BYTES:
        os.replace(os.path.join(project.root, path), project.path(f"{_OLDER_VIEW}{last_entry}.md"))
        write_document(project, path, append("", [*history.PREAMBLE, *lines]))
    else:
        _append_lines(real, path, lines, document.line_end)
        keep_appended(project, documents, path, last_entry)


def _append_lines(real: str, path: str, lines: Sequence[str], line_end: str) -> None:
    """Append all of the lines or, if the disk fills up, none."""
    with open(real, "a+b", buffering=0) as file:
        length = file.seek(0, os.SEEK_END)
        file.seek(max(length - 1, 0))
        if file.read(1) not in (b"", b"\n", b"\r"):
            lines = ["", *lines]
        data = "".join(line + line_end for line in lines).encode()
        if length + len(data) > files.MAX_DOCUMENT_BYTES:
            raise OnwardError(f"{path} has reached the limit of 16 MiB", "move its older entries elsewhere")
        try:
            while data:
                data = data[file.write(data) :]
        except OSError as error:
            file.truncate(length)
            raise OSError(error.errno, error.strerror, real) from None


def _is_behind(path: str, document: ParsedDocument | None, state: State) -> bool:
    """Whether a history needs an entry though nothing was saved. The project's own never does."""
    return not document or (path == HISTORY_VIEW and document.last_entry != state.latest)


class _TableEditor:
    """Works out the new text of each document that holds rows."""

    def __init__(self, project: Project, state: State, found: Survey, closed_rows: Sequence[Note]) -> None:
        self.project = project
        self.state = state
        self.found = found
        self.closed = {row.id for row in closed_rows} | state.dismissed.keys()
        self.removed: list[Note] = []  # other people's rows that the edits take out

    def edits(self, own_documents: bool) -> dict[str, str]:
        edits = {}
        for path, notes in self._wanted(own_documents).items():
            text = self._edited(path, notes)
            if text is not None:
                edits[path] = text
        return edits

    def _wanted(self, own_documents: bool) -> dict[str, list[Note]]:
        """The documents to keep in step, and the notes that should have a row in each."""
        deleted = self.found.deleted()
        notes = [note for note in self.state.notes.values() if note.id not in deleted]
        documents = self.found.documents
        own = [path for path in documents if documents[path].has_section and path != NOTES_VIEW]
        configured = load_config(self.project).documents_notes
        if configured:
            own = [configured]
        wanted: dict[str, list[Note]] = {}
        if own and own_documents:
            wanted = {path: [] for path in own}
            # Rows for other branches' notes would turn up in this branch's commits, and conflict.
            branch = git.head(self.project).branch
            wanted[own[0]] = [note for note in notes if applies_to(note, branch)]
        if not own or NOTES_VIEW in documents:
            wanted[NOTES_VIEW] = notes
        return wanted

    def _edited(self, path: str, wanted: Sequence[Note]) -> str | None:
        """The document's new text, or None if it stays as it is."""
        document = self.found.documents.get(path)
        if not document:
            return table.add_rows(_NEW_NOTES, wanted)
        seen = set(self.found.sightings[path].rows)
        missing = [note for note in wanted if note.id not in seen]
        reworded = _reworded(document, self.state)
        if document.problem or not (missing or reworded or self._has_retired_rows(document)):
            return None
        text = read_document(self.project, path)
        edited = table.add_rows(table.reword_rows(self._without_retired(path, text), reworded), missing)
        if missing and not document.has_section and not read_continuity(edited).sections:
            raise OnwardError(f"{path} ends inside a code fence or a comment", "close that")
        return None if edited == text else edited

    def _has_retired_rows(self, document: ParsedDocument) -> bool:
        handoffs = document.handoffs()
        if len(self.state.notes.keys() & handoffs) < len(handoffs):  # closed, or there twice
            return True
        return any(row.note.id in self.closed for row in document.rows)

    def _without_retired(self, path: str, text: str) -> str:
        retired = set()
        seen = set()
        for found in read_continuity(text).tables:
            for row in found.rows:
                if is_ours(self.project, self.state, row):
                    if row.handoff in seen or row.handoff not in self.state.notes:
                        retired.add(row.line)
                    seen.add(row.handoff)
                elif row.id in self.closed:
                    retired.add(row.line)
                    self.removed.append(_whole_row(found, row, path))
        if not retired:
            return text
        return table.remove_rows(text, lambda row: row.line in retired)


def _whole_row(found: Table, row: TableRow, path: str) -> Note:
    note = row.as_note(path)
    timestamp = redact(row.cells[found.roles[table.TIME]])
    return replace(note, timestamp=timestamp, summary=note.summary + redact(found.other_cells(row)))


def _reworded(document: ParsedDocument, state: State) -> dict[str, Note]:
    """The notes that have been edited, or corrected by hand, since their rows were written."""
    notes = {}
    for row in document.rows:
        note = state.notes.get(row.handoff)
        if note and not row.edited and row.wording != table.wording_of(table.cell_text(note.summary)):
            notes[note.id] = note
    return notes


def _closed_notes(project: Project, handoff: Handoff | None) -> list[Note]:
    """The notes that a handoff closed with no note to follow them."""
    if not handoff or handoff.summary:
        return []
    names = [name_of(key) for key in handoff.closes if kind_of(key) == "handoff"]
    notes: list[Note] = []
    for closed in read_files(project, names).handoffs:
        notes += fold([closed]).notes.values()
    return notes
