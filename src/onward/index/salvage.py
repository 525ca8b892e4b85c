"""Reading every row that can still be read from an index, however damaged or old it is."""

import os
import shutil
import sqlite3
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from typing import Any

from onward.index import schema

# The bytes of SQLite's header that are the same in every index, by offset. A size of 0 pages means "all".
_HEADER = {
    0: b"SQLite format 3\0",
    18: b"\1\1\0\x40\x20\x20",
    28: bytes(4),
    44: b"\0\0\0\4",
    52: b"\0\0\0\0\0\0\0\1",
}
_PAGE_SIZE = 4096
_SMALLEST_ROW = 24  # bytes
_FAULTS = (sqlite3.DatabaseError, UnicodeDecodeError, MemoryError)


@contextmanager
def opened(path: str) -> Iterator[sqlite3.Connection]:
    """A temporary copy of the file, with its header and its tables' definitions put right."""
    with tempfile.TemporaryDirectory(prefix="onward-") as folder:
        copy = shutil.copyfile(path, os.path.join(folder, "index"))
        if os.path.exists(path + "-journal"):
            shutil.copyfile(path + "-journal", copy + "-journal")
        _mend_header(copy)
        with suppress(*_FAULTS), closing(_connect(copy)) as database:
            _mend_definitions(database)
        with closing(_connect(copy)) as database:
            yield database


def rows(database: sqlite3.Connection, table: str, types: Sequence[type]) -> Iterator[list[Any]]:
    """A table's readable rows in order, as values of these types. An unreadable value is empty or 0."""
    is_keyed = "WITHOUT ROWID" in schema.definitions()[table]
    for row in _keyed_rows(database, table) if is_keyed else _numbered_rows(database, table):
        yield [_as(kind, row[at] if at < len(row) else None) for at, kind in enumerate(types)]


def _numbered_rows(database: sqlite3.Connection, table: str) -> Iterator[Sequence[object]]:
    """A scan ends at the first fault, so each row after that is asked for by its number."""
    seen = set()
    with suppress(*_FAULTS):
        for number, *row in database.execute(f"SELECT rowid, * FROM {table}"):
            seen.add(number)
            yield row
        return
    last = 0
    with suppress(*_FAULTS):
        size = os.path.getsize(database.execute("PRAGMA database_list").fetchone()[2])
        last = size // _SMALLEST_ROW
        last = min(database.execute(f"SELECT max(rowid) FROM {table}").fetchone()[0] or last, size)
    for number in range(1, last + 1):
        if number not in seen:
            with suppress(*_FAULTS):
                yield from database.execute(f"SELECT * FROM {table} WHERE rowid = ?", [number])


def _keyed_rows(database: sqlite3.Connection, table: str) -> Iterator[Sequence[object]]:
    """Rows without numbers are read from both ends, as far as the fault."""
    for order in ("", "ORDER BY 1 DESC"):
        with suppress(*_FAULTS):
            yield from database.execute(f"SELECT * FROM {table} {order}")
            return


def _as(kind: type, value: object) -> object:
    if kind is str:
        return value.decode(errors="replace") if isinstance(value, bytes) else ""
    if kind is float:
        return value if isinstance(value, int | float) and 0 < value < schema.LAST_YEAR else 0
    return value if isinstance(value, int) else 0


def _connect(path: str) -> sqlite3.Connection:
    database = sqlite3.connect(path, isolation_level=None)
    database.text_factory = bytes
    database.execute("PRAGMA writable_schema = ON")  # which also passes over a definition that is broken
    return database


def _mend_header(path: str) -> None:
    with open(path, "r+b") as file:
        header, size = file.read(32), file.seek(0, os.SEEK_END)
        stated, pages = int.from_bytes(header[16:18]), int.from_bytes(header[28:])
        page = stated if size and stated * pages == size else _PAGE_SIZE
        file.write(bytes(-size % page))
        for offset, value in {**_HEADER, 16: page.to_bytes(2)}.items():
            file.seek(offset)
            file.write(value)


def _mend_definitions(database: sqlite3.Connection) -> None:
    """A row keeps a table's name three times, so one of them is enough to tell which it defines."""
    for name, statement in schema.definitions().items():
        if statement.startswith(opening := f"CREATE TABLE {name} "):
            database.execute(
                "UPDATE sqlite_master SET type = 'table', name = ?1, tbl_name = ?1, sql = ?2"
                " WHERE name = ?1 OR instr(sql, ?3) = 1",
                [name, statement, opening],
            )
    # The others are not needed, and version 1 lacks some columns that they name.
    database.execute("DELETE FROM sqlite_master WHERE type = 'index' AND sql IS NOT NULL")
