"""Where the index is, its tables, and how to tell an older, a newer and a damaged index from a sound one."""

import os
import sqlite3
from contextlib import closing

from onward.migrations import index as old_index
from onward.model.errors import OnwardError
from onward.system import files
from onward.system.user_dirs import data_path

NAME = "index.sqlite3"
# The version, in each of three bytes, so that no one bad byte can pass for a newer version.
VERSION = 0x030303
OLDEST_SQLITE = (3, 27)  # the first with `remove_diacritics 2`
LAST_YEAR = 32_000_000_000  # past this, a time is a mistake
MAX_TOKENS = 10**10  # and so is a reply's count past this

TABLES = """
CREATE TABLE conversations (  -- a session, one of its subagents, a handoff or a session note
    id INTEGER PRIMARY KEY,
    key TEXT NOT NULL UNIQUE,
    root INTEGER,  -- a subagent's session; else the conversation itself
    kind TEXT NOT NULL,  -- "unkept" for a session of which only token counts are kept
    host TEXT NOT NULL,
    name TEXT NOT NULL,  -- the session's id, the handoff's id or the note's path
    handle TEXT NOT NULL,
    title TEXT NOT NULL DEFAULT '',
    folder TEXT NOT NULL DEFAULT '',  -- where it started, as that was called then
    branch TEXT NOT NULL DEFAULT '',
    started REAL,
    ended REAL NOT NULL DEFAULT 0,
    turns INTEGER NOT NULL DEFAULT 0,
    edited INTEGER NOT NULL DEFAULT 0,  -- it changed a file
    idle INTEGER NOT NULL DEFAULT 1,  -- its turns show no work
    owner TEXT NOT NULL DEFAULT ''  -- its project's identity; for a session, only a backup of the store's
);
CREATE INDEX conversations_of_roots ON conversations (root);
CREATE TABLE sources (  -- how far each file has been read
    key TEXT PRIMARY KEY,
    conversation INTEGER NOT NULL,
    stamp TEXT NOT NULL,  -- empty until the end is reached
    cursor TEXT NOT NULL DEFAULT '',
    skipped INTEGER NOT NULL DEFAULT 0,
    unasked INTEGER NOT NULL DEFAULT 0  -- only its tokens were taken, since nobody had asked for its text
) WITHOUT ROWID;
CREATE INDEX sources_of_conversations ON sources (conversation);
CREATE TABLE visits (  -- every folder that a conversation worked in, since any may be excluded
    conversation INTEGER NOT NULL,
    folder TEXT NOT NULL,
    PRIMARY KEY (conversation, folder)
) WITHOUT ROWID;
CREATE TABLE forks (  -- sessions that open with a copy of another's history
    conversation INTEGER PRIMARY KEY,
    host TEXT NOT NULL,  -- of that other session
    parent TEXT NOT NULL,  -- its id, if the host tells
    copied_from REAL NOT NULL,  -- the time of the first turn copied
    began REAL NOT NULL  -- and of the first that was not
);
CREATE TABLE hidden (root INTEGER PRIMARY KEY);  -- excluded, but not erased: the index has the only copy
CREATE TABLE rules (stamp TEXT NOT NULL);  -- of the privacy rules that were last enforced
CREATE TABLE branches (
    branch TEXT NOT NULL,
    conversation INTEGER NOT NULL,
    PRIMARY KEY (branch, conversation)
) WITHOUT ROWID;
CREATE TABLE turns (
    conversation INTEGER NOT NULL,
    number INTEGER NOT NULL,
    key INTEGER NOT NULL,
    time REAL NOT NULL,
    role TEXT NOT NULL,
    text TEXT NOT NULL,
    UNIQUE (conversation, number),
    UNIQUE (conversation, key)
);
CREATE INDEX titles ON turns (conversation, number) WHERE role = 'title';
CREATE TABLE passages (  -- a run of turns that is matched as one
    id INTEGER PRIMARY KEY,
    conversation INTEGER NOT NULL,
    root INTEGER NOT NULL,
    first INTEGER NOT NULL,
    last INTEGER NOT NULL,
    time REAL NOT NULL,
    day TEXT NOT NULL,
    is_error INTEGER NOT NULL
);
CREATE INDEX passages_in_order ON passages (conversation, first);
CREATE VIRTUAL TABLE words USING fts5 (
    text, content = '', tokenize = 'porter unicode61 remove_diacritics 2'
);
INSERT INTO words (words, rank) VALUES ('hashsize', 4000000);  -- bytes to gather before each write
CREATE TABLE tokens (
    conversation INTEGER NOT NULL,
    key TEXT NOT NULL,
    time REAL NOT NULL,
    input INTEGER NOT NULL,
    cached_input INTEGER NOT NULL,
    output INTEGER NOT NULL,
    PRIMARY KEY (conversation, key)
) WITHOUT ROWID;
"""

_TYPES = {"INTEGER": int, "REAL": float, "TEXT": str}
_CHECK_WORDS = "INSERT INTO words (words) VALUES ('integrity-check')"
_CONTRADICTIONS = f"""
    SELECT 1 FROM conversations WHERE kind NOT IN ('session', 'unkept', 'handoff', 'note')
        OR root NOT IN (SELECT id FROM conversations) OR ended NOT BETWEEN 0 AND {LAST_YEAR}
        OR turns != (SELECT count(*) FROM turns WHERE conversation = conversations.id)
        OR turns != (SELECT total(last - first + 1) FROM passages WHERE conversation = conversations.id)
    UNION ALL SELECT 1 FROM turns LEFT JOIN conversations ON id = conversation
        WHERE id IS NULL OR number NOT BETWEEN 1 AND turns OR time NOT BETWEEN 0 AND {LAST_YEAR}
    UNION ALL SELECT 1 FROM passages LEFT JOIN conversations ON conversations.id = conversation
        WHERE passages.root IS NOT conversations.root OR first < 1 OR last NOT BETWEEN first AND turns
    UNION ALL SELECT 1 FROM tokens WHERE time NOT BETWEEN 0 AND {LAST_YEAR}
"""


def index_path() -> str:
    """Where the index is."""
    return data_path(NAME)


def damaged_copies() -> list[str]:
    """The indexes that were set aside, and that the user has not deleted yet."""
    names = sorted(files.names_in(data_path()))
    return [data_path(name) for name in names if name.startswith("damaged-") and name.endswith(NAME)]


def remove_copies() -> None:
    """Delete the indexes that were set aside or left half made. No text can be erased from a damaged file."""
    for path in (*damaged_copies(), index_path() + ".new"):
        for suffix in ("", "-journal"):
            if os.path.lexists(path + suffix):
                os.unlink(path + suffix)


def require_sqlite() -> None:
    """Refuse an SQLite that cannot work with the index, before its errors can be taken for damage."""
    with closing(sqlite3.connect(":memory:")) as database:
        try:
            database.execute("CREATE VIRTUAL TABLE probe USING fts5 (text)")
            has_fts5 = True
        except sqlite3.OperationalError:
            has_fts5 = False
    if sqlite3.sqlite_version_info >= OLDEST_SQLITE and has_fts5:
        return
    needed = ".".join(map(str, OLDEST_SQLITE))
    lack = "" if has_fts5 else " without FTS5"
    raise OnwardError(
        f"The index needs SQLite {needed} or later with FTS5,"
        f" and this Python has {sqlite3.sqlite_version}{lack}",
        "install onward with another Python, such as one that uv downloads",
    )


def create(database: sqlite3.Connection) -> None:
    """Make an empty database an empty index."""
    database.executescript(f"BEGIN; {TABLES} PRAGMA user_version = {VERSION}; COMMIT;")


def version_of(database: sqlite3.Connection) -> int:
    """The version that the file's header states."""
    return int(database.execute("PRAGMA user_version").fetchone()[0])


def is_newer(database: sqlite3.Connection) -> bool:
    """Whether a later onward wrote it. A version that is one byte off its tables' own is damage instead."""
    stated = version_of(database)
    if stated in (0, VERSION, *old_index.VERSIONS):
        return False
    tables = definitions(database)
    expected = VERSION if "conversations" in tables else old_index.version_with(tables)
    difference = (stated ^ expected) & 0xFFFFFFFF
    equal_bytes = difference.to_bytes(4).count(0)
    return equal_bytes < 3


def definitions(database: sqlite3.Connection) -> dict[str, str]:
    """The statement that created each table and index, by name. FTS5's own tables are left out."""
    query = "SELECT name, sql FROM sqlite_master WHERE sql IS NOT NULL AND name NOT GLOB 'words_*'"
    return dict(database.execute(query).fetchall())


def column_types(database: sqlite3.Connection, table: str) -> dict[str, type]:
    """The declared type of each of a table's columns, in order."""
    columns = database.execute("SELECT name, type FROM pragma_table_info(?)", [table])
    return {name: _TYPES[declared] for name, declared in columns}


def is_sound(database: sqlite3.Connection) -> bool:
    """Read the whole index. SQLite checks only its own structures, so the values are checked too."""
    if database.execute("PRAGMA integrity_check(1)").fetchone()[0] != "ok":
        return False
    version = version_of(database)
    if version != VERSION:
        return version in old_index.VERSIONS or not definitions(database)

    with closing(sqlite3.connect(":memory:")) as new:
        create(new)
        expected = definitions(new)
        if _can_check_words(new):
            database.execute(_CHECK_WORDS)
    found = definitions(database)
    for name, statement in expected.items():
        if found.get(name) != statement:
            return False
        if statement.startswith("CREATE TABLE") and not _has_declared_types(database, name):
            return False
    return not database.execute(_CONTRADICTIONS).fetchone()


def _can_check_words(new: sqlite3.Connection) -> bool:
    """Whether this SQLite passes a sound word table. 3.30 calls any with a row but no content malformed."""
    new.execute("INSERT INTO words (rowid, text) VALUES (1, 'word')")
    try:
        new.execute(_CHECK_WORDS)
    except sqlite3.DatabaseError:
        return False
    return True


def _has_declared_types(database: sqlite3.Connection, table: str) -> bool:
    columns = column_types(database, table)
    # Fetching every value also shows that its text is UTF-8.
    combinations = {tuple(map(type, row)) for row in database.execute(f"SELECT * FROM {table}")}
    for combination in combinations:
        for found, (name, declared) in zip(combination, columns.items(), strict=True):
            has_no_turns_yet = name == "started" and found is type(None)
            if found is not declared and not has_no_turns_yet:
                return False
    return True
