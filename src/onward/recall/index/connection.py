"""The index's tables, and opening it: one writer at a time, readers even in a sandbox, and damage set aside.

It holds text that hosts have since deleted, so it is migrated and never rebuilt. It uses a rollback journal:
in WAL mode even a reader has to create files, which a sandbox forbids.
"""

import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager

from onward.core.errors import OnwardError
from onward.system import files
from onward.system.user_dirs import data_path

NAME = "index.sqlite3"
PATIENCE = 60.0  # seconds to wait for another process
# Append only: the index's version is the number of these that have run.
MIGRATIONS = (
    """
    CREATE TABLE threads (  -- a session, one of its subagents, a handoff or a session note
        id INTEGER PRIMARY KEY,
        key TEXT NOT NULL UNIQUE,
        root INTEGER,  -- a subagent's session; else the thread itself
        kind TEXT NOT NULL,
        host TEXT NOT NULL,
        name TEXT NOT NULL,  -- the session's id, the handoff's id or the note's path
        handle TEXT NOT NULL,
        title TEXT NOT NULL DEFAULT '',
        folder TEXT NOT NULL DEFAULT '',
        branch TEXT NOT NULL DEFAULT '',
        started REAL,
        ended REAL NOT NULL DEFAULT 0,
        turns INTEGER NOT NULL DEFAULT 0
    );
    CREATE TABLE sources (  -- how far each file has been read
        key TEXT PRIMARY KEY,
        thread INTEGER NOT NULL,
        stamp TEXT NOT NULL,  -- empty until the end is reached
        cursor TEXT NOT NULL DEFAULT '',
        skipped INTEGER NOT NULL DEFAULT 0
    ) WITHOUT ROWID;
    CREATE TABLE places (  -- every folder that a thread worked in
        folder TEXT NOT NULL,
        owner TEXT NOT NULL,  -- the clone or opted-in folder that held it then, if any
        thread INTEGER NOT NULL,
        PRIMARY KEY (folder, owner, thread)
    ) WITHOUT ROWID;
    CREATE TABLE branches (
        branch TEXT NOT NULL,
        thread INTEGER NOT NULL,
        PRIMARY KEY (branch, thread)
    ) WITHOUT ROWID;
    CREATE TABLE turns (
        thread INTEGER NOT NULL,
        number INTEGER NOT NULL,
        key INTEGER NOT NULL,
        time REAL NOT NULL,
        role TEXT NOT NULL,
        text TEXT NOT NULL,
        UNIQUE (thread, number),
        UNIQUE (thread, key)
    );
    CREATE TABLE passages (  -- a run of turns that is matched as one
        id INTEGER PRIMARY KEY,
        thread INTEGER NOT NULL,
        root INTEGER NOT NULL,
        first INTEGER NOT NULL,
        last INTEGER NOT NULL,
        time REAL NOT NULL,
        day TEXT NOT NULL,
        is_error INTEGER NOT NULL
    );
    CREATE INDEX passages_in_order ON passages (thread, first);
    CREATE VIRTUAL TABLE words USING fts5 (
        text, content = '', tokenize = 'porter unicode61 remove_diacritics 2'
    );
    CREATE TABLE tokens (
        thread INTEGER NOT NULL,
        key TEXT NOT NULL,
        time REAL NOT NULL,
        input INTEGER NOT NULL,
        cached_input INTEGER NOT NULL,
        output INTEGER NOT NULL,
        PRIMARY KEY (thread, key)
    ) WITHOUT ROWID;
    """,
)


class DamagedIndexError(OnwardError):
    """The file is not a sound database."""


class UnwritableIndexError(OnwardError):
    """The index cannot be changed just now, though it may be read."""


def index_path() -> str:
    """Where the index is."""
    return data_path(NAME)


def damaged_copies() -> list[str]:
    """The indexes that were set aside, and that the user has not deleted yet."""
    names = sorted(files.names_in(data_path()))
    return [data_path(name) for name in names if name.startswith("damaged-") and name.endswith(NAME)]


@contextmanager
def reading() -> Iterator[sqlite3.Connection]:
    """One consistent view of the index, or of an empty one if there is none yet."""
    with _explained(), ExitStack() as stack:
        exists = os.path.exists(index_path())
        database = stack.enter_context(_connect(index_path() if exists else ":memory:"))
        if not exists:
            migrate(database)
        elif not _is_ready(database):
            database = stack.enter_context(_repaired_copy(index_path()))
        database.execute("BEGIN")
        yield database


@contextmanager
def writing(patience: float = PATIENCE) -> Iterator[sqlite3.Connection]:
    """The index, migrated, inside a transaction that is committed at the end."""
    with _explained(), _locked(patience), _connect(_created(index_path())) as database:
        _checked_version(database)
        migrate(database)
        database.execute("PRAGMA cache_size = -8000")
        database.execute("BEGIN IMMEDIATE")
        yield database
        database.commit()


def set_aside() -> None:
    """Move a damaged index out of the way, keeping it: it may hold text that exists nowhere else."""
    with _explained(), _locked(PATIENCE):
        if not _is_damaged():
            return  # another process was here first
        target = data_path(f"damaged-{time.strftime('%Y%m%d', time.gmtime())}-{os.urandom(2).hex()}-{NAME}")
        for suffix in ("-journal", ""):
            if os.path.exists(index_path() + suffix):
                os.replace(index_path() + suffix, target + suffix)


def _is_ready(database: sqlite3.Connection) -> bool:
    """Whether the index can be read in place, after migrating it if that is due and possible."""
    try:
        if _checked_version(database) < len(MIGRATIONS):
            with writing(patience=0):
                pass
    except UnwritableIndexError:
        return False
    except sqlite3.OperationalError:
        if os.path.exists(index_path() + "-journal"):
            return False  # a killed writer's journal, which cannot be rolled back from here
        raise
    return True


def _is_damaged() -> bool:
    try:
        with _explained(), _connect(_created(index_path())) as database:
            if database.execute("PRAGMA integrity_check(1)").fetchone()[0] != "ok":
                return True
            if version_of(database):
                database.execute("INSERT INTO words (words) VALUES ('integrity-check')")
    except DamagedIndexError:
        return True
    return False


def _connect(path: str, patience: float = PATIENCE) -> closing[sqlite3.Connection]:
    database = sqlite3.connect(path, timeout=patience, isolation_level=None)
    database.row_factory = sqlite3.Row
    return closing(database)


def _checked_version(database: sqlite3.Connection) -> int:
    version = version_of(database)
    if version > len(MIGRATIONS):
        raise OnwardError(f"{index_path()} was written by a newer onward", "upgrade onward to use it")
    return version


@contextmanager
def _repaired_copy(path: str) -> Iterator[sqlite3.Connection]:
    """For a reader that may not write: a temporary copy, rolled back and migrated."""
    import shutil
    import tempfile

    with tempfile.TemporaryDirectory(prefix="onward-") as folder:
        copy = os.path.join(folder, NAME)
        for suffix in ("", "-journal"):
            if os.path.exists(path + suffix):
                shutil.copyfile(path + suffix, copy + suffix)
        with _connect(copy) as database:
            _checked_version(database)
            migrate(database)
            yield database


@contextmanager
def _locked(patience: float) -> Iterator[None]:
    """An empty database serves as the lock: it dies with its process, and filelock is slow to load."""
    path = _created(data_path("index.lock"))
    if os.path.getsize(path):
        os.truncate(path, 0)
    with _connect(path, patience) as lock:
        lock.execute("PRAGMA journal_mode = OFF")
        lock.execute("BEGIN EXCLUSIVE")
        yield


def _created(path: str) -> str:
    """SQLite would let everyone read a file of its own making."""
    try:
        os.makedirs(os.path.dirname(path), mode=0o700, exist_ok=True)
        if not os.path.exists(path):
            os.close(os.open(path, os.O_CREAT | os.O_WRONLY, 0o600))
    except OSError as error:
        raise _unwritable(error.strerror) from None
    return path


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except UnicodeDecodeError:  # SQLite's own message quotes the damaged bytes
        raise _damaged("malformed schema") from None
    except sqlite3.DatabaseError as error:
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
            raise _damaged(str(error)) from None
        if code == sqlite3.SQLITE_BUSY:
            raise UnwritableIndexError(
                "Another onward is updating the index", "try again in a moment"
            ) from None
        if code in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR):
            raise _unwritable(str(error), "free some space and try again") from None
        if code in (sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_PERM):
            raise _unwritable(str(error)) from None
        raise OnwardError(f"Cannot use {index_path()} ({error})", "move it away to start a new one") from None


def _damaged(cause: str) -> DamagedIndexError:
    fix = "run `onward search` outside any sandbox to mend it"
    return DamagedIndexError(f"{index_path()} is damaged ({cause})", fix)


def _unwritable(
    cause: str | None, fix: str = "make it writable, or run the command outside the sandbox"
) -> UnwritableIndexError:
    return UnwritableIndexError(f"Cannot write {index_path()} ({cause})", fix)


def version_of(database: sqlite3.Connection) -> int:
    """How many migrations this index has had."""
    return int(database.execute("PRAGMA user_version").fetchone()[0])


def migrate(database: sqlite3.Connection) -> None:
    """Run the migrations that are due, each wholly or not at all."""
    for version in range(version_of(database), len(MIGRATIONS)):
        database.executescript(f"BEGIN; {MIGRATIONS[version]} PRAGMA user_version = {version + 1}; COMMIT;")
