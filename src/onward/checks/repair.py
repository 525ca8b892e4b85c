"""What `check --fix` mends in documents: merge conflicts, and tables' headers. It never drops text."""

import os
import re
import time
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby, pairwise

from onward.documents import history
from onward.documents.catalog import HISTORY, ROOT_HISTORY, TABLE, read_document, write_document
from onward.documents.line_scanner import (
    BASE,
    CONFLICT,
    DIVIDER,
    HIDDEN,
    OURS,
    TEXT,
    THEIRS,
    Outline,
    conflicts_in,
    marker,
    outline,
    splice,
)
from onward.documents.parsed import parse_documents
from onward.documents.read import is_ours
from onward.documents.table import (
    ADDED,
    AGENT,
    COLUMNS,
    HEADER,
    SUMMARY,
    TIME,
    Continuity,
    Table,
    TableRow,
    is_separator,
    read_continuity,
    remove_rows,
    signature,
    split_cells,
    table_line,
    unsigned,
)
from onward.documents.update import append_entries, history_path
from onward.model.errors import OnwardError
from onward.model.ids import handoff_id
from onward.model.record import Record
from onward.model.state import Note, State
from onward.project.config import load_config
from onward.project.root import Project

# Names that hide a table from the reading rules, though they mean the standard columns.
_SYNONYMS = (
    r"(?:timestamp|date|time|when|datetime) (?:agent|user|author|who|role|by)"
    r" (?:summary|notes?|what|context|description|details|message)"
)


class _Conflict(Record):
    """The lines of a merge conflict, markers included, and those of each side."""

    lines: range
    ours: range
    theirs: range


class _Entry(Record):
    """An entry of a history, or whatever stands between two."""

    text: str
    lines: Sequence[str]
    handoff: str  # if onward wrote it


def repair(project: Project, state: State, documents: Mapping[str, str]) -> Iterator[str]:
    """Resolve conflicts and repair headers, saying what was done."""
    disabled = load_config(project).check_disable
    for path, kind in documents.items():
        try:
            original = read_document(project, path)
        except (OnwardError, OSError):
            continue  # missing, or a finding
        resolved = original
        if "conflict-markers" not in disabled:
            resolved = _resolved(project, state, original, kind)
        repaired = resolved
        if kind == TABLE and "header-drift" not in disabled and not conflicts_in(resolved):
            repaired = repair_headers(resolved)
        if repaired != original:
            write_document(project, path, repaired)
        if resolved != original:
            yield f"Kept both sides of the conflict in {path}; stage it with git add."
        if repaired != resolved:
            yield f"Repaired the table's header in {path}."


def archive_rows(project: Project, state: State, path: str, notes: Sequence[Note]) -> None:
    """Move rows straight into the history, where no handoff can close them: before `init`, for one."""
    text = read_document(project, path)
    now = time.time()
    entries = [history.archive(handoff_id(now, os.urandom(8)), now, notes)]
    if state.latest:
        entries.append(history.checkpoint(state, None, ()))
    documents = parse_documents(project)
    if project.is_opted_in():
        target = history_path(project, documents)
    else:
        target = load_config(project).documents_history or ROOT_HISTORY
    append_entries(project, target, documents, entries)
    row_ids = {note.id for note in notes}
    write_document(project, path, remove_rows(text, lambda row: row.id in row_ids))


def resolve_rows(text: str) -> str:
    """Resolve each conflict that holds nothing but a continuity table's lines."""
    continuity = read_continuity(text)
    lines = [line.rstrip("\r\n") for line in continuity.outline.lines]
    in_tables = continuity.table_lines()
    rows = {row.line for row in continuity.rows}
    removed: set[int] = set()
    for conflict in _conflicts(continuity.outline):
        both = [*conflict.ours, *conflict.theirs]
        content = {line for line in both if lines[line].strip() not in ("", ADDED)}
        if not content or not content <= in_tables:
            continue
        our_cells = {_cells(lines[line]) for line in conflict.ours}
        added = {line for line in conflict.theirs if _cells(lines[line]) not in our_cells}
        kept = added.union(conflict.ours)
        if added & rows:  # a blank line belongs after their rows, not between ours and theirs
            kept -= {line for line in conflict.ours if not lines[line].strip()}
            if not lines[conflict.theirs[-1]].strip():
                kept.add(conflict.theirs[-1])
        removed.update(set(conflict.lines) - kept)
    return splice(text, remove=removed)


def resolve_entries(text: str) -> str:
    """Resolve a history's conflicts. An entry that the two sides word differently is kept twice.

    Git matches up the lines that two new entries share, so each side is put together whole first.
    """
    document = outline(text)
    conflicts = list(_conflicts(document))
    if not conflicts or len(conflicts) != len(conflicts_in(text)):
        return text
    not_ours: set[int] = set()
    not_theirs: set[int] = set()
    for conflict in conflicts:
        not_ours.update(set(conflict.lines) - set(conflict.ours))
        not_theirs.update(set(conflict.lines) - set(conflict.theirs))
    ours = _history_entries(splice(text, remove=not_ours))
    theirs = _history_entries(splice(text, remove=not_theirs))
    lines: list[str] = []
    for _, run in groupby(_union(ours, theirs), key=lambda entry: bool(entry.handoff)):
        # Onward's own entries are put in order of time. Other people's have no id, and stay as they are.
        for entry in sorted(run, key=lambda entry: history.time_in_id(entry.handoff)):
            if lines and lines[-1].strip():
                lines.append("")
            lines += entry.lines
    while lines and not lines[-1].strip():
        lines.pop()
    return splice(text, before={0: lines}, remove=range(len(document.lines)))


def _resolved(project: Project, state: State, text: str, kind: str) -> str:
    def is_closed(row: TableRow) -> bool:
        if is_ours(project, state, row):
            return row.handoff not in state.notes
        return row.id in state.dismissed

    if kind == HISTORY:
        return resolve_entries(text)
    if kind == TABLE:
        resolved = resolve_rows(text)
        if resolved != text:
            return remove_rows(resolved, is_closed)
    return text


def _conflicts(document: Outline) -> Iterator[_Conflict]:
    """The conflicts that have all their markers."""
    line_of: dict[str, int] = {}
    for number, line in enumerate(document.lines):
        sign = marker(line)
        if not sign or document.kinds[number] != CONFLICT:
            continue
        if sign == OURS:
            line_of = {}
        line_of.setdefault(sign, number)
        if sign == THEIRS:
            if OURS in line_of and DIVIDER in line_of:
                start, divider = line_of[OURS], line_of[DIVIDER]
                ours = range(start + 1, min(line_of.get(BASE, divider), divider))
                yield _Conflict(lines=range(start, number + 1), ours=ours, theirs=range(divider + 1, number))
            line_of = {}


def _cells(line: str) -> tuple[str, ...]:
    return tuple(cell.strip() for cell in split_cells(line))


def _history_entries(text: str) -> list[_Entry]:
    document = outline(text)
    starts = {0, *history.entry_starts(document), len(document.lines)}
    handoffs = {}
    for own in history.own_entries(document.lines):
        starts.update((own.start, own.end))
        handoffs[own.start] = own.handoff
    entries = []
    for start, end in pairwise(sorted(starts)):
        lines = [line.rstrip("\r\n") for line in document.lines[start:end]]
        content = "\n".join(lines).strip()
        if content:
            entries.append(_Entry(text=content, lines=lines, handoff=handoffs.get(start, "")))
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


def header_drift(continuity: Continuity) -> Iterator[tuple[int, str]]:
    """The line of each table that is not in the standard form, and what is wrong with it."""
    for line in _misnamed(continuity):
        yield line, f"The columns are not {' | '.join(COLUMNS)}, so this table's rows are not read."
    for table in continuity.tables:
        faults = _faults(table)
        if faults:
            yield table.header or table.lines()[0], f"The table has {' and '.join(faults)}."


def repair_headers(text: str) -> str:
    """Put every table in the standard form. The cells of other columns join the summary."""
    text = splice(text, instead=dict.fromkeys(_misnamed(read_continuity(text)), HEADER[:1]))
    continuity = read_continuity(text)
    instead: dict[int, Sequence[str]] = {}
    removed = []
    for table in filter(_faults, continuity.tables):
        if tuple(table.columns) == COLUMNS:
            rows = [continuity.outline.lines[row.line].rstrip("\r\n") for row in table.rows]
        else:
            rows = [_standard_row(table, row) for row in table.rows]
        first, last = table.lines()[0], table.lines()[-1]
        instead[first] = [*HEADER, *rows]
        removed += [line for line in range(first + 1, last + 1) if continuity.outline.kinds[line] != HIDDEN]
    return splice(text, instead=instead, remove=removed)


def _faults(table: Table) -> list[str]:
    if table.header is None:
        return ["no header"]
    lines = table.lines()
    faults = []
    if tuple(table.columns) != COLUMNS:
        faults.append(f"other columns than {' | '.join(COLUMNS)}")
    if table.separator != table.header + 1:
        faults.append("no |---| line under its header")
    if lines[0] < table.header:
        faults.append("a row above its header")
    if lines[-1] - lines[0] >= len(lines):
        faults.append("a gap between its lines")
    return faults


def _misnamed(continuity: Continuity) -> Iterator[int]:
    """The headers that use other words for the standard columns, in sections that have no table."""
    lines, kinds = continuity.outline.lines, continuity.outline.kinds
    for section in continuity.sections:
        if section.tables:
            continue
        for line in range(section.heading.line + 1, section.end - 1):
            if kinds[line] == TEXT and is_separator(lines[line + 1]):
                names = " ".join(cell.strip(" *").lower() for cell in split_cells(lines[line]))
                if re.fullmatch(_SYNONYMS, names):
                    yield line


def _standard_row(table: Table, row: TableRow) -> str:
    cells = {role: unsigned(row.cells[column]) for role, column in table.roles.items()}
    summary = re.sub(r"(?<!\\)\|", r"\\|", cells[SUMMARY]) + table.other_cells(row)
    standard = [cells[TIME], cells.get(AGENT, "-"), summary.strip()]
    if row.handoff:
        signed = [] if row.edited else standard  # an edited row must go on failing its checksum
        standard[-1] += signature(row.handoff, signed)
    return table_line(standard)
