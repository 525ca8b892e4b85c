"""The Session Continuity section: reading its tables, and adding and removing rows."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence

from onward.documents.line_scanner import (
    BLANK,
    CONFLICT,
    HIDDEN,
    TEXT,
    Heading,
    Outline,
    append,
    inline,
    outline,
    splice,
)
from onward.documents.written_times import read_timestamp
from onward.model.ids import digest, named_id
from onward.model.record import Record
from onward.model.state import Note
from onward.model.text import clip, one_line
from onward.model.wording import author
from onward.redact import redact

COLUMNS = ("Timestamp", "Agent", "Summary")
HEADER = ("| Timestamp | Agent | Summary |", "|-----------|-------|---------|")
HINT = "<!-- Key context to restore on next session -->"
EMPTY_SECTION = ("## Session Continuity", HINT, *HEADER)
ADDED = "<!-- onward added this table, and takes it away with its last row -->"
TIME, AGENT, SUMMARY = "time", "agent", "summary"

# What a header may call each role. If it has both names, the earlier here wins.
_NAMES = {TIME: ("timestamp", "date"), AGENT: ("agent", "user"), SUMMARY: ("summary", "action")}
_TITLE = re.compile(r"(?i)[\W\d_]{0,12}session\s+continuity")
_SIGNATURE = re.compile(r" ?<!-- onward (?P<handoff>\d{8}T\d{6}Z-\w{1,32}) (?P<checksum>\w{4}) -->")
_ROW_BYTES = 8000  # the handoff has the rest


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

    def as_note(self, path: str) -> Note:
        """The row as someone else's note, fit to be shown and stored."""
        return Note(
            id=self.id,
            timestamp=self.timestamp,
            time=self.time,
            summary=redact(one_line(self.summary)),
            agent=redact(one_line(self.agent or "")),
            document=path,
        )


class Table(Record):
    """A continuity table, however far it has drifted from the standard form."""

    columns: Sequence[str]
    roles: dict[str, int]  # which column has each role
    rows: list[TableRow]
    header: int | None = None
    separator: int | None = None
    added: bool = False  # by onward, to a section that had no table

    def lines(self) -> list[int]:
        """The lines that it takes up, in order."""
        lines = [self.header, self.separator, *(row.line for row in self.rows)]
        return sorted(line for line in lines if line is not None)

    def other_cells(self, row: TableRow) -> str:
        """What a row holds outside the three standard columns, as ` (Files: a.py)`."""
        others = []
        for column, cell in enumerate(map(unsigned, row.cells)):
            if cell and column not in self.roles.values():
                name = self.columns[column] if column < len(self.columns) else ""
                others.append(f"{name}: {cell}".removeprefix(": "))
        return f" ({'; '.join(others)})" if others else ""


class ContinuitySection(Record):
    """Everything under one Session Continuity heading."""

    heading: Heading
    end: int
    tables: Sequence[Table]


class Continuity(Record):
    """A document, read for its Session Continuity sections."""

    outline: Outline
    sections: Sequence[ContinuitySection]
    tables: Sequence[Table]  # of all sections
    rows: Sequence[TableRow]  # of all tables

    def table_lines(self) -> set[int]:
        """The lines that the tables take up."""
        lines = set()
        for table in self.tables:
            lines.update(table.lines())
        return lines


def read_continuity(text: str) -> Continuity:
    """Find every Session Continuity section and its rows, in file order."""
    document = outline(text)
    sections = []
    tables = []
    rows = []
    for heading, end in _section_spans(document):
        found = _TableReader(document).read(heading.line + 1, end)
        sections.append(ContinuitySection(heading=heading, end=end, tables=found))
        tables += found
    for table in tables:
        rows += table.rows
    return Continuity(outline=document, sections=sections, tables=tables, rows=rows)


def add_rows(text: str, notes: Sequence[Note]) -> str:
    """Give each note a row, oldest first, in the last table. A missing table or section is added."""
    if not notes:
        return text
    continuity = read_continuity(text)
    if continuity.tables:
        return _add_to_table(text, continuity.tables[-1], notes)
    rows = [_row_line(_standard_table(), note) for note in notes]
    if not continuity.sections:
        return append(text, [*EMPTY_SECTION, *rows])
    place = _top_of_last_section(continuity)
    lines = [ADDED, *HEADER, *rows]
    if place < len(continuity.outline.lines):
        lines.append("")
    return splice(text, before={place: lines})


def reword_rows(text: str, notes: Mapping[str, Note]) -> str:
    """Write the rows of these notes afresh, each in its place. A row that somebody edited stays."""
    if not notes:
        return text
    instead = {}
    for table in read_continuity(text).tables:
        for row in table.rows:
            if row.handoff in notes and not row.edited:
                instead[row.line] = [_row_line(table, notes[row.handoff])]
    return splice(text, instead=instead)


def remove_rows(text: str, is_gone: Callable[[TableRow], bool]) -> str:
    """Remove these rows, and with its last row a table that `add_rows` added."""
    continuity = read_continuity(text)
    kinds = continuity.outline.kinds
    removed = []
    for table in continuity.tables:
        gone = [row.line for row in table.rows if is_gone(row)]
        removed += gone
        if table.added and gone and len(gone) == len(table.rows):
            lines = table.lines()
            comment, after = lines[0] - 1, lines[-1] + 1
            removed += [comment, *lines]
            if after < len(kinds) and kinds[after] == BLANK:
                removed.append(after)
    return splice(text, remove=removed) if removed else text


def cell_text(text: str) -> str:
    """A text as a row's cell holds it."""
    return inline(clip(one_line(text), _ROW_BYTES)).replace("|", "\\|")


def table_line(cells: Sequence[str]) -> str:
    """Cells that are already escaped, as a line of a table."""
    return f"| {' | '.join(cells)} |"


def split_cells(line: str) -> list[str]:
    """A table line's cells, untrimmed and still escaped."""
    cells = re.split(r"(?<!\\)\|", line.strip())
    if not cells[0]:
        del cells[0]
    if cells and not cells[-1]:
        del cells[-1]
    return cells


def is_separator(line: str) -> bool:
    """Whether this is a table's `|---|` line."""
    return "|" in line and "-" in line and not line.strip().strip("|-: \t")


def signature(handoff: str, cells: Sequence[str]) -> str:
    """The comment that marks a row as onward's in any clone, and shows whether it was edited since."""
    return f" <!-- onward {handoff} {_checksum(cells)} -->"


def unsigned(cell: str) -> str:
    """A cell without onward's comment."""
    return _SIGNATURE.sub("", cell).strip()


def wording_of(text: str) -> str:
    """A digest of a text that ignores what a markdown formatter changes."""
    return digest(re.sub(r"[\s*_\\]+", "", text).encode())


def _checksum(cells: Sequence[str]) -> str:
    return wording_of("".join(cells))[:4]


def _section_spans(document: Outline) -> Iterator[tuple[Heading, int]]:
    """Each section's heading, and the line before which it ends."""
    current = None
    for heading in document.headings:
        if current and heading.level <= current.level:
            yield current, heading.line
            current = None
        if not current and _TITLE.match(heading.title):
            current = heading
    if current:
        yield current, len(document.lines)


def _standard_table() -> Table:
    return Table(columns=COLUMNS, roles=_roles(COLUMNS), rows=[])


def _roles(cells: Sequence[str]) -> dict[str, int]:
    """The column of each role that these cells would name, as a header."""
    names = [cell.partition("(")[0].strip().strip("*_`").lower() for cell in cells]
    roles: dict[str, int] = {}
    for role, known in _NAMES.items():
        for name in known:
            if name in names:
                roles.setdefault(role, names.index(name))
    return roles


def _is_dated(cells: Sequence[str], column: int) -> bool:
    if column >= len(cells):
        return False
    cell = cells[column].strip().lstrip("*_`[~")
    return cell[:4].isdigit() and read_timestamp(cell).time is not None


class _TableReader:
    """Reads one section. Blank lines, comments and conflict markers do not end a table."""

    def __init__(self, document: Outline) -> None:
        self.lines = document.lines
        self.kinds = document.kinds
        self.tables: list[Table] = []
        self.current: Table | None = None
        self.in_other_table = False
        self.after_gap = False

    def read(self, start: int, end: int) -> list[Table]:
        for number in range(start, end):
            kind = self.kinds[number]
            if kind == TEXT and "|" in self.lines[number]:
                self._take(number)
                self.after_gap = False
            elif kind == BLANK:
                self.after_gap = True
                if self.current and self.current.added:  # what follows was there before it
                    self.current = None
            elif kind not in (HIDDEN, CONFLICT):
                self.current = None
                self.in_other_table = False
        return self.tables

    def _take(self, number: int) -> None:
        line, table = self.lines[number], self.current
        cells = split_cells(line)
        roles = _roles(cells)
        is_over_separator = number + 1 < len(self.lines) and is_separator(self.lines[number + 1])
        if is_separator(line):
            if table and table.separator is None:
                table.separator = number
        elif TIME in roles and SUMMARY in roles:
            self._begin(number, cells, roles)
        elif table and _is_dated(cells, table.roles[TIME]):
            table.rows.append(_read_row(table, number, cells))
        elif TIME in roles or is_over_separator:
            self.current = None
            self.in_other_table = True
        elif table and self._belongs(table, line, cells):
            table.rows.append(_read_row(table, number, cells))
        elif not self.in_other_table and len(cells) >= 3 and line[0] == "|" and _is_dated(cells, 0):
            self._open(_standard_table(), [*self._rows_above(number, len(COLUMNS)), number])
        else:
            self.current = None

    def _belongs(self, table: Table, line: str, cells: Sequence[str]) -> bool:
        """Whether an undated line is a row of this table."""
        fits = len(cells) == len(table.columns)
        is_piped = line.lstrip().startswith("|")
        if self.after_gap:
            return is_piped and fits
        return is_piped or fits

    def _begin(self, header: int, cells: Sequence[str], roles: dict[str, int]) -> None:
        table = Table(columns=[cell.strip() for cell in cells], roles=roles, rows=[], header=header)
        table.added = self.lines[header - 1].strip() == ADDED
        if self.current and self.current.header is None:  # its rows stand above this header
            self._open(table, [row.line for row in self.tables.pop().rows])
        else:
            self._open(table, self._rows_above(header, len(cells)))

    def _open(self, table: Table, rows: Sequence[int]) -> None:
        table.rows = [_read_row(table, line, split_cells(self.lines[line])) for line in rows]
        self.current = table
        self.in_other_table = False
        self.tables.append(table)

    def _rows_above(self, number: int, width: int) -> Sequence[int]:
        """The undated rows just above this line, which nothing showed to be rows until now."""
        if self.current or self.in_other_table:
            return ()
        earliest = self.tables[-1].lines()[-1] + 1 if self.tables else 0
        first = number
        while first > earliest and self._is_row(first - 1, width):
            first -= 1
        return range(first, number)

    def _is_row(self, number: int, width: int) -> bool:
        line = self.lines[number]
        if self.kinds[number] != TEXT or line[0] != "|" or is_separator(line):
            return False
        return len(split_cells(line)) >= min(width, len(COLUMNS))


def _read_row(table: Table, number: int, written: Sequence[str]) -> TableRow:
    width, roles = len(table.columns), table.roles
    if roles[SUMMARY] == width - 1:  # cells beyond the last are a summary with bare pipes in it
        written = [*written[: width - 1], "|".join(written[width - 1 :])]
    cells = [cell.strip() for cell in written]
    cells += [""] * (width - len(cells))
    plain = [unsigned(cell) for cell in cells]
    dated = read_timestamp(plain[roles[TIME]])
    row = TableRow(
        line=number,
        cells=cells,
        timestamp=dated.timestamp,
        time=dated.time,
        agent=None,
        summary=plain[roles[SUMMARY]].replace("\\|", "|"),
    )
    if AGENT in roles and plain[roles[AGENT]].strip("-–—"):
        row.agent = plain[roles[AGENT]].replace("\\|", "|")
    signed = _SIGNATURE.search("|".join(cells))
    if signed:
        row.handoff = signed["handoff"]
        row.edited = signed["checksum"] != _checksum(plain)
    return row


def _add_to_table(text: str, table: Table, notes: Sequence[Note]) -> str:
    rows = [_row_line(table, note) for note in notes]
    their_times = [row.time for row in table.rows if row.time is not None and not row.handoff]
    is_newest_first = their_times and their_times[0] > their_times[-1]
    header_end = max(table.header or 0, table.separator or 0)
    if header_end and is_newest_first:
        return splice(text, before={header_end + 1: rows[::-1]})
    return splice(text, before={table.lines()[-1] + 1: rows})


def _top_of_last_section(continuity: Continuity) -> int:
    """The line after the last section's heading, or after the hint that follows it."""
    lines, section = continuity.outline.lines, continuity.sections[-1]
    top = section.heading.line + 1
    if not lines[section.heading.line].lstrip().startswith("#"):
        top += 1  # its underline
    for number in range(top, min(top + 2, section.end)):
        if lines[number].strip() == HINT:
            return number + 1
        if lines[number].strip():
            break
    return top


def _row_line(table: Table, note: Note) -> str:
    values = {TIME: note.timestamp or "", AGENT: author(note) or "-", SUMMARY: note.summary}
    cells = [""] * len(table.columns)
    for role, column in table.roles.items():
        cells[column] = cell_text(values[role])
    cells[table.roles[SUMMARY]] += signature(note.id, cells)
    return table_line(cells)
