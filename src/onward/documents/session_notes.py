"""Finding, reading and composing a project's session notes: `notes/session-note-002-title.md`."""

import os
import re
import unicodedata
from collections.abc import Sequence
from datetime import datetime

from onward.core.errors import OnwardError, explain
from onward.core.handoff import Handoff
from onward.core.ids import short
from onward.core.record import Record
from onward.core.state import State
from onward.core.text import count, one_line
from onward.core.wording import item_line
from onward.documents.catalog import session_note_number
from onward.documents.line_scanner import inline
from onward.documents.written_times import read_timestamp
from onward.project.config import load_config
from onward.project.root import Project
from onward.system import files

_HEAD_LENGTH = 2000
SLUG_BYTES = 60
DRAFTED_HANDOFFS = 50
NAMED_HANDOFFS = 10
# The others are either history, which the body tells, or too short-lived for a note.
_STATE_KINDS = ("goal", "question", "task", "constraint", "verify")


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


def file_name(number: int, title: str, suffix: str) -> str:
    """A name that every file system accepts: `session-note-002-backoff-cap.md`."""
    words = re.sub(r"[\W_]+", "-", unicodedata.normalize("NFC", title).lower()).strip("-")
    slug = words.encode()[:SLUG_BYTES].decode(errors="ignore").strip("-")
    return "-".join(filter(None, (f"session-note-{number:03}", slug or "note", suffix))) + ".md"


def draft_body(handoffs: Sequence[Handoff], state: State) -> str:
    """A body to start from: what these handoffs said, oldest first, and what is open."""
    told = handoffs[-DRAFTED_HANDOFFS:]
    untold = len(handoffs) - len(told)
    lines = [f"- Before these: {count(untold, 'handoff')}, in `onward log`."] if untold else []
    for handoff in told:
        lines += [f"- {_line(handoff.summary)}"] if handoff.summary else []
        lines += [
            f"{'  ' if handoff.summary else ''}- {item_line(item, quote=_line)}" for item in handoff.items
        ]
    return (
        "\n".join(["## What happened", "", *lines, "", "## Current state", "", _open(state), ""])
        if lines
        else ""
    )


def compose(number: int, title: str, body: str, *, created: datetime, covered: Sequence[Handoff]) -> str:
    """The whole note. It may be published, so all that joins the body is a date and the handoffs' ids."""
    header = f"- Created: {created.isoformat(' ', 'seconds')}\n- Covers: {_coverage(covered)}"
    return f"# Session note {number:03}: {inline(title)}\n\n{header}\n\n{body}\n"


def mention(handoff: Handoff) -> str:
    """How a note names a handoff that it covers."""
    return f"`{short(handoff.id)}`"


def _coverage(handoffs: Sequence[Handoff]) -> str:
    if not handoffs:
        return "no new handoffs"
    days = " to ".join(dict.fromkeys(handoff.timestamp[:10] for handoff in (handoffs[0], handoffs[-1])))
    names = ["…"] * (len(handoffs) > NAMED_HANDOFFS) + list(map(mention, handoffs[-NAMED_HANDOFFS:]))
    return f"{count(len(handoffs), 'handoff')} of {days} (UTC): {', '.join(names)}"


def _open(state: State) -> str:
    lines = [f"- Open note: {_line(note.summary)}" for note in reversed(state.notes.values())]
    lines += [f"- {item_line(fact, quote=_line)}" for kind in _STATE_KINDS for fact in state.of_kind(kind)]
    return "\n".join(lines) or "Nothing under way."


def _line(text: str) -> str:
    return inline(one_line(text))
