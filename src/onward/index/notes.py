"""Keeping a project's handoffs and session notes in the index. Their files are the truth."""

import json
import os
import sqlite3

from onward.documents.session_notes import SessionNote, session_notes
from onward.index.erasing import erase
from onward.index.places import add_place, threads_of
from onward.index.threads import add_turns, open_thread, remove_threads, set_branch
from onward.index.turns import Turn, cleaned, handoff_text
from onward.model.errors import OnwardError
from onward.model.ids import digest, named_id, short
from onward.model.record import Record
from onward.model.text import printable
from onward.model.times import from_iso
from onward.project.identity import identity
from onward.project.root import OPT_IN, Project
from onward.project.store.handoff_files import TOMBSTONE_SUFFIX, handoff_folders, read_files, stored_names
from onward.sessions.forgotten import HANDOFF, is_forgotten, mark_forgotten
from onward.sessions.privacy import is_excluded
from onward.system import files


class Document(Record):
    """A handoff or a session note, as its file stands."""

    key: str
    name: str
    path: str
    stamp: str
    note: SessionNote | None = None


class Changes(Record):
    """How a project's files differ from the index."""

    changed: list[Document]
    gone: list[int]  # threads
    forgotten: list[str]  # ids of handoffs that are indexed, and have a tombstone now


def find_changes(database: sqlite3.Connection, project: Project) -> Changes:
    """Compare the project's handoffs and session notes with the index."""
    if not project.is_opted_in() or is_excluded(project.root):
        return Changes(changed=[], gone=[], forgotten=[])
    # Handoffs belong to a clone, and notes to one of its work trees. A project that was wiped or cloned
    # again opts in anew, so what it had before is not taken for deleted: the index has the last copy.
    opt_in = f"{identity(project)} {files.stamp(project.private(OPT_IN))}"
    tree = os.path.basename(project.git_dir) if project.git_dir != project.common_dir else ""
    prefixes = [f"handoff\t{opt_in}\t", printable(f"note\t{opt_in}\t{tree}\t")]
    query = "SELECT key, thread, stamp FROM sources WHERE key > ?1 AND key < ?1 || x'ff'"
    known = {row["key"]: row for prefix in prefixes for row in database.execute(query, [prefix])}
    handoffs, tombstones = _handoffs(project, prefixes[0])
    documents = {document.key: document for document in (*handoffs, *_notes(project, prefixes[1]))}
    indexed = "SELECT name FROM threads WHERE kind = 'handoff' AND name IN (SELECT value FROM json_each(?))"
    return Changes(
        changed=[
            document
            for key, document in documents.items()
            if (key not in known or known[key]["stamp"] != document.stamp)
            and not is_forgotten(HANDOFF, document.name)
        ],
        gone=[row["thread"] for key, row in known.items() if key not in documents],
        forgotten=[name for (name,) in database.execute(indexed, [json.dumps(list(tombstones))])],
    )


def apply_changes(database: sqlite3.Connection, project: Project, changes: Changes) -> None:
    """Make the index agree with the files."""
    erase_handoffs(database, changes.forgotten)
    remove_threads(database, changes.gone)
    remove_threads(database, _outdated(database, project, changes.changed) if changes.changed else [])
    for document in changes.changed:
        thread = (
            _add_note(database, project, document, document.note)
            if document.note
            else _add_handoff(database, project, document)
        )
        add_place(database, thread, project.root, owner=identity(project))
        database.execute(
            "INSERT INTO sources (key, thread, stamp) VALUES (?, ?, ?)",
            [document.key, thread, document.stamp],
        )


def erase_handoffs(database: sqlite3.Connection, names: list[str]) -> None:
    """Remove handoffs for good, whichever clones they were read from."""
    threads = set()
    for name in names:
        mark_forgotten(HANDOFF, name)
        rows = database.execute("SELECT id FROM threads WHERE kind = 'handoff' AND name = ?", [name])
        threads |= {row[0] for row in rows}
    if threads:
        erase(database, threads)


def _outdated(database: sqlite3.Connection, project: Project, changed: list[Document]) -> list[int]:
    """The project's earlier copies of these documents. Another work tree's note is no copy."""
    ours = set(threads_of(database, project))
    keys, names = {each.key for each in changed}, {each.name for each in changed}
    others = set(project.work_trees()[1:])
    query = "SELECT id, key, kind, name, folder FROM threads WHERE kind != 'session'"
    return [
        thread
        for thread, key, kind, name, folder in database.execute(query)
        if key in keys or (thread in ours and name in names and (kind == "handoff" or folder not in others))
    ]


def _handoffs(project: Project, prefix: str) -> tuple[list[Document], set[str]]:
    documents: dict[str, Document] = {}
    tombstones = set()
    for folder in handoff_folders(project):
        for path in stored_names(folder):
            name = printable(path.rpartition("/")[2].partition(".")[0])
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
    return [
        Document(
            key=prefix + printable(note.path),
            name=printable(note.path),
            path=note.path,
            stamp=digest(f"{note.title}{note.created}{note.text}".encode(errors="replace")),
            note=note,
        )
        for note in notes
    ]


def _add_handoff(database: sqlite3.Connection, project: Project, document: Document) -> int:
    read = read_files(project, [document.path]).handoffs  # none if it is damaged, which `check` reports
    host, handle = read[0].host if read else "", short(document.name)
    thread = open_thread(database, document.key, kind="handoff", host=host, name=document.name, handle=handle)
    for handoff in read:
        turn = Turn(role="note", time=from_iso(handoff.timestamp), text=cleaned(handoff_text(handoff)))
        add_turns(database, thread, [turn])
        set_branch(database, thread, handoff.branch)
    return thread


def _add_note(database: sqlite3.Connection, project: Project, document: Document, note: SessionNote) -> int:
    handle = short(named_id("s", printable(f"note\t{project.root}\t{note.path}")))
    thread = open_thread(database, document.key, kind="note", host="", name=document.name, handle=handle)
    moment = note.created or 0
    paragraphs = cleaned(note.text, files.MAX_DOCUMENT_BYTES).split("\n\n")
    turns = [
        Turn(role="note", time=moment, text=text.strip(), key=str(at)) for at, text in enumerate(paragraphs)
    ]
    add_turns(database, thread, [Turn(role="title", time=moment, text=cleaned(note.title)), *turns])
    return thread
