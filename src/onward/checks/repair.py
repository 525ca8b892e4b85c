"""The changes that `check --fix` makes to documents. None drops text: a conflict keeps both sides."""

import os
import time
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby, pairwise

from onward.documents import history_write, line_scanner
from onward.documents.cache import current_readings
from onward.documents.catalog import HISTORY, ROOT_HISTORY, TABLE
from onward.documents.headers import repair_headers
from onward.documents.history_read import entry_starts, own_entries
from onward.documents.history_write import append_entries, history_path
from onward.documents.read import is_ours, read_document
from onward.documents.table_read import ADDED, read_continuity, split_cells
from onward.documents.table_write import remove_rows, splice
from onward.documents.update import write_document
from onward.model.errors import OnwardError
from onward.model.ids import handoff_id
from onward.model.record import Record
from onward.model.state import Note, State
from onward.project.config import load_config
from onward.project.root import Project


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
    entries = [history_write.archive(key, now, notes)]
    if state.latest:
        entries.append(history_write.checkpoint(state, None, ()))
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


class _Conflict(Record):
    lines: range
    ours: range
    theirs: range


class _Entry(Record):
    text: str
    lines: Sequence[str]
    handoff: str


def resolve_rows(text: str) -> str:
    """Resolve each conflict that holds nothing but a continuity table's lines."""
    continuity = read_continuity(text)
    lines = [line.rstrip("\r\n") for line in continuity.outline.lines]
    in_tables = {line for table in continuity.tables for line in table.lines()}
    rows = {row.line for row in continuity.rows}
    doomed: set[int] = set()
    for conflict in _conflicts(continuity.outline):
        both = [*conflict.ours, *conflict.theirs]
        ours = {_content(lines[line]) for line in conflict.ours}
        added = [line for line in conflict.theirs if _content(lines[line]) not in ours]
        header_lines = [line for line in both if line not in rows and lines[line].strip() not in ("", ADDED)]
        if in_tables.issuperset(header_lines) and in_tables.intersection(both):
            has_added_rows = rows.intersection(added)
            kept = [line for line in conflict.ours if lines[line].strip() or not has_added_rows]
            ending = [line for line in conflict.theirs[-1:] if has_added_rows and not lines[line].strip()]
            doomed.update(set(conflict.lines) - {*kept, *added, *ending})
    return splice(text, instead=dict.fromkeys(doomed, ()))


def resolve_entries(text: str) -> str:
    """Resolve a history's conflicts. An entry that the two sides word differently is kept twice.

    Git matches up the lines that two new entries share, so each side is put together whole first.
    """
    outline = line_scanner.outline(text)
    conflicts = list(_conflicts(outline))
    if not conflicts or len(conflicts) != len(outline.conflicts()):
        return text
    ours = _history_entries(_side(outline, conflicts, [conflict.ours for conflict in conflicts]))
    theirs = _history_entries(_side(outline, conflicts, [conflict.theirs for conflict in conflicts]))
    lines: list[str] = []
    for is_own, run in groupby(_union(ours, theirs), key=lambda entry: bool(entry.handoff)):
        for entry in sorted(run, key=lambda entry: entry.handoff[:16]) if is_own else run:
            lines += [*([""] if lines and lines[-1].strip() else []), *entry.lines]
    while lines and not lines[-1].strip():
        lines.pop()
    return splice(text, before={0: lines}, instead=dict.fromkeys(range(len(outline.lines)), ()))


def _conflicts(outline: line_scanner.Outline) -> Iterator[_Conflict]:
    at: dict[str, int] = {}
    for number, kind in enumerate(outline.kinds):
        sign = line_scanner.marker(outline.lines[number]) if kind == line_scanner.CONFLICT else ""
        if sign == line_scanner.OURS:
            at = {}
        if sign:
            at.setdefault(sign, number)
        if sign == line_scanner.THEIRS and line_scanner.OURS in at and line_scanner.DIVIDER in at:
            start, divider = at[line_scanner.OURS], at[line_scanner.DIVIDER]
            ours = range(start + 1, min(at.get(line_scanner.BASE, divider), divider))
            yield _Conflict(lines=range(start, number + 1), ours=ours, theirs=range(divider + 1, number))
        if sign == line_scanner.THEIRS:
            at = {}


def _content(line: str) -> tuple[str, ...]:
    return tuple(cell.strip() for cell in split_cells(line))


def _side(outline: line_scanner.Outline, conflicts: Sequence[_Conflict], sides: Sequence[range]) -> str:
    dropped = {line for conflict in conflicts for line in conflict.lines}.difference(*sides)
    return "".join(line for number, line in enumerate(outline.lines) if number not in dropped)


def _history_entries(text: str) -> list[_Entry]:
    outline = line_scanner.outline(text)
    own = {entry.start: entry for entry in own_entries(outline.lines)}
    starts = {0, *entry_starts(outline), *own, *(entry.end for entry in own.values()), len(outline.lines)}
    entries = []
    for start, end in pairwise(sorted(starts)):
        lines = [line.rstrip("\r\n") for line in outline.lines[start:end]]
        if content := "\n".join(lines).strip():
            entries.append(
                _Entry(text=content, lines=lines, handoff=own[start].handoff if start in own else "")
            )
    return entries


def _union(ours: Sequence[_Entry], theirs: Sequence[_Entry]) -> Iterator[_Entry]:
    """Our entries, with each of only theirs just before the shared one that follows it on their side."""
    unmatched = Counter(entry.text for entry in ours)
    before: dict[str, list[_Entry]] = {}
    waiting: list[_Entry] = []
    for entry in theirs:
        if unmatched[entry.text]:
            unmatched[entry.text] -= 1
            before.setdefault(entry.text, []).extend(waiting)
            waiting = []
        else:
            waiting.append(entry)
    for entry in ours:
        yield from before.pop(entry.text, ())
        yield entry
    yield from waiting
