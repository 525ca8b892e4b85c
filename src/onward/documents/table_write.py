"""Adding and removing rows. Every byte outside the rows stays as it was."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence

from onward.documents import line_scanner
from onward.documents.table_read import (
    ADDED,
    AGENT,
    COLUMNS,
    SUMMARY,
    TIME,
    TITLE,
    Continuity,
    Table,
    TableRow,
    read_continuity,
    signature,
)
from onward.model.state import Note
from onward.model.text import clip, one_line
from onward.model.wording import author

HINT = "<!-- Key context to restore on next session -->"
HEADER = ("| Timestamp | Agent | Summary |", "|-----------|-------|---------|")
EMPTY_SECTION = (f"## {TITLE}", HINT, *HEADER)
_ROW_BYTES = 8000  # the handoff has the rest


def add_rows(text: str, notes: Sequence[Note]) -> str:
    """Give each note a row, oldest first, in the last table. A missing table or section is added."""
    if not notes:
        return text
    continuity = read_continuity(text)
    if continuity.tables:
        return _add_to_table(text, continuity.tables[-1], notes)
    standard = Table(columns=COLUMNS, roles={TIME: 0, AGENT: 1, SUMMARY: 2}, rows=[])
    rows = [_row_line(standard, note) for note in notes]
    if not continuity.sections:
        return append(text, [*EMPTY_SECTION, *rows])
    place = _top_of_last_section(continuity)
    gap = [""] if place < len(continuity.outline.lines) else []
    return splice(text, before={place: [ADDED, *HEADER, *rows, *gap]})


def reword_rows(text: str, notes: Mapping[str, Note]) -> str:
    """Write the rows of these notes afresh, each in its place. A row that somebody edited stays."""
    instead = {
        row.line: [_row_line(table, notes[row.handoff])]
        for table in read_continuity(text).tables
        for row in table.rows
        if row.handoff in notes and not row.edited
    }
    return splice(text, instead=instead)


def cell_text(text: str) -> str:
    """A text as a row's cell holds it."""
    return line_scanner.inline(clip(one_line(text), _ROW_BYTES)).replace("|", "\\|")


def remove_rows(text: str, is_gone: Callable[[TableRow], bool]) -> str:
    """Remove these rows, and with its last row a table that `add_rows` added."""
    continuity = read_continuity(text)
    kinds = continuity.outline.kinds
    removed: list[int] = []
    for table in continuity.tables:
        gone = [row.line for row in table.rows if is_gone(row)]
        if table.added and gone and len(gone) == len(table.rows):
            first, *_, last = gone = table.lines()
            gone += [first - 1, *([last + 1] if kinds[last + 1 : last + 2] == [line_scanner.BLANK] else [])]
        removed += gone
    return splice(text, instead=dict.fromkeys(removed, ())) if removed else text


def append(text: str, lines: Sequence[str]) -> str:
    """Add lines at the end, after a blank one."""
    existing = line_scanner.split_lines(text.removeprefix(line_scanner.BOM))
    gap = [""] if existing and existing[-1].strip() else []
    return splice(text, before={len(existing): [*gap, *lines]})


def splice(
    text: str,
    *,
    before: Mapping[int, Sequence[str]] | None = None,
    instead: Mapping[int, Sequence[str]] | None = None,
) -> str:
    """Insert and replace lines by number. A byte-order mark, line ends and a missing last one all stay."""
    body = text.removeprefix(line_scanner.BOM)
    lines = line_scanner.split_lines(body)
    newline = line_end(body)
    is_unended = bool(lines) and not body.endswith(("\n", "\r"))
    if is_unended:
        lines[-1] += newline
    parts = []
    for number, line in enumerate([*lines, ""]):
        parts += [new + newline for new in (before or {}).get(number, ())]
        parts += [new + newline for new in instead[number]] if instead and number in instead else [line]
    result = "".join(parts)
    if is_unended:
        result = result[: -2 if result.endswith("\r\n") else -1]
    return text[: len(text) - len(body)] + result


def line_end(text: str) -> str:
    """How the text's first line ends."""
    first, found, _ = text.partition("\n")
    return "\n" if "\r" not in first else "\r\n" if found else "\r"


def table_line(cells: Sequence[str]) -> str:
    """Cells that are already escaped, as a line of a table."""
    return f"| {' | '.join(cells)} |"


def _add_to_table(text: str, table: Table, notes: Sequence[Note]) -> str:
    rows = [_row_line(table, note) for note in notes]
    theirs = [row.time for row in table.rows if row.time is not None and not row.handoff]
    header_end = max(table.header or 0, table.separator or 0)
    if header_end and theirs and theirs[0] > theirs[-1]:
        return splice(text, before={header_end + 1: rows[::-1]})
    return splice(text, before={table.lines()[-1] + 1: rows})


def _top_of_last_section(continuity: Continuity) -> int:
    lines, section = continuity.outline.lines, continuity.sections[-1]
    place = section.heading.line + (1 if lines[section.heading.line].lstrip().startswith("#") else 2)
    hints = [number for number in range(place, min(place + 2, section.end)) if lines[number].strip() == HINT]
    return hints[0] + 1 if hints and not "".join(lines[place : hints[0]]).strip() else place


def _row_line(table: Table, note: Note) -> str:
    values = {TIME: note.timestamp or "", AGENT: author(note) or "-", SUMMARY: note.summary}
    cells = [""] * len(table.columns)
    for role, column in table.roles.items():
        cells[column] = cell_text(values[role])
    cells[table.roles[SUMMARY]] += signature(note.id, cells)
    return table_line(cells)
