"""Finding and reading a project's session notes: `notes/session-note-002-title.md`."""

import os
import re

from onward.documents.catalog import session_note_number
from onward.documents.written_times import read_timestamp
from onward.model.errors import OnwardError, explain
from onward.model.record import Record
from onward.model.text import one_line
from onward.project.config import load_config
from onward.project.root import Project
from onward.system import files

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
    names = [name for name in files.names_in(folder) if session_note_number(name) is not None]
    notes = [read_session_note(project, os.path.join(folder, name)) for name in names]
    return sorted(notes, key=lambda note: (note.number, note.created or 0, note.path))


def read_session_note(project: Project, path: str) -> SessionNote:
    """The note in this file. Its name gives a title and a date where its text has none."""
    name = os.path.basename(path)
    slug = re.sub(r"(?i)^.*?session.notes?.[\d-]*|\.md$", "", name).replace("-", " ")
    note = SessionNote(
        path=project.relative(path),
        number=session_note_number(name) or 0,
        title=one_line(slug),
        created=read_timestamp(name)[1],
    )
    try:
        project.inside(os.path.dirname(path))
        # A clone could bring a link to a private file.
        if os.path.islink(path) or not os.path.isfile(path):
            raise OnwardError(f"{note.path} is not a plain file", "replace it with the note itself")
        note.text = files.read_text(path).replace("\r\n", "\n").replace("\r", "\n")
    except (OnwardError, OSError) as error:
        note.problem = explain(error)
    head = note.text[:_HEAD_LENGTH]
    if heading := re.search(r"(?im)^# (?:(?:session note )?\d+(?::| [-–—] ))?(.+)", head):
        note.title = one_line(heading[1])
    if created := re.search(r"(?im)^[-*_ ]*(?:created|date)\b(.+)", head):
        note.created = read_timestamp(created[1])[1] or note.created
    return note
