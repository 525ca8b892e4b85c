"""Writing a thread into the index, and taking one out."""

import sqlite3
from collections.abc import Iterable, Sequence

from onward.index.headline import OPENING_TURNS, is_idle, title_of
from onward.index.passages import add_passages, remove_passages
from onward.index.schema import LAST_YEAR
from onward.index.turns import Turn, fingerprint, read_turns
from onward.model.text import one_line


def open_thread(
    database: sqlite3.Connection, key: str, *, kind: str, host: str, name: str, handle: str, root: int = 0
) -> int:
    """The id of the thread with this key, which is created if it is new."""
    if known := database.execute("SELECT id FROM threads WHERE key = ?", [key]).fetchone():
        return int(known[0])
    thread = database.execute(
        "INSERT INTO threads (key, kind, host, name, handle) VALUES (?, ?, ?, ?, ?)",
        [key, kind, one_line(host), one_line(name), handle],
    ).lastrowid
    assert thread
    database.execute("UPDATE threads SET root = ? WHERE id = ?", [root or thread, thread])
    return thread


def set_branch(database: sqlite3.Connection, thread: int, branch: str) -> None:
    """Note a branch that the thread worked on. It is found by all of them, and shown with the last."""
    database.execute("INSERT OR IGNORE INTO branches VALUES (?, ?)", [one_line(branch), thread])
    database.execute("UPDATE threads SET branch = ? WHERE id = ?", [one_line(branch), thread])


def add_turns(database: sqlite3.Connection, thread: int, turns: Iterable[Turn]) -> None:
    """Append the turns that the thread does not have yet, and make them searchable."""
    root, before = database.execute("SELECT root, turns FROM threads WHERE id = ?", [thread]).fetchone()
    query = "SELECT 1 FROM turns WHERE thread = ? AND key = ?"
    new: dict[int, Turn] = {}
    for turn in turns:
        turn.time = turn.time if 0 < turn.time < LAST_YEAR else 0
        key = fingerprint(turn)
        if turn.text and not (before and database.execute(query, [thread, key]).fetchone()):
            new.setdefault(key, turn)
    if added := list(new.values()):
        numbered = enumerate(new.items(), before + 1)
        rows = [(thread, number, key, turn.time, turn.role, turn.text) for number, (key, turn) in numbered]
        database.executemany("INSERT INTO turns VALUES (?, ?, ?, ?, ?, ?)", rows)
        # The last passage may have room left, and results must not depend on when the index was updated.
        reopened = remove_passages(database, thread, since=before)
        add_passages(database, thread, root, before - len(reopened) + 1, reopened + added)
        _describe(database, thread, before, added)


def replace_turns(database: sqlite3.Connection, thread: int, kept: int, turns: Iterable[Turn]) -> None:
    """Keep a thread's first turns, and put these in place of the rest."""
    root = database.execute("SELECT root FROM threads WHERE id = ?", [thread]).fetchone()[0]
    reopened = remove_passages(database, thread, since=kept)
    database.execute("DELETE FROM turns WHERE thread = ? AND number > ?", [thread, kept])
    add_passages(database, thread, root, kept - len(reopened) + 1, reopened)
    database.execute("UPDATE threads SET title = '', started = NULL, ended = 0 WHERE id = ?", [thread])
    _describe(database, thread, 0, read_turns(database, thread, 1, kept))
    add_turns(database, thread, turns)


def remove_text(database: sqlite3.Connection, threads: Iterable[int]) -> None:
    """Take out all that threads said. Their token counts stay, and the folders that rules may name."""
    for thread in threads:
        replace_turns(database, thread, 0, ())
        database.execute("DELETE FROM branches WHERE thread = ?", [thread])
        # A cursor may hold the text of a command that awaits its result.
        database.execute("UPDATE sources SET cursor = '' WHERE thread = ?", [thread])
        database.execute("UPDATE threads SET kind = 'unkept', branch = '' WHERE id = ?", [thread])


def remove_threads(database: sqlite3.Connection, threads: Sequence[int]) -> None:
    """Take threads out, with all that belongs to them."""
    remove_text(database, threads)
    for thread in threads:
        for table in ("sources", "places", "tokens"):
            database.execute(f"DELETE FROM {table} WHERE thread = ?", [thread])
        database.execute("DELETE FROM threads WHERE id = ?", [thread])


def wipe_traces(database: sqlite3.Connection) -> None:
    """Rewrite the file, where removed words would linger in the word table and in free pages."""
    database.execute("INSERT INTO words (words) VALUES ('optimize')")
    database.commit()
    database.executescript("VACUUM; BEGIN IMMEDIATE;")


def _describe(database: sqlite3.Connection, thread: int, before: int, added: list[Turn]) -> None:
    """Bring a thread's own row up to date with the turns that follow its first `before`."""
    earlier = read_turns(database, thread, 1, min(before, OPENING_TURNS)) if before else []
    opening = (earlier + added)[:OPENING_TURNS]
    given = database.execute(
        "SELECT text FROM turns WHERE thread = ? AND role = 'title' ORDER BY number DESC", [thread]
    ).fetchone()
    times = [turn.time for turn in added if turn.time] or [0]
    database.execute(
        "UPDATE threads SET turns = ?, title = ?, idle = ?, started = coalesce(nullif(started, 0), ?),"
        " ended = max(ended, ?) WHERE id = ?",
        [
            before + len(added),
            title_of(opening, given[0] if given else ""),
            is_idle(opening),
            min(times),
            max(times),
            thread,
        ],
    )
