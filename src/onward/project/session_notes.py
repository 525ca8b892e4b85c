"""Finding and reading a project's session notes: `notes/session-note-002-title.md`."""

import os
import re

from onward.core.errors import OnwardError, explain
from onward.core.record import Record
from onward.core.text import one_line
from onward.core.written_times import read_timestamp
from onward.project import files
from onward.project.config import load_config
from onward.project.root import Project

_NAME = r"session-note-(\d{1,9})(?:-(.*))?\.md"
_HEAD_LENGTH = 2000


class SessionNote(Record):
    """A narrative note, as its file stands."""

    path: str  # relative to the project
    number: int  # two branches may each have used it
    title: str
    created: float | None = None
    text: str = ""
    problem: str = ""  # why it has no text


def notes_folder(project: Project) -> str:
    """Where the notes are kept."""
    return project.inside(load_config(project).documents_session_notes)


def session_notes(project: Project) -> list[SessionNote]:
    """The notes in this work tree, oldest first."""
    folder = notes_folder(project)
    named = filter(None, (re.fullmatch(_NAME, name) for name in files.names_in(folder)))
    notes = [_read(project, os.path.join(folder, name[0]), int(name[1]), name[2] or "") for name in named]
    return sorted(notes, key=lambda note: (note.number, note.created or 0, note.path))


def _read(project: Project, path: str, number: int, slug: str) -> SessionNote:
    note = SessionNote(path=project.relative(path), number=number, title=one_line(slug.replace("-", " ")))
    try:
        # A clone could bring a link to a private file.
        if os.path.islink(path) or not os.path.isfile(path):
            raise OnwardError(f"{note.path} is not a plain file: replace it with the note itself.")
        note.text = files.read_text(path).replace("\r\n", "\n").replace("\r", "\n")
    except (OnwardError, OSError) as error:
        note.problem = explain(error)
    head = note.text[:_HEAD_LENGTH]
    if heading := re.search(r"(?im)^# (?:(?:session note )?\d+:)?(.+)", head):
        note.title = one_line(heading[1])
    if created := re.search(r"(?im)^[-*_ ]*(?:created|date)\b(.+)", head):
        note.created = read_timestamp(created[1])[1]
    return note
