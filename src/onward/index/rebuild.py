"""Making a new index from every row that can still be read in an older or a damaged one.

The text is redacted and split into words anew, and nothing of the old file comes along unread. No cursor is
kept, so the transcripts that still exist are read again.
"""

import functools
import os
import shutil
import sqlite3
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from itertools import chain, groupby, islice
from typing import Any

from onward.index import conversations, forks, rules, schema
from onward.index.turns import Turn, cleaned
from onward.migrations import index as old_index
from onward.model.text import printable
from onward.project.identity import identity
from onward.project.root import find_project
from onward.redact import redact_answer
from onward.system.files import MAX_DOCUMENT_BYTES

Row = dict[str, Any]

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
_TURNS_AT_ONCE = 1000
_FAULTS = (sqlite3.DatabaseError, UnicodeDecodeError, MemoryError)


def rebuild(database: sqlite3.Connection, path: str, earlier: Sequence[str] = ()) -> bool:
    """Fill an empty database from an index, and add what only earlier, set-aside ones hold.

    Returns whether any of those files holds text that was left out, since it may no longer be kept.
    """
    schema.create(database)
    database.executescript("PRAGMA secure_delete = ON; PRAGMA journal_mode = MEMORY; BEGIN")
    has_barred_text = False
    for each in (path, *earlier):
        with tempfile.TemporaryDirectory(prefix="onward-") as folder, closing(_Salvage(each, folder)) as old:
            copy = _Copy(old, database, keeps_strays=each == path)
            copy.run()
            has_barred_text |= copy.has_barred_text
    database.commit()
    return has_barred_text


class _Salvage:
    """Reads an index, however damaged or old, through a copy whose header and definitions are put right."""

    def __init__(self, path: str, folder: str) -> None:
        self.path = shutil.copyfile(path, os.path.join(folder, "index"))
        if os.path.exists(path + "-journal"):
            shutil.copyfile(path + "-journal", self.path + "-journal")
        self.expected = sqlite3.connect(":memory:")
        self.expected.executescript(schema.TABLES + old_index.TABLES)
        self._mend_header()
        with suppress(*_FAULTS), closing(self._connect()) as database:
            self._mend_definitions(database)
        self.database = self._connect()

    def close(self) -> None:
        self.expected.close()
        self.database.close()

    def rows(self, table: str) -> Iterator[Row]:
        """A table's readable rows in order. A value that is unreadable, or of another type, is empty or 0."""
        try:
            self.database.execute(f"SELECT 1 FROM {table} LIMIT 0")
        except _FAULTS:
            return  # this version has no such table, or nothing is left of it
        columns = schema.column_types(self.expected, table)
        is_keyed = "WITHOUT ROWID" in schema.definitions(self.expected)[table]
        for values in self._keyed_rows(table) if is_keyed else self._numbered_rows(table):
            found = dict(zip(columns, values, strict=False))
            yield {name: _as_type(declared, found.get(name)) for name, declared in columns.items()}

    def _numbered_rows(self, table: str) -> Iterator[Sequence[object]]:
        """A scan ends at the first fault, so each row after that is asked for by its number."""
        seen = set()
        with suppress(*_FAULTS):
            for number, *values in self.database.execute(f"SELECT rowid, * FROM {table}"):
                seen.add(number)
                yield values
            return
        size = os.path.getsize(self.path)
        last = size // _SMALLEST_ROW
        with suppress(*_FAULTS):
            highest = self.database.execute(f"SELECT max(rowid) FROM {table}").fetchone()[0]
            last = min(highest or last, size)
        for number in range(1, last + 1):
            if number not in seen:
                with suppress(*_FAULTS):
                    yield from self.database.execute(f"SELECT * FROM {table} WHERE rowid = ?", [number])

    def _keyed_rows(self, table: str) -> Iterator[Sequence[object]]:
        """Rows without numbers are read from both ends, as far as the fault."""
        for order in ("", "ORDER BY 1 DESC"):
            with suppress(*_FAULTS):
                yield from self.database.execute(f"SELECT * FROM {table} {order}")
                return

    def _connect(self) -> sqlite3.Connection:
        database = sqlite3.connect(self.path, isolation_level=None)
        database.text_factory = bytes
        database.execute("PRAGMA writable_schema = ON")  # which also passes over a definition that is broken
        return database

    def _mend_header(self) -> None:
        with open(self.path, "r+b") as file:
            header = file.read(32)
            size = file.seek(0, os.SEEK_END)
            page_size = int.from_bytes(header[16:18])
            pages = int.from_bytes(header[28:])
            if not size or page_size * pages != size:
                page_size = _PAGE_SIZE
            file.write(bytes(-size % page_size))
            for offset, value in {**_HEADER, 16: page_size.to_bytes(2)}.items():
                file.seek(offset)
                file.write(value)

    def _mend_definitions(self, database: sqlite3.Connection) -> None:
        """A row keeps a table's name three times, so one of them is enough to tell which it defines."""
        for name, statement in schema.definitions(self.expected).items():
            opening = f"CREATE TABLE {name} "
            if statement.startswith(opening):
                database.execute(
                    "UPDATE sqlite_master SET type = 'table', name = :name, tbl_name = :name, sql = :sql"
                    " WHERE name = :name OR instr(sql, :opening) = 1",
                    {"name": name, "sql": statement, "opening": opening},
                )
        # The indexes are not needed, and may name columns that are now called otherwise.
        database.execute("DELETE FROM sqlite_master WHERE type = 'index' AND sql IS NOT NULL")


def _as_type(declared: type, value: object) -> object:
    if declared is str:
        return value.decode(errors="replace") if isinstance(value, bytes) else ""
    if declared is float:  # every such column holds a time
        return value if isinstance(value, int | float) and 0 < value < schema.LAST_YEAR else 0
    return value if isinstance(value, int) else 0


class _Copy:
    """Copies one file's rows. With `keeps_strays`, so are turns whose conversation is lost altogether."""

    def __init__(self, old: _Salvage, new: sqlite3.Connection, *, keeps_strays: bool) -> None:
        self.old = old
        self.new = new
        self.keeps_strays = keeps_strays
        self.present = {row["key"] for row in new.execute("SELECT key FROM conversations")}
        self.new_ids: dict[int, int] = {}  # by old id; 0 for a conversation that is left out
        self.titles: dict[int, str] = {}
        self.has_barred_text = False

    def run(self) -> None:
        self._copy_conversations()
        self._recover_conversations()
        for row in self._owned(chain(self.old.rows("visits"), old_index.visits(self.old.rows))):
            conversations.add_visit(self.new, row["conversation"], printable(row["folder"]))
        barred = conversations.under_roots(self.new, rules.marked_roots(self.new))
        self.has_barred_text = any(row["kind"] != "unkept" for row in barred)
        unkept = {row["id"] for row in barred}
        self._copy_turns(unkept)
        for row in self._owned(self.old.rows("branches")):
            self.new.execute("INSERT OR IGNORE INTO branches VALUES (:branch, :conversation)", row)
        self._copy_tokens()
        for row in self._owned(self.old.rows("forks")):
            forks.save(self.new, forks.Fork(**row))
        for conversation, title in self.titles.items():
            self.new.execute("UPDATE conversations SET title = ? WHERE id = ?", [title, conversation])
        conversations.remove_text(self.new, unkept)

    def _owned(self, rows: Iterator[Row]) -> Iterator[Row]:
        """The rows whose conversation was copied, with its new id."""
        for row in rows:
            row["conversation"] = self.new_ids.get(row["conversation"])
            if row["conversation"]:
                yield row

    def _copy_conversations(self) -> None:
        migrated = old_index.conversations(self.old.rows, functools.cache(_identity_at))
        for row in chain(self.old.rows("conversations"), migrated):
            if row["key"] in self.present:
                self.new_ids[row["id"]] = 0
                continue
            conversation = conversations.add(
                self.new,
                row["key"] or f"\t{row['id']}",
                kind=row["kind"] if row["kind"] in ("handoff", "note", "unkept") else "session",
                host=row["host"],
                name=row["name"],
                handle=row["handle"],
                root=self.new_ids.get(row["root"], 0),
            )
            self.new_ids[row["id"]] = conversation
            conversations.set_start(self.new, conversation, printable(row["folder"]), printable(row["owner"]))
            self.new.execute(
                "UPDATE conversations SET branch = ?, edited = ? WHERE id = ?",
                [printable(row["branch"]), bool(row["edited"]), conversation],
            )
            if row["title"] and cleaned(row["title"]) == row["title"]:
                self.titles[conversation] = row["title"]

    def _recover_conversations(self) -> None:
        """A session whose own row is unreadable is still named by its transcript's key."""
        for row in self.old.rows("sources"):
            host, session, subagent, path, *_ = row["key"].split("\t") + [""] * 3
            is_transcript = host not in ("handoff", "note") and os.path.isabs(path)
            if is_transcript and row["conversation"] not in self.new_ids:
                self.new_ids[row["conversation"]] = self._add_session(host, session, subagent)

    def _add_session(self, host: str, session: str, subagent: str = "") -> int:
        if conversations.session_key(host, session, subagent) in self.present:
            return 0
        return conversations.add_session(self.new, host, session, subagent)

    def _copy_turns(self, unkept: set[int]) -> None:
        for old_id, rows in groupby(self.old.rows("turns"), key=lambda row: row["conversation"]):
            if old_id not in self.new_ids and self.keeps_strays:
                self.new_ids[old_id] = self._add_session("", f"salvaged-{old_id}")
            conversation = self.new_ids.get(old_id)
            if conversation and conversation not in unkept:
                turns = self._redacted(conversation, rows)
                while some := list(islice(turns, _TURNS_AT_ONCE)):
                    conversations.add_turns(self.new, conversation, some)

    def _redacted(self, conversation: int, rows: Iterator[Row]) -> Iterator[Turn]:
        last_said = conversations.last_said(self.new, conversation)
        for row in rows:
            role, text = printable(row["role"]), row["text"]
            if role == "user":
                text = redact_answer(text, last_said)
            elif role == "agent":
                last_said = text
            text = cleaned(text, MAX_DOCUMENT_BYTES)
            if text != row["text"] and role in ("user", "note", "title"):
                self.titles.pop(conversation, None)  # the old title may end in half a secret
            yield Turn(role=role, time=row["time"], text=text, stored_as=row["key"])

    def _copy_tokens(self) -> None:
        insert = (
            "INSERT OR IGNORE INTO tokens VALUES (:conversation, :key, :time, :input, :cached_input, :output)"
        )
        for row in self._owned(self.old.rows("tokens")):
            counts = (row["input"], row["cached_input"], row["output"])
            if row["time"] and min(counts) >= 0 and max(counts) < schema.MAX_TOKENS:
                self.new.execute(insert, row)


def _identity_at(owner: str) -> str:
    """The identity of the project whose git folder or root this is. Anything but a path is one already."""
    if not os.path.isabs(owner):
        return owner
    if not os.path.isdir(owner):
        return ""
    project = find_project(owner)
    return identity(project) if owner in (project.common_dir, project.root) else ""
