"""How a table's header has drifted, and putting it right without losing a cell."""

import re
from collections.abc import Iterator, Sequence

from onward.documents import line_scanner
from onward.documents.table_read import (
    AGENT,
    COLUMNS,
    SUMMARY,
    TIME,
    Continuity,
    Table,
    TableRow,
    is_separator,
    read_continuity,
    signature,
    split_cells,
    unsigned,
)
from onward.documents.table_write import HEADER, splice, table_line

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
        if faults := _faults(table):
            yield table.header or table.lines()[0], f"The table has {' and '.join(faults)}."


def repair_headers(text: str) -> str:
    """Put every table in the standard form. The cells of other columns join the summary."""
    text = splice(text, instead=dict.fromkeys(_misnamed(read_continuity(text)), HEADER[:1]))
    continuity = read_continuity(text)
    lines, kinds = continuity.outline.lines, continuity.outline.kinds
    instead: dict[int, Sequence[str]] = {}
    for table in filter(_faults, continuity.tables):
        first, last = table.lines()[0], table.lines()[-1]
        is_standard = tuple(table.columns) == COLUMNS
        rows = [
            lines[row.line].rstrip("\r\n") if is_standard else _standard(table, row) for row in table.rows
        ]
        instead.update((line, ()) for line in range(first, last + 1) if kinds[line] != line_scanner.HIDDEN)
        instead[first] = [*HEADER, *rows]
    return splice(text, instead=instead)


def other_cells(table: Table, row: TableRow) -> str:
    """What a row holds outside the three standard columns, as ` (Files: a.py)`."""
    names = [*table.columns, *[""] * len(row.cells)]
    cells = [
        f"{names[column]}: {cell}".removeprefix(": ")
        for column, cell in enumerate(map(unsigned, row.cells))
        if cell and column not in table.roles.values()
    ]
    return f" ({'; '.join(cells)})" if cells else ""


def _faults(table: Table) -> list[str]:
    if table.header is None:
        return ["no header"]
    lines = table.lines()
    faults = {
        f"other columns than {' | '.join(COLUMNS)}": tuple(table.columns) != COLUMNS,
        "no |---| line under its header": table.separator != table.header + 1,
        "a row above its header": lines[0] < table.header,
        "a gap between its lines": lines[-1] - lines[0] >= len(lines),
    }
    return [fault for fault, is_present in faults.items() if is_present]


def _misnamed(continuity: Continuity) -> Iterator[int]:
    lines, kinds = continuity.outline.lines, continuity.outline.kinds
    for section in continuity.sections:
        for line in range(section.heading.line + 1, section.end - 1) if not section.tables else ():
            if kinds[line] == line_scanner.TEXT and is_separator(lines[line + 1]):
                names = " ".join(cell.strip(" *").lower() for cell in split_cells(lines[line]))
                if re.fullmatch(_SYNONYMS, names):
                    yield line


def _standard(table: Table, row: TableRow) -> str:
    cells = [
        unsigned(row.cells[table.roles[role]]) if role in table.roles else "-"
        for role in (TIME, AGENT, SUMMARY)
    ]
    cells[2] = (re.sub(r"(?<!\\)\|", r"\\|", cells[2]) + other_cells(table, row)).strip()
    if row.handoff:
        cells[2] += signature(row.handoff, () if row.edited else cells)
    return table_line(cells)
