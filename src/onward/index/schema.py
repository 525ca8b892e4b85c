"""The index's tables, and how to tell an older, a newer and a damaged index from a sound one."""

import sqlite3
from contextlib import closing

# The version, in each of three bytes, so that no one bad byte can pass for a newer version.
VERSION = 0x020202
FIRST_VERSION = 1
LAST_YEAR = 32_000_000_000  # past this, a time is a mistake

# A new version only appends columns, since `rebuild` reads older indexes by position.
TABLES = """
CREATE TABLE threads (  -- a session, one of its subagents, a handoff or a session note
    id INTEGER PRIMARY KEY,
    key TEXT NOT NULL UNIQUE,
    root INTEGER,  -- a subagent's session; else the thread itself
    kind TEXT NOT NULL,  -- "unkept" for a session of which only token counts are kept
    host TEXT NOT NULL,
    name TEXT NOT NULL,  -- the session's id, the handoff's id or the note's path
    handle TEXT NOT NULL,
    title TEXT NOT NULL DEFAULT '',
    folder TEXT NOT NULL DEFAULT '',
    branch TEXT NOT NULL DEFAULT '',
    started REAL,
    ended REAL NOT NULL DEFAULT 0,
    turns INTEGER NOT NULL DEFAULT 0,
    edited INTEGER NOT NULL DEFAULT 0,  -- it changed a file
    idle INTEGER NOT NULL DEFAULT 1  -- its turns show no work
);
CREATE INDEX threads_of_roots ON threads (root);
CREATE TABLE sources (  -- how far each file has been read
    key TEXT PRIMARY KEY,
    thread INTEGER NOT NULL,
    stamp TEXT NOT NULL,  -- empty until the end is reached
    cursor TEXT NOT NULL DEFAULT '',
    skipped INTEGER NOT NULL DEFAULT 0
) WITHOUT ROWID;
CREATE TABLE places (  -- every folder that a thread worked in
    folder TEXT NOT NULL,
    owner TEXT NOT NULL,  -- where it started, the identity of the project there, if any; elsewhere "-"
    thread INTEGER NOT NULL,
    PRIMARY KEY (folder, owner, thread)
) WITHOUT ROWID;
CREATE INDEX places_of_threads ON places (thread);
CREATE TABLE projects (  -- those that have claimed their threads, at each root
    identity TEXT NOT NULL,
    root TEXT NOT NULL,
    PRIMARY KEY (identity, root)
) WITHOUT ROWID;
CREATE TABLE rules (stamp TEXT NOT NULL);  -- of the privacy rules that were last enforced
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
CREATE INDEX titles ON turns (thread, number) WHERE role = 'title';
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
INSERT INTO words (words, rank) VALUES ('hashsize', 4000000);  -- bytes to gather before each write
CREATE TABLE tokens (
    thread INTEGER NOT NULL,
    key TEXT NOT NULL,
    time REAL NOT NULL,
    input INTEGER NOT NULL,
    cached_input INTEGER NOT NULL,
    output INTEGER NOT NULL,
    PRIMARY KEY (thread, key)
) WITHOUT ROWID;
"""

_TYPES = {"INTEGER": int, "REAL": float, "TEXT": str}
_CONTRADICTIONS = f"""
    SELECT 1 FROM threads WHERE kind NOT IN ('session', 'unkept', 'handoff', 'note')
        OR root NOT IN (SELECT id FROM threads) OR ended NOT BETWEEN 0 AND {LAST_YEAR}
        OR turns != (SELECT count(*) FROM turns WHERE thread = threads.id)
        OR turns != (SELECT total(last - first + 1) FROM passages WHERE thread = threads.id)
    UNION ALL SELECT 1 FROM turns LEFT JOIN threads ON id = thread
        WHERE id IS NULL OR number NOT BETWEEN 1 AND turns OR time NOT BETWEEN 0 AND {LAST_YEAR}
    UNION ALL SELECT 1 FROM passages LEFT JOIN threads ON threads.id = thread
        WHERE passages.root IS NOT threads.root OR first < 1 OR last NOT BETWEEN first AND turns
    UNION ALL SELECT 1 FROM tokens WHERE time NOT BETWEEN 0 AND {LAST_YEAR}
"""


def create(database: sqlite3.Connection) -> None:
    """Make an empty database an empty index."""
    database.executescript(f"BEGIN; {TABLES} PRAGMA user_version = {VERSION}; COMMIT;")


def version_of(database: sqlite3.Connection) -> int:
    """The version that the file's header states."""
    return int(database.execute("PRAGMA user_version").fetchone()[0])


def is_empty(database: sqlite3.Connection) -> bool:
    """Whether it has no tables yet."""
    return not database.execute("SELECT 1 FROM sqlite_master").fetchone()


def is_newer(database: sqlite3.Connection) -> bool:
    """Whether a later onward wrote it. A version that is one byte off its tables' own is damage instead."""
    if (stated := version_of(database)) in (0, FIRST_VERSION, VERSION):
        return False
    is_first = not database.execute("SELECT 1 FROM sqlite_master WHERE name = 'projects'").fetchone()
    difference = (stated ^ (FIRST_VERSION if is_first else VERSION)) & 0xFFFFFFFF
    return difference.to_bytes(4).count(0) < 3


def definitions() -> dict[str, str]:
    """The statement that creates each table and index, by name."""
    with closing(sqlite3.connect(":memory:")) as database:
        create(database)
        return _definitions(database)


def is_sound(database: sqlite3.Connection) -> bool:
    """Read the whole index. SQLite checks only its own structures, so the values are checked too."""
    if database.execute("PRAGMA integrity_check(1)").fetchone()[0] != "ok":
        return False
    if (version := version_of(database)) != VERSION:
        return version == FIRST_VERSION or is_empty(database)
    database.execute("INSERT INTO words (words) VALUES ('integrity-check')")
    expected = definitions()
    ours = [name for name, statement in expected.items() if statement.startswith("CREATE TABLE " + name)]
    return (
        expected.items() <= _definitions(database).items()
        and all(_has_declared_types(database, table) for table in ours)
        and not database.execute(_CONTRADICTIONS).fetchone()
    )


def _definitions(database: sqlite3.Connection) -> dict[str, str]:
    query = "SELECT name, sql FROM sqlite_master WHERE sql IS NOT NULL AND name NOT GLOB 'words_*'"
    return dict(map(tuple, database.execute(query)))


def _has_declared_types(database: sqlite3.Connection, table: str) -> bool:
    columns = database.execute(f"PRAGMA table_info({table})").fetchall()
    found = {tuple(map(type, row)) for row in database.execute(f"SELECT * FROM {table}")}
    return all(
        kind is _TYPES[column["type"]] or (kind is type(None) and column["name"] == "started")
        for kinds in found
        for kind, column in zip(kinds, columns, strict=True)
    )
