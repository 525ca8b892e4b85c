"""The changes that `check --fix` makes to documents. None of them drops text."""

import os
import time
from collections.abc import Iterator, Mapping, Sequence

from onward.core import checkpoint
from onward.core.conflicts import resolve_entries, resolve_rows
from onward.core.errors import OnwardError
from onward.core.headers import repair_headers
from onward.core.ids import handoff_id
from onward.core.state import Note, State
from onward.core.table import read_continuity
from onward.core.table_edits import remove_rows
from onward.project.config import load_config
from onward.project.document_readers import is_ours, read_document
from onward.project.documents import HISTORY, ROOT_HISTORY, TABLE, current_readings
from onward.project.history_file import append_entries, history_path
from onward.project.root import Project
from onward.project.views import write_document


def repair(project: Project, state: State, documents: Mapping[str, str]) -> Iterator[str]:
    """Resolve conflicts and repair headers, saying what was done."""
    disabled = load_config(project).check_disable
    for path, kind in documents.items():
        try:
            original = text = read_document(project, path)
        except (OnwardError, OSError):
            continue  # missing, or a finding
        if "conflict-markers" not in disabled and (resolved := _resolved(project, state, text, kind)) != text:
            text = resolved
            yield f"Kept both sides of the conflict in {path}; stage it with git add."
        may_repair = kind == TABLE and "header-drift" not in disabled and not has_conflicts(text)
        if may_repair and (repaired := repair_headers(text)) != text:
            text = repaired
            yield f"Repaired the table's header in {path}."
        if text != original:
            write_document(project, path, text)


def archive_rows(project: Project, state: State, path: str, notes: Sequence[Note]) -> None:
    """Move rows straight into the history, where no handoff can close them: before `init`, for one."""
    text, row_ids = read_document(project, path), {note.id for note in notes}
    now = time.time()
    key = handoff_id(now, os.urandom(8))
    entries = [checkpoint.archive(key, now, notes)]
    if state.latest:
        entries.append(checkpoint.checkpoint(state, None, ()))
    readings = current_readings(project, state)
    history = history_path(project, readings)
    if not project.is_opted_in():
        history = load_config(project).documents_history or ROOT_HISTORY
    append_entries(project, history, readings.get(history), entries, state.latest or key)
    write_document(project, path, remove_rows(text, lambda row: row.id in row_ids))


def has_conflicts(text: str) -> bool:
    """Whether a merge left a conflict in this document."""
    return bool(read_continuity(text).outline.conflicts())


def _resolved(project: Project, state: State, text: str, kind: str) -> str:
    if kind == HISTORY:
        return resolve_entries(text)
    if kind != TABLE or (resolved := resolve_rows(text)) == text:
        return text
    return remove_rows(
        resolved,
        lambda row: (
            row.handoff not in state.notes if is_ours(project, state, row) else row.id in state.dismissed
        ),
    )
