"""The index's tables. It holds text that hosts have since deleted, so it is migrated and never rebuilt."""

import sqlite3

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


def version_of(database: sqlite3.Connection) -> int:
    """How many migrations this index has had."""
    return int(database.execute("PRAGMA user_version").fetchone()[0])


def migrate(database: sqlite3.Connection) -> None:
    """Run the migrations that are due, each wholly or not at all."""
    for version in range(version_of(database), len(MIGRATIONS)):
        database.executescript(f"BEGIN; {MIGRATIONS[version]} PRAGMA user_version = {version + 1}; COMMIT;")
