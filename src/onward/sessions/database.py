"""A small SQLite file that hooks share. It has a rollback journal, since Codex's sandbox cannot open WAL."""

import os
import sqlite3
import time
from collections.abc import Iterable, Sequence
from contextlib import closing, suppress
from typing import Any

from onward.model.errors import OnwardError
from onward.system import files
from onward.system.locks import Lock

Row = dict[str, Any]
Statement = tuple[str, Sequence[object]]

_VERSION = 1
_PATIENCE_SECONDS = 3
_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)
# A briefing asks many questions. Once a file has kept it waiting in vain, the next ones do not wait.
_IMPATIENT_SECONDS = 10
_found_busy: dict[str, float] = {}


class StoreError(OnwardError):
    """The file is busy, read-only or from a newer onward. That is no answer, and never means "none"."""


class Database:
    """Each call opens the file and closes it again, so that no lock outlasts it."""

    def __init__(self, path: str, tables: dict[str, str], indexes: Sequence[str] = ()) -> None:
        self.path = path
        self._tables = tables
        self._indexes = indexes

    def read(self, query: str, *parameters: object) -> list[Row]:
        """The rows of a query. Reading never creates the file."""
        if not os.path.isfile(self.path):
            return []
        return self._run([(query, parameters)], is_writing=False)

    def write(self, statements: Iterable[Statement]) -> None:
        """Run all the statements or none."""
        if os.environ.get("ONWARD_NO_CACHE"):
            raise StoreError(f"ONWARD_NO_CACHE keeps {self.path} from being written", "unset it")
        self._run(list(statements), is_writing=True)

    def _run(self, statements: list[Statement], *, is_writing: bool) -> list[Row]:
        try:
            try:
                return self._execute(self.path, statements, is_writing=is_writing)
            except (sqlite3.DatabaseError, UnicodeError) as error:
                if getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT) not in _DAMAGE:
                    raise
            self._mend()
            return self._execute(self.path, statements, is_writing=is_writing)
        except (sqlite3.Error, OSError) as error:
            if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_BUSY and self._patience():
                _found_busy[self.path] = time.monotonic()
            raise StoreError(f"Cannot use {self.path} ({error})", "try again") from None

    def _patience(self) -> float:
        last_busy = _found_busy.get(self.path)
        if last_busy is not None and time.monotonic() - last_busy < _IMPATIENT_SECONDS:
            return 0
        return _PATIENCE_SECONDS

    def _execute(self, path: str, statements: list[Statement], *, is_writing: bool) -> list[Row]:
        if is_writing:
            _create_privately(path)
        with closing(sqlite3.connect(path, timeout=self._patience(), isolation_level=None)) as connection:
            if is_writing:
                connection.execute("PRAGMA secure_delete = ON")
                connection.execute("PRAGMA synchronous = NORMAL")
                connection.execute("BEGIN IMMEDIATE")
            (version,) = connection.execute("PRAGMA user_version").fetchone()
            if version > _VERSION:
                raise StoreError(f"{path} is from a newer onward", "upgrade onward")
            if version == 0 and not is_writing:
                return []
            if version == 0:
                self._create_tables(connection)
            rows = []
            for query, parameters in statements:
                rows = _rows(connection.execute(query, [_bound(value) for value in parameters]))
            connection.commit()
        return rows

    def _create_tables(self, connection: sqlite3.Connection) -> None:
        for table, columns in self._tables.items():
            connection.execute(f"CREATE TABLE {table} ({columns})")
        for number, index in enumerate(self._indexes):
            connection.execute(f"CREATE INDEX index_{number} ON {index}")
        connection.execute(f"PRAGMA user_version = {_VERSION}")

    def _mend(self) -> None:
        """Replace a damaged file by a new one that holds every row which can still be read."""
        mended = f"{self.path}.mended"
        with Lock(f"{self.path}.lock", _PATIENCE_SECONDS):
            files.remove(mended)
            self._execute(mended, self._salvage(), is_writing=True)
            files.remove(f"{self.path}-journal")
            files.replace(mended, self.path)

    def _salvage(self) -> list[Statement]:
        statements: list[Statement] = []
        with closing(sqlite3.connect(self.path, timeout=_PATIENCE_SECONDS)) as connection:
            connection.text_factory = lambda data: data.decode(errors="replace")
            for table in self._tables:
                # Reading stops at a bad page, so come at it from both ends.
                for direction in ("ASC", "DESC"):
                    with suppress(sqlite3.DatabaseError, UnicodeError):
                        for values in connection.execute(f"SELECT * FROM {table} ORDER BY rowid {direction}"):
                            marks = ", ".join("?" * len(values))
                            statements.append((f"INSERT OR IGNORE INTO {table} VALUES ({marks})", values))
        return statements


def _create_privately(path: str) -> None:
    if os.path.islink(path):
        files.remove(path)
    if not os.path.exists(path):
        os.makedirs(os.path.dirname(path), mode=0o700, exist_ok=True)
        os.close(os.open(path, os.O_CREAT | os.O_WRONLY, 0o600))


def _bound(value: object) -> object:
    """SQLite takes no text with half a surrogate pair, which paths and ids can hold. That goes as bytes."""
    if not isinstance(value, str):
        return value
    try:
        value.encode()
    except UnicodeEncodeError:
        return value.encode(errors="surrogatepass")
    return value


def _rows(cursor: sqlite3.Cursor) -> list[Row]:
    names = [column[0] for column in cursor.description or ()]
    rows = []
    for values in cursor:
        row = dict(zip(names, values, strict=True))
        if bytes in map(type, values):
            for name, value in row.items():
                if isinstance(value, bytes):
                    row[name] = value.decode(errors="surrogatepass")
        rows.append(row)
    return rows
