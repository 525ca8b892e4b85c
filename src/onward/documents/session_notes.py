"""A project's session notes, such as `notes/session-note-002-title.md`: reading them, and composing one."""

import os
import re
import unicodedata
from collections.abc import Sequence
from datetime import datetime

from onward.documents.line_scanner import inline
from onward.documents.written_times import read_timestamp
from onward.model.errors import OnwardError, explain
from onward.model.handoff import Handoff
from onward.model.ids import short
from onward.model.record import Record
from onward.model.state import State
from onward.model.text import count, one_line
from onward.model.wording import item_line
from onward.project.config import load_config
from onward.project.root import Project
from onward.system import files

SLUG_BYTES = 60
DRAFTED_HANDOFFS = 50
NAMED_HANDOFFS = 10
_HEAD_LENGTH = 2000
_COMPARED = 10  # of the notes with the highest numbers, since a hook cannot read them all
_NUMBERED_NAME = r"(?:^|-)session-notes?-(?:\d{4}-\d\d-\d\d|(?P<number>\d{1,9}))(?:-|\.md$)"
# The others are either history, which the body tells, or too short-lived for a note.
_STATE_KINDS = ("goal", "question", "task", "constraint", "verify")


class SessionNote(Record):
    """A narrative note, as its file stands."""

    path: str  # relative to the project
    number: int  # two branches may each have used it
    title: str
    created: float | None = None
    day: str = ""  # of that, as written
    text: str = ""
    problem: str = ""  # why it has no text


def notes_folder(project: Project) -> str:
    """Where the notes are kept."""
    return project.inside(load_config(project).documents_session_notes)


def session_note_number(name: str) -> int | None:
    """The number in `session-note-002-title.md` or `2026-03-04-session-note-057.md`.

    It is 0 for a note that has a date in that place, and None for a file that is no note.
    """
    name = re.sub("[_ ]", "-", name.lower())
    found = re.search(_NUMBERED_NAME, name)
    if not found or name.startswith(".") or not name.endswith(".md"):
        return None
    return int(found["number"] or 0)


def newest_session_note(project: Project) -> str:
    """The path of the latest session note, if there is any."""
    folder = load_config(project).documents_session_notes
    try:
        names = _note_names(os.path.join(project.root, folder))
    except OSError:
        return ""
    if not names:
        return ""
    names.sort(key=lambda name: session_note_number(name) or 0)
    paths = [os.path.join(project.root, folder, name) for name in names[-_COMPARED:]]
    return oldest_first([read_session_note(project, path) for path in paths])[-1].path


def session_notes(project: Project) -> list[SessionNote]:
    """The notes in this work tree, oldest first."""
    folder = notes_folder(project)
    notes = [read_session_note(project, os.path.join(folder, name)) for name in _note_names(folder)]
    return oldest_first(notes)


def oldest_first(notes: Sequence[SessionNote]) -> list[SessionNote]:
    """Notes by date, since each branch numbers its own. An undated one follows the number before."""
    numbered = sorted(notes, key=lambda note: note.number)
    times = {}
    latest = 0.0
    for note in numbered:
        latest = max(latest, note.created or 0)
        times[note.path] = note.created or latest
    return sorted(numbered, key=lambda note: times[note.path])


def read_session_note(project: Project, path: str) -> SessionNote:
    """The note in this file. Its name gives a title and a date where its text has none."""
    name = os.path.basename(path)
    slug = re.sub(r"(?i)^.*?session.notes?.[\d-]*|\.md$", "", name).replace("-", " ")
    note = SessionNote(
        path=project.relative(path),
        number=session_note_number(name) or 0,
        title=one_line(slug),
    )
    try:
        project.inside(os.path.dirname(path))
        # A clone could bring a link to a private file.
        if os.path.islink(path) or not os.path.isfile(path):
            raise OnwardError(f"{note.path} is not a plain file", "replace it with the note itself")
        note.text = re.sub(r"\r\n?", "\n", files.read_text(path))
    except (OnwardError, OSError) as error:
        note.problem = explain(error)
    head = note.text[:_HEAD_LENGTH]
    heading = re.search(r"(?im)^# (?:(?:session note )?\d+(?::| [-–—] ))?(.+)", head)
    if heading:
        note.title = one_line(heading[1])
    created = re.search(r"(?im)^[-*_ ]*(?:created|date)\b(.+)", head)
    written = read_timestamp(f"{created[1][:80]} {name}" if created else name)
    note.created = written.time
    note.day = (written.timestamp or "")[:10]
    return note


def file_name(number: int, title: str, suffix: str) -> str:
    """A name that every file system accepts: `session-note-002-backoff-cap.md`."""
    words = re.sub(r"[\W_]+", "-", unicodedata.normalize("NFC", title).lower()).strip("-")
    slug = words.encode()[:SLUG_BYTES].decode(errors="ignore").strip("-")
    name = f"session-note-{number:03}-{slug or 'note'}"
    return f"{name}-{suffix}.md" if suffix else f"{name}.md"


def draft_body(handoffs: Sequence[Handoff], state: State) -> str:
    """A body to start from: what these handoffs said, oldest first, and what is open."""
    lines = []
    left_out = len(handoffs) - DRAFTED_HANDOFFS
    if left_out > 0:
        lines.append(f"- Before these: {count(left_out, 'handoff')}, in `onward log`.")
    for handoff in handoffs[-DRAFTED_HANDOFFS:]:
        indent = ""
        if handoff.summary:
            lines.append(f"- {_line(handoff.summary)}")
            indent = "  "
        lines += [f"{indent}- {item_line(item, quote=_line)}" for item in handoff.items]
    if not lines:
        return ""
    return "\n".join(["## What happened", "", *lines, "", "## Current state", "", _open_work(state), ""])


def compose(number: int, title: str, body: str, *, created: datetime, covered: Sequence[Handoff]) -> str:
    """The whole note. It may be published, so all that joins the body is a date and the handoffs' ids."""
    header = f"- Created: {created.isoformat(' ', 'seconds')}\n- Covers: {_coverage(covered)}"
    return f"# Session note {number:03}: {inline(title)}\n\n{header}\n\n{body}\n"


def mention(handoff: Handoff) -> str:
    """How a note names a handoff that it covers."""
    return f"`{short(handoff.id)}`"


def _note_names(folder: str) -> list[str]:
    return sorted(name for name in files.names_in(folder) if session_note_number(name) is not None)


def _coverage(handoffs: Sequence[Handoff]) -> str:
    if not handoffs:
        return "no new handoffs"
    first, last = handoffs[0].timestamp[:10], handoffs[-1].timestamp[:10]
    days = first if first == last else f"{first} to {last}"
    names = [mention(handoff) for handoff in handoffs[-NAMED_HANDOFFS:]]
    if len(handoffs) > NAMED_HANDOFFS:
        names.insert(0, "…")
    return f"{count(len(handoffs), 'handoff')} of {days} (UTC): {', '.join(names)}"


def _open_work(state: State) -> str:
    lines = [f"- Open note: {_line(note.summary)}" for note in reversed(state.notes.values())]
    for kind in _STATE_KINDS:
        lines += [f"- {item_line(fact, quote=_line)}" for fact in state.of_kind(kind)]
    return "\n".join(lines) or "Nothing under way."


def _line(text: str) -> str:
    return inline(one_line(text))
