"""How a table's header has drifted, and putting it right without losing a cell."""

import re
from collections.abc import Iterator, Sequence

from onward.documents.line_scanner import HIDDEN, TEXT, splice
from onward.documents.table import (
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
    signature,
    split_cells,
    table_line,
    unsigned,
)

# Names that hide a table from the reading rules, though they mean the standard columns.
_SYNONYMS = (
    r"(?:timestamp|date|time|when|datetime) (?:agent|user|author|who|role|by)"
    r" (?:summary|notes?|what|context|description|details|message)"
)


def drift(continuity: Continuity) -> Iterator[tuple[int, str]]:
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
