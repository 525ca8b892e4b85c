"""Reading a host's SQLite database while the host may be writing to it."""

import os
import sqlite3
from typing import Any, Self

from onward.model.errors import OnwardError
from onward.system import files

_WAIT_SECONDS = 1
_URI_ESCAPES = str.maketrans({"%": "%25", "#": "%23", "?": "%3F"})


class DatabaseError(OnwardError):
    """A host's database is locked, damaged or laid out in a way that onward does not know."""


class Database:
    """A read-only connection, for a `with` block. Each query is read whole, so no lock outlasts it."""

    def __init__(self, path: str) -> None:
        self.path = path
        self._connection: sqlite3.Connection | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._connection:
            self._connection.close()

    def rows(self, query: str, *parameters: object) -> list[Any]:
        """The rows of a query, each readable by position or by column name."""
        try:
            if not self._connection:
                self._connection = sqlite3.connect(_address(self.path), uri=True, timeout=_WAIT_SECONDS)
                self._connection.row_factory = sqlite3.Row
                self._connection.text_factory = lambda data: data.decode(errors="replace")
            return self._connection.execute(query, parameters).fetchall()
        except sqlite3.Error as error:
            raise DatabaseError(
                f"Cannot read {self.path} ({error})", "try again, or upgrade onward"
            ) from None

    def columns(self, table: str) -> set[str]:
        """A table's columns; none if there is no such table. Schemas change faster than version numbers."""
        return {name for (name,) in self.rows("SELECT name FROM pragma_table_info(?)", table)}


def is_written_since(path: str, since: float) -> bool:
    """Whether there is a database here that was written to since then. Much cheaper than opening it."""
    if not os.path.isfile(path):
        return False
    # A write may reach only the write-ahead log.
    return max(files.modified(path), files.modified(f"{path}-wal")) >= since


def _address(path: str) -> str:
    escaped = os.path.abspath(path).replace(os.sep, "/").translate(_URI_ESCAPES)
    return f"file:///{escaped.removeprefix('/')}?mode=ro"
