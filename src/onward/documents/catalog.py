"""Where a project's documents may be, and what is kept of each once it has been parsed."""

from __future__ import annotations

import os
from collections.abc import Sequence

from onward.model.record import Record
from onward.model.reports import Quote
from onward.model.state import Note
from onward.project.config import load_config
from onward.project.root import Project
from onward.system import files

# All of a LETTER is meant for the next session. Of PROSE, only parts with known headings are quoted.
TABLE, HISTORY, PROSE, LETTER, SESSION_NOTE = "table", "history", "prose", "letter", "session note"
READING_RULES = 2  # raised when the same text would be read differently
NOTES_VIEW, HISTORY_VIEW = ".onward/NOTES.md", ".onward/TASK_HISTORY.md"
ROOT_NOTES, ROOT_HISTORY = "NOTES.md", "TASK_HISTORY.md"
CONTINUITY = "CONTINUITY.md"  # a letter, unless it lists a dive's steps
_LETTERS = (
    CONTINUITY,
    "HANDOFF.md",
    "HANDOVER.md",
    "SESSION_HANDOFF.md",
    "SESSION-HANDOFF.md",
    "docs/CONTINUITY.md",
    "docs/handoff.md",
    "docs/HANDOFF.md",
    ".claude/handoff.md",
    ".claude/HANDOFF.md",
)
_PROSE = (
    ".planning/STATE.md",
    "STATE.md",
    "STATUS.md",
    "PROGRESS.md",
    "NEXT_STEPS.md",
    "memory-bank/activeContext.md",
)
_USUAL_NOTES = (ROOT_NOTES, "grimoires/loa/NOTES.md", "loa-grimoire/NOTES.md")


class ParsedDocument(Record):
    """One document, as it was when it had this stamp."""

    stamp: str
    kind: str
    rules: int = 0
    problem: str = ""  # a document with a problem is never written to
    quote: Quote | None = None
    quote_since: float = 0  # when the quoted text last changed
    has_section: bool = False
    rows: Sequence[Note] = ()  # written by others, or by onward for a handoff that this clone lacks
    unknown: Sequence[str] = ()  # for each of those rows, that handoff's id or nothing
    ours: Sequence[str] = ()  # ids of the handoffs that have a row
    wordings: Sequence[Sequence[str]] = ()  # for each of those that is unedited: its id, and `wording_of` it
    deleted: Sequence[str] = ()  # ids of open notes whose rows were deleted by hand
    modified: int = 0  # nanoseconds
    last_entry: str = ""  # the id in the last history entry of ours
    is_quote_last: bool = False  # the quoted entry comes after that one
    quote_until: float = 0  # the latest time that the quoted entry's date can mean


def places(project: Project) -> dict[str, str]:
    """Where documents may be, and the kind of each. The project's own come before onward's views."""
    config = load_config(project)
    return {
        **dict.fromkeys(_LETTERS, LETTER),
        **dict.fromkeys(_PROSE, PROSE),
        **dict.fromkeys([config.documents_notes] if config.documents_notes else _USUAL_NOTES, TABLE),
        NOTES_VIEW: TABLE,
        config.documents_history or ROOT_HISTORY: HISTORY,
        HISTORY_VIEW: HISTORY,
    }


def present(project: Project) -> dict[str, str]:
    """The documents that exist. A file that has two of the names, by a link or by its case, counts once."""
    found: dict[str, str] = {}
    stamps = set()
    for path, kind in reversed(_places_in_any_case(project).items()):
        stamp = files.stamp(os.path.join(project.root, path))
        if stamp and (kind in (TABLE, HISTORY) or stamp not in stamps):
            found[path] = kind
            stamps.add(stamp)
    return dict(reversed(found.items()))


def _places_in_any_case(project: Project) -> dict[str, str]:
    """The places, with `Handoff.md` or `notes.md` among them. Those are only ever read."""
    usual = places(project)
    kinds = {path.lower(): kind for path, kind in usual.items() if kind != HISTORY}
    try:
        names = [name for name in files.names_in(project.root) if name.lower() in kinds and name not in usual]
    except OSError:
        return usual
    return {**{name: LETTER if kinds[name.lower()] == LETTER else PROSE for name in sorted(names)}, **usual}


def session_note_number(name: str) -> int | None:
    """The number in `session-note-002-title.md` or `2026-03-04-session-note-057.md`."""
    words = name.lower().removesuffix(".md").replace("_", "-").replace(" ", "-")
    _, _, after = f"-{words}".replace("-session-notes-", "-session-note-").partition("-session-note-")
    number, *rest = after.split("-")
    is_date = len(number) == 4 and [len(word) for word in rest[:2] if word.isdecimal()] == [2, 2]
    if not (name.lower().endswith(".md") and number.isdecimal() and len(number) < 10) or name[0] == ".":
        return None
    return 0 if is_date else int(number)


def newest_session_note(project: Project) -> str:
    """The path of the session note with the highest number, if there is any."""
    folder = load_config(project).documents_session_notes
    try:
        names = files.names_in(os.path.join(project.root, folder))
    except OSError:
        return ""
    numbered = [(number, name) for name in names if (number := session_note_number(name)) is not None]
    return f"{folder.rstrip('/')}/{max(numbered)[1]}" if numbered else ""
