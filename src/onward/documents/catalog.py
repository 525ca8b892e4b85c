"""Where a project's documents may be, and what is kept of each once it has been parsed."""

from __future__ import annotations

from collections.abc import Sequence

from onward.core.briefing.inputs import Quote
from onward.core.record import Record
from onward.core.state import Note
from onward.project.config import load_config
from onward.project.root import Project

TABLE, HISTORY, PROSE, LETTER = "table", "history", "prose", "letter"
NOTES_VIEW, HISTORY_VIEW = ".onward/NOTES.md", ".onward/TASK_HISTORY.md"
ROOT_NOTES, ROOT_HISTORY = "NOTES.md", "TASK_HISTORY.md"
_USUAL_NOTES = (ROOT_NOTES, "grimoires/loa/NOTES.md", "loa-grimoire/NOTES.md")


class ParsedDocument(Record):
    """One document, as it was when it had this stamp."""

    stamp: str
    kind: str
    problem: str = ""  # a document with a problem is never written to
    quote: Quote | None = None
    has_section: bool = False
    rows: Sequence[Note] = ()  # that others wrote, or that we wrote for a handoff which is not here
    unknown: Sequence[str] = ()  # for each of those rows, that handoff's id or nothing
    ours: Sequence[str] = ()  # ids of the handoffs that have a row
    deleted: Sequence[str] = ()
    modified: int = 0  # nanoseconds
    last_entry: str = ""  # the id in the last history entry of ours
    is_quote_last: bool = False  # the quoted entry comes after that one
    quote_until: float = 0  # the latest time that the quoted entry's date can mean


def places(project: Project) -> dict[str, str]:
    """Where documents may be, and the kind of each. The project's own come before onward's views."""
    config = load_config(project)
    return {
        ".planning/STATE.md": PROSE,
        "HANDOFF.md": LETTER,
        **dict.fromkeys([config.documents_notes] if config.documents_notes else _USUAL_NOTES, TABLE),
        NOTES_VIEW: TABLE,
        config.documents_history or ROOT_HISTORY: HISTORY,
        HISTORY_VIEW: HISTORY,
    }
