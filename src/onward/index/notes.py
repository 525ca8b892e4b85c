"""Keeping a project's handoffs, session notes and hosts' memory in the index. Their files are the truth."""

import os
import sqlite3
import time
from collections.abc import Iterator

from onward.documents.session_notes import SessionNote, session_notes
from onward.index import conversations
from onward.index.catalog import Catalog
from onward.index.turns import Turn, cleaned
from onward.model.errors import OnwardError
from onward.model.handoff import Handoff, Item, item_id
from onward.model.ids import digest, named_id, short
from onward.model.record import Record
from onward.model.state import State
from onward.model.text import one_line, printable
from onward.model.times import from_iso
from onward.project.identity import identity
from onward.project.root import OPT_IN, Project, find_project
from onward.project.store import load_state
from onward.project.store.handoff_files import (
    TOMBSTONE_SUFFIX,
    handoff_folders,
    name_of,
    read_files,
    stored_names,
)
from onward.sessions.exclusions import is_excluded
from onward.sessions.host_memory import Memory, memories
from onward.sessions.privacy import HANDOFF, Marks, mark_forgotten
from onward.system import files


class Document(Record):
    """A handoff, a session note or a file of a host's memory, as its file stands."""

    key: str
    name: str
    path: str
    stamp: str
    note: SessionNote | None = None
    memory: Memory | None = None  # indexed as a note that has a host


class Changes(Record):
    """How a project's files differ from the index."""

    changed: list[Document]
    gone: list[int]  # conversations
    forgotten: list[str]  # ids of handoffs that are indexed, and have a tombstone now


def find_changes(database: sqlite3.Connection, project: Project) -> Changes:
    """Compare the project's handoffs and session notes with the index."""
    changes = Changes(changed=[], gone=[], forgotten=[])
    if not project.is_opted_in() or is_excluded(project.root):
        return changes
    # Handoffs belong to a clone, and notes to one of its work trees. A project that was wiped or cloned
    # again opts in anew, so what it had before is not taken for deleted: the index has the last copy.
    opt_in = f"{identity(project)} {files.stamp(project.private(OPT_IN))}"
    tree = os.path.basename(project.git_dir) if project.git_dir != project.common_dir else ""
    handoff_prefix = f"handoff\t{opt_in}\t"
    note_prefix = printable(f"note\t{opt_in}\t{tree}\t")
    memory_prefix = f"note\t{identity(project)} memory\t"  # no copy outlasts the host's own

    query = """
        SELECT key, id, stamp FROM conversations LEFT JOIN sources USING (key)
        WHERE key > :prefix AND key < :prefix || x'ff'
    """
    indexed = {}
    for prefix in (handoff_prefix, note_prefix, memory_prefix):
        for row in database.execute(query, {"prefix": prefix}):
            indexed[row["key"]] = row

    marks = Marks()
    handoffs, tombstones = _handoffs(project, handoff_prefix)
    for document in (*handoffs, *_notes(project, note_prefix), *_memories(project, memory_prefix)):
        row = indexed.pop(document.key, None)
        is_current = row and row["stamp"] == document.stamp
        if not is_current and not marks.has(HANDOFF, document.name):
            changes.changed.append(document)
    changes.gone = [row["id"] for row in indexed.values()]
    if tombstones:
        changes.forgotten = sorted(tombstones.intersection(indexed_handoffs(database)))
    return changes


def apply_changes(database: sqlite3.Connection, project: Project, changes: Changes) -> None:
    """Make the index agree with the files."""
    erase_handoffs(database, changes.forgotten)
    conversations.remove(database, [each for each in changes.gone if conversations.load(database, each)])
    if changes.changed:
        conversations.remove(database, _earlier_copies(database, project, changes.changed))
    if any(not (document.note or document.memory) for document in changes.changed):
        load_state(project)  # which gives a handoff that was corrected by hand its safe copy
    owner = identity(project)
    for document in changes.changed:
        if document.note:
            conversation = _add_note(database, project, document, document.note)
        elif document.memory:
            conversation = _add_memory(database, document, document.memory)
        else:
            conversation = _add_handoff(database, project, document)
        conversations.set_start(database, conversation, printable(project.root), owner)
        insert = "INSERT INTO sources (key, conversation, stamp) VALUES (?, ?, ?)"
        database.execute(insert, [document.key, conversation, document.stamp])


def indexed_handoffs(database: sqlite3.Connection) -> list[str]:
    """The ids of all the handoffs in the index, of any project."""
    rows = database.execute("SELECT DISTINCT name FROM conversations WHERE kind = 'handoff'")
    return [row["name"] for row in rows]


def erase_handoffs(database: sqlite3.Connection, names: list[str]) -> None:
    """Remove handoffs for good, whichever clones they were read from."""
    copies: list[sqlite3.Row] = []
    for name in names:
        mark_forgotten(HANDOFF, name)
        copies += database.execute("SELECT id FROM conversations WHERE kind = 'handoff' AND name = ?", [name])
    conversations.erase(database, [row["id"] for row in copies])


class ClosedLines:
    """Tells which lines of handoffs no longer hold. It loads each project's state once."""

    def __init__(self, here: Project, state: State | None = None) -> None:
        self._here = here
        self._states = {here.root: state} if state else {}  # by root

    def of(self, handoff_id: str, folder: str) -> set[str]:
        """A handoff's indexed lines whose items were closed, reworded or restated differently since.

        The project's state decides, so none is closed if the index has the last copy.
        """
        for project in self._projects(folder):
            try:
                read = read_files(project, [name_of(handoff_id)]).handoffs if project.is_opted_in() else []
                if read:
                    handoff, state = read[0], self._state_of(project)
                    ended = [item for item in handoff.items if _has_ended(item, handoff.branch, state)]
                    return {cleaned(_item_text(item)) for item in ended}
            except (OnwardError, OSError):
                continue
        return set()

    def _projects(self, folder: str) -> Iterator[Project]:
        yield self._here
        if os.path.isdir(folder):
            yield find_project(folder)

    def _state_of(self, project: Project) -> State:
        if project.root not in self._states:
            self._states[project.root] = load_state(project).state
        return self._states[project.root]


def _has_ended(item: Item, branch: str, state: State) -> bool:
    key = item_id(item, branch)
    if item.status == "done" or f"{key} " in state.trimmed:
        return False
    now = state.facts.get(key)
    if not now or (now.has_expired(time.time()) and now.kind != "task"):
        return True
    if item.kind == "task":
        return False
    return now.status != item.status or now.detail not in ("", item.detail)


def _earlier_copies(database: sqlite3.Connection, project: Project, changed: list[Document]) -> list[int]:
    """The project's earlier copies of these documents. Another work tree's note is no copy."""
    catalog = Catalog(database, is_whole=False)
    ours = catalog.roots_of(project)
    keys = {document.key for document in changed}
    names = {document.name for document in changed}
    other_trees = set(project.work_trees()[1:])
    copies = []
    for row in database.execute("SELECT * FROM conversations WHERE kind != 'session'"):
        if row["key"] in keys:
            copies.append(row["id"])
        elif row["id"] in ours and row["name"] in names:
            is_another_trees_note = row["kind"] == "note" and catalog.folder_of(row) in other_trees
            if not is_another_trees_note:
                copies.append(row["id"])
    return copies


def _handoffs(project: Project, prefix: str) -> tuple[list[Document], set[str]]:
    """The project's handoffs, and the ids of those that were forgotten."""
    documents: dict[str, Document] = {}
    tombstones = set()
    for folder in handoff_folders(project):
        for path in stored_names(folder):
            name = printable(os.path.basename(path).partition(".")[0])
            if path.endswith(TOMBSTONE_SUFFIX):
                tombstones.add(name)
            elif name not in documents:
                stamp = files.stamp(f"{folder}/{path}")
                documents[name] = Document(key=prefix + name, name=name, path=path, stamp=stamp)
    return [document for name, document in documents.items() if name not in tombstones], tombstones


def _notes(project: Project, prefix: str) -> list[Document]:
    try:
        notes = session_notes(project)
    except (OnwardError, OSError):  # a faulty config, which the briefing reports, must not stop a search
        return []
    documents = []
    for note in notes:
        name = printable(note.path)
        stamp = digest(f"{note.title}{note.created}{note.text}".encode(errors="replace"))
        documents.append(Document(key=prefix + name, name=name, path=note.path, stamp=stamp, note=note))
    return documents


def _memories(project: Project, prefix: str) -> list[Document]:
    documents = []
    for memory in memories(project):
        name, stamp = printable(memory.path), memory.stamp()
        documents.append(Document(key=prefix + name, name=name, path=memory.path, stamp=stamp, memory=memory))
    return documents


def _add_handoff(database: sqlite3.Connection, project: Project, document: Document) -> int:
    read = read_files(project, [document.path]).handoffs  # none if it is damaged, which `check` reports
    host = read[0].host if read else ""
    conversation = conversations.add(
        database, document.key, kind="handoff", host=host, name=document.name, handle=short(document.name)
    )
    for handoff in read:
        turn = Turn(role="note", time=from_iso(handoff.timestamp), text=cleaned(_handoff_text(handoff)))
        conversations.add_turns(database, conversation, [turn])
        conversations.set_branch(database, conversation, handoff.branch)
    return conversation


def _add_note(database: sqlite3.Connection, project: Project, document: Document, note: SessionNote) -> int:
    handle = short(named_id("s", printable(f"note\t{project.root}\t{note.path}")))
    conversation = conversations.add(
        database, document.key, kind="note", host="", name=document.name, handle=handle
    )
    conversations.add_turns(database, conversation, _paragraphs(note.title, note.text, note.created or 0))
    return conversation


def _add_memory(database: sqlite3.Connection, document: Document, memory: Memory) -> int:
    handle = short(named_id("s", document.name))
    conversation = conversations.add(
        database, document.key, kind="note", host=memory.host, name=document.name, handle=handle
    )
    turns = _paragraphs(memory.name, memory.read(), files.modified(memory.path))
    conversations.add_turns(database, conversation, turns)
    return conversation


def _paragraphs(title: str, text: str, moment: float) -> list[Turn]:
    turns = [Turn(role="title", time=moment, text=cleaned(title))]
    for number, paragraph in enumerate(cleaned(text, files.MAX_DOCUMENT_BYTES).split("\n\n")):
        turns.append(Turn(role="note", time=moment, text=paragraph.strip(), key=str(number)))
    return turns


def _handoff_text(handoff: Handoff) -> str:
    """A handoff's words, one statement to a line."""
    lines = [handoff.summary]
    lines += [_item_text(item) for item in handoff.items]
    lines += [f"Reworded: {edit.text}" for edit in handoff.edits]
    lines += [row.summary for row in handoff.rows]
    return "\n".join([*lines, handoff.because])


def _item_text(item: Item) -> str:
    """An item's line in the index. It names the kind, so that "decision" finds decisions."""
    parts = [(item.status or item.kind).capitalize(), item.name, item.detail]
    return one_line(": ".join(part for part in parts if part))
