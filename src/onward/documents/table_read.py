"""Reading the Session Continuity section: its tables' rows, and the prose around them."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from onward.documents import line_scanner
from onward.documents.written_times import read_timestamp
from onward.model.ids import digest, named_id
from onward.model.record import Record

TITLE = "Session Continuity"
COLUMNS = ("Timestamp", "Agent", "Summary")
ADDED = "<!-- onward added this table, and takes it away with its last row -->"
TIME, AGENT, SUMMARY = "time", "agent", "summary"

# Where a header has two names for one role, the earlier here wins.
_NAMES = {
    TIME: ("timestamp", "date"),
    AGENT: ("agent", "user"),
    SUMMARY: ("summary", "action"),
}
_SIGNATURE = r" ?<!-- onward (\d{8}T\d{6}Z-\w{1,32}) (\w{4}) -->"


class TableRow(Record):
    """One parsed row."""

    line: int
    cells: Sequence[str]  # as written, one for each column
    timestamp: str | None
    time: float | None
    agent: str | None
    summary: str
    handoff: str = ""  # if onward wrote it
    edited: bool = False  # by hand, since onward wrote it

    @property
    def id(self) -> str:
        """The id that the row has as someone else's note."""
        return named_id("n", f"{self.timestamp}|{self.agent}|{self.summary}")


class Table(Record):
    """A continuity table, however far it has drifted."""

    columns: Sequence[str]
    roles: dict[str, int]  # which column has each role
    rows: list[TableRow]
    header: int | None = None
    separator: int | None = None
    added: bool = False

    def lines(self) -> list[int]:
        """The lines that it takes up, in order."""
        header_lines = [line for line in (self.header, self.separator) if line is not None]
        return sorted([*header_lines, *(row.line for row in self.rows)])


class ContinuitySection(Record):
    """Everything under one Session Continuity heading."""

    heading: line_scanner.Heading
    end: int
    tables: Sequence[Table]


class Continuity(Record):
    """A document, read for its Session Continuity sections."""

    outline: line_scanner.Outline
    sections: Sequence[ContinuitySection]

    @property
    def tables(self) -> list[Table]:
        return [table for section in self.sections for table in section.tables]

    @property
    def rows(self) -> list[TableRow]:
        return [row for table in self.tables for row in table.rows]


def read_continuity(text: str) -> Continuity:
    """Find every Session Continuity section and its rows, in file order."""
    outline = line_scanner.outline(text)
    sections = [
        ContinuitySection(heading=heading, end=end, tables=_TableReader(outline).read(heading.line + 1, end))
        for heading, end in _spans(outline)
    ]
    return Continuity(outline=outline, sections=sections)


def prose_lines(continuity: Continuity, section: ContinuitySection) -> list[int]:
    """The lines of a section that are neither its tables' nor a subheading with nothing under it."""
    kinds = continuity.outline.kinds
    taken = {line for table in section.tables for line in table.lines()}
    lines = [
        line
        for line in range(section.heading.line + 1, section.end)
        if kinds[line] in (line_scanner.TEXT, line_scanner.HEADING) and line not in taken
    ]
    following = [*(kinds[line] for line in lines[1:]), line_scanner.HEADING]
    return [
        line for line, kind in zip(lines, following, strict=False) if line_scanner.TEXT in (kinds[line], kind)
    ]


def signature(handoff: str, cells: Sequence[str]) -> str:
    """The comment that marks a row as onward's in any clone, and shows whether it was edited since."""
    return f" <!-- onward {handoff} {_checksum(cells)} -->"


def wording_of(summary: str) -> str:
    """A digest of a summary that ignores formatting, to tell whether a row still matches its note."""
    return digest(_bare(summary).encode())[:8]


def unsigned(cell: str) -> str:
    """A cell without onward's comment."""
    return re.sub(_SIGNATURE, "", cell).strip() if "<!-- onward" in cell else cell


def split_cells(line: str) -> list[str]:
    """A table line's cells, untrimmed and still escaped."""
    cells = re.split(r"(?<!\\)\|", line.strip())
    return cells[not cells[0] : len(cells) - (not cells[-1])]


def is_separator(line: str) -> bool:
    """Whether this is a table's `|---|` line."""
    return "|" in line and "-" in line and not line.strip().strip("|-: \t")


def _checksum(cells: Sequence[str]) -> str:
    return digest(_bare("".join(cells)).encode())[:4]


def _bare(text: str) -> str:
    """A text without what a markdown formatter changes."""
    return "".join(text.split()).translate(dict.fromkeys(map(ord, "*_\\")))


def _spans(outline: line_scanner.Outline) -> Iterator[tuple[line_scanner.Heading, int]]:
    current = None
    for heading in outline.headings:
        if current and heading.level <= current.level:
            yield current, heading.line
            current = None
        if not current and re.match(r"(?i)[\W\d_]{0,12}session\s+continuity", heading.title):
            current = heading
    if current:
        yield current, len(outline.lines)


def _roles(cells: Sequence[str]) -> dict[str, int]:
    names = [cell.partition("(")[0].strip().strip("*_`").lower() for cell in cells]
    return {
        role: names.index(name) for role, known in _NAMES.items() for name in reversed(known) if name in names
    }


def _is_dated(cells: Sequence[str], column: int) -> bool:
    cell = cells[column].strip().lstrip("*_`[~") if column < len(cells) else ""
    return cell[:4].isdigit() and read_timestamp(cell)[0] is not None


class _TableReader:
    """Reads one section. Blank lines, comments and conflict markers do not end a table."""

    def __init__(self, outline: line_scanner.Outline) -> None:
        self.outline = outline
        self.tables: list[Table] = []
        self.current: Table | None = None
        self.in_other_table = False
        self.after_gap = False

    def read(self, start: int, end: int) -> list[Table]:
        for number in range(start, end):
            kind, line = self.outline.kinds[number], self.outline.lines[number]
            if kind == line_scanner.TEXT and "|" in line:
                self._take(number, line)
                self.after_gap = False
            elif kind == line_scanner.BLANK:
                self.after_gap = True
                if self.current and self.current.added:  # what follows was there before it
                    self.current = None
            elif kind not in (line_scanner.HIDDEN, line_scanner.CONFLICT):
                self.current, self.in_other_table = None, False
        return self.tables

    def _take(self, number: int, line: str) -> None:
        cells, table = split_cells(line), self.current
        if is_separator(line):
            if table and table.separator is None:
                table.separator = number
        elif {TIME, SUMMARY} <= (roles := _roles(cells)).keys():
            self._begin(number, cells, roles)
        elif table and _is_dated(cells, table.roles[TIME]):
            table.rows.append(_row(table, number, cells))
        elif TIME in roles or any(map(is_separator, self.outline.lines[number + 1 : number + 2])):
            self.current, self.in_other_table = None, True
        elif table and self._belongs(table, line, cells):
            table.rows.append(_row(table, number, cells))
        elif not self.in_other_table and len(cells) >= 3 and line[0] == "|" and _is_dated(cells, 0):
            self._begin_headless(number)
        else:
            self.current = None

    def _belongs(self, table: Table, line: str, cells: Sequence[str]) -> bool:
        fits = len(cells) == len(table.columns)
        is_piped = line.lstrip().startswith("|")
        return (is_piped and fits) if self.after_gap else (is_piped or fits)

    def _begin(self, number: int, cells: Sequence[str], roles: dict[str, int]) -> None:
        table = Table(columns=[cell.strip() for cell in cells], roles=roles, rows=[], header=number)
        table.added = self.outline.lines[number - 1].strip() == ADDED
        if self.current and self.current.header is None:
            self._open(table, [row.line for row in self.tables.pop().rows])
        else:
            self._open(table, self._strays(number, len(cells)))

    def _begin_headless(self, number: int) -> None:
        table = Table(columns=COLUMNS, roles=_roles(COLUMNS), rows=[])
        self._open(table, [*self._strays(number, len(COLUMNS)), number])

    def _open(self, table: Table, rows: Sequence[int]) -> None:
        table.rows = [_row(table, line, split_cells(self.outline.lines[line])) for line in rows]
        self.current, self.in_other_table = table, False
        self.tables.append(table)

    def _strays(self, number: int, width: int) -> range:
        """The undated rows just above this line, which nothing showed to be rows until now."""
        first = number
        while not self.current and not self.in_other_table and self._is_row(first - 1, width):
            first -= 1
        return range(max(first, self.tables[-1].lines()[-1] + 1 if self.tables else 0), number)

    def _is_row(self, number: int, width: int) -> bool:
        line = self.outline.lines[number]
        is_piped = (
            self.outline.kinds[number] == line_scanner.TEXT and line[0] == "|" and not is_separator(line)
        )
        return is_piped and len(split_cells(line)) >= min(width, len(COLUMNS))


def _row(table: Table, number: int, written: Sequence[str]) -> TableRow:
    width, roles = len(table.columns), table.roles
    if roles[SUMMARY] == width - 1:
        written = [*written[: width - 1], "|".join(written[width - 1 :])]
    cells = [*(cell.strip() for cell in written), *[""] * (width - len(written))]
    plain = [unsigned(cell) for cell in cells]
    timestamp, time = read_timestamp(plain[roles[TIME]])
    agent = plain[roles[AGENT]].replace("\\|", "|") if AGENT in roles else ""
    row = TableRow(
        line=number,
        cells=cells,
        timestamp=timestamp,
        time=time,
        agent=agent if agent.strip("-–—") else None,
        summary=plain[roles[SUMMARY]].replace("\\|", "|"),
    )
    if plain != cells and (signed := re.search(_SIGNATURE, "|".join(cells))):
        row.handoff, row.edited = signed[1], signed[2] != _checksum(plain)
    return row
