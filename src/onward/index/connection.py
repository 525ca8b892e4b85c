"""Opening the index: one writer at a time, readers even in a sandbox, and damage mended.

It holds text that hosts have since deleted, so a new index is always made from the old one. It uses a
rollback journal: in WAL mode even a reader has to create files, which a sandbox forbids.
"""

import os
import shutil
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager

from onward.index import schema
from onward.index.rebuild import rebuild
from onward.index.schema import NAME, damaged_copies, index_path
from onward.model.errors import OnwardError
from onward.model.times import WEEK
from onward.system import files
from onward.system.user_dirs import data_path

PATIENCE = 60.0  # seconds to wait for another process

_MEND_IT = "run `onward search` outside any sandbox to mend it"
_MAKE_IT_WRITABLE = "make it writable, or run the command outside the sandbox"


class FailedQueryError(OnwardError):
    """SQLite refused a statement. Only a check of the whole index tells whether damage is the cause."""


class DamagedIndexError(FailedQueryError):
    """SQLite itself says that the file is corrupt."""


class UnwritableIndexError(OnwardError):
    """The index cannot be changed just now, though it may be read."""


@contextmanager
def reading() -> Iterator[sqlite3.Connection]:
    """One consistent view of the index, or of an empty one if there is none yet."""
    with _explained():
        exists = os.path.exists(index_path())
        is_in_place = exists and _is_ready()
        with _connect(index_path() if is_in_place else "") as database:  # "" is a temporary file
            if not exists:
                schema.create(database)
            elif not is_in_place:
                rebuild(database, index_path())
            database.execute("PRAGMA temp_store = MEMORY")
            database.execute("BEGIN")
            yield database


@contextmanager
def writing(patience: float = PATIENCE) -> Iterator[sqlite3.Connection]:
    """The index, migrated, inside a transaction that is committed at the end."""
    with _explained(), _locked(patience):
        is_new = not os.path.getsize(_created(index_path()))
        if not is_new and not _is_current():
            _renew(is_damaged=_is_damaged())
        checked = time.time() if is_new else _last_check()
        with _connect(index_path()) as database:
            if is_new:
                schema.create(database)
            _begin_writing(database)
            yield database
            database.commit()
        _note_check(checked)


def is_check_due(*, routine: bool) -> bool:
    """Whether something else has touched the file since it was checked or, with `routine`, a week is over."""
    if not os.path.exists(index_path()):
        return False
    checked = _last_check()
    return not checked or (routine and checked <= time.time() - WEEK)


def mend(patience: float = PATIENCE, *, regardless: bool = False) -> None:
    """Check the whole index. If it is damaged, set it aside, and make a new one of all that can be read."""
    with _explained(), _locked(patience):
        if _is_damaged() or regardless:
            _renew(is_damaged=True)
        _note_check(time.time())


def _last_check() -> float:
    return float(files.read_cache(data_path("index.checked"), files.stamp(index_path())) or 0)


def _note_check(moment: float) -> None:
    files.write_cache(data_path("index.checked"), moment, files.stamp(index_path()))


def _is_current() -> bool:
    with _connect(index_path()) as database:
        _refuse_newer(database)
        return schema.version_of(database) == schema.VERSION


def _is_ready() -> bool:
    """Whether the index can be read in place, after migrating it if that is due and possible."""
    try:
        if not _is_current():
            with writing():
                pass
    except UnwritableIndexError:
        return False
    except sqlite3.OperationalError:
        if os.path.exists(index_path() + "-journal"):
            return False  # a killed writer's journal, which cannot be rolled back from here
        raise
    return True


def _is_damaged() -> bool:
    # Damage shows in many ways, such as a missing column. A failure counts as damage only if the same
    # check passes on a new index, which shows that the fault is the file's and not this SQLite's.
    with _connect(":memory:") as empty:
        schema.create(empty)
        schema.is_sound(empty)
    try:
        with _explained(), _connect(_created(index_path())) as database:
            _begin_writing(database)
            _refuse_newer(database)
            return not schema.is_sound(database)
    except (FailedQueryError, MemoryError):  # the latter is what a damaged length asks for
        return True


def _begin_writing(database: sqlite3.Connection) -> None:
    """The caller holds the lock, so no sandbox is in the way. A damaged header can say "read-only" too."""
    try:
        database.executescript("BEGIN IMMEDIATE; PRAGMA cache_size = -8000; PRAGMA secure_delete = ON")
    except sqlite3.OperationalError as error:
        if error.sqlite_errorcode == sqlite3.SQLITE_READONLY and os.access(index_path(), os.W_OK):
            raise _damaged("bad header") from None
        raise


def _renew(*, is_damaged: bool) -> None:
    """Replace the index in one step, so that an interruption loses nothing. The caller holds the lock."""
    path = index_path()
    new = path + ".new"
    try:
        files.remove(new)
        with _connect(_created(new)) as database:
            has_barred_text = rebuild(database, path, earlier=damaged_copies())
        if has_barred_text:  # which cannot be erased from a damaged file
            for copy in damaged_copies():
                os.unlink(copy)
        elif is_damaged:
            day = time.strftime("%Y%m%d", time.gmtime())
            shutil.copyfile(path, _created(data_path(f"damaged-{day}-{os.urandom(2).hex()}-{NAME}")))
        for suffix in ("-journal", "-wal", "-shm"):
            files.remove(path + suffix)
        files.replace(new, path)
    except OSError as error:
        raise _unwritable(error.strerror, "check that there is room, and try again") from None
    finally:
        files.remove(new)
    _note_check(time.time())


def _connect(path: str, patience: float = PATIENCE) -> closing[sqlite3.Connection]:
    database = sqlite3.connect(path, timeout=patience, isolation_level=None)
    database.row_factory = sqlite3.Row
    return closing(database)


def _refuse_newer(database: sqlite3.Connection) -> None:
    if schema.is_newer(database):
        raise OnwardError(f"{index_path()} was written by a newer onward", "upgrade onward to use it")


@contextmanager
def _locked(patience: float) -> Iterator[None]:
    """Keep other writers out, even while the index is replaced.

    An empty database serves as the lock. Every version takes this one, so a background run that began
    before an upgrade cannot leave its journal beside the migrated file.
    """
    path = _created(data_path("index.lock"))
    if os.path.getsize(path):
        os.truncate(path, 0)
    with _connect(path, patience) as lock:
        lock.execute("PRAGMA journal_mode = OFF")
        lock.execute("BEGIN EXCLUSIVE")
        yield


def _created(path: str) -> str:
    """Create a private file if there is none: SQLite would let everyone read one of its own making."""
    try:
        os.makedirs(os.path.dirname(path), mode=0o700, exist_ok=True)
        if not os.path.exists(path):
            os.close(os.open(path, os.O_CREAT | os.O_WRONLY, 0o600))
    except OSError as error:
        raise _unwritable(error.strerror, _MAKE_IT_WRITABLE) from None
    return path


@contextmanager
def _explained() -> Iterator[None]:
    """Turn SQLite's errors into ones that say what to do."""
    schema.require_sqlite()
    try:
        yield
    except UnicodeDecodeError:  # SQLite's own message quotes the damaged bytes
        raise _damaged("malformed schema") from None
    except sqlite3.DatabaseError as error:
        raise _explanation(error) from None


def _explanation(error: sqlite3.DatabaseError) -> OnwardError:
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    cause = str(error).partition(" with text ")[0]  # the rest may quote a session
    if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
        return _damaged(cause)
    if code == sqlite3.SQLITE_BUSY:
        return UnwritableIndexError("Another onward is updating the index", "try again in a moment")
    if code in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR):
        return _unwritable(cause, "free some space and try again")
    if code in (sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_PERM):
        return _unwritable(cause, _MAKE_IT_WRITABLE)
    return FailedQueryError(
        f"SQLite {sqlite3.sqlite_version} could not use {index_path()} ({cause})",
        "run `onward search` outside any sandbox to check it, and report this if it stays",
    )


def _damaged(cause: str) -> DamagedIndexError:
    return DamagedIndexError(f"{index_path()} is damaged ({cause})", _MEND_IT)


def _unwritable(cause: str | None, fix: str) -> UnwritableIndexError:
    return UnwritableIndexError(f"Cannot write {index_path()} ({cause})", fix)
