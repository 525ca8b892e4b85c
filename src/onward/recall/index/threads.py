"""Writing a thread into the index, and taking one out."""

import sqlite3
import time
import zlib
from collections.abc import Iterable, Iterator, Sequence

from onward.core.text import clip, one_line
from onward.recall.index.tokenize import searchable
from onward.recall.index.turns import Turn

WINDOW = 4  # messages to a passage
PASSAGE_LENGTH = 4000
TITLE_BYTES = 200
LAST_YEAR = 32_000_000_000  # past this, a time is a host's mistake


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
    before = database.execute("SELECT root, turns, title FROM threads WHERE id = ?", [thread]).fetchone()
    added: list[Turn] = []
    for turn in turns:
        turn.time = turn.time if 0 < turn.time < LAST_YEAR else 0
        row = (thread, before["turns"] + len(added) + 1, _key(turn), turn.time, turn.role, turn.text)
        if turn.text and database.execute("INSERT OR IGNORE INTO turns VALUES (?,?,?,?,?,?)", row).rowcount:
            added.append(turn)
    if not added:
        return
    times = [turn.time for turn in added if turn.time] or [0]
    database.execute(
        "UPDATE threads SET turns = turns + ?, title = ?, started = coalesce(started, ?),"
        " ended = max(ended, ?) WHERE id = ?",
        [len(added), _title(before["title"], added), min(times), max(times), thread],
    )
    # The last passage may have room left, and results must not depend on when the index was updated.
    reopened = _remove_passages(database, thread, since=before["turns"])
    _add_passages(database, thread, before["root"], before["turns"] - len(reopened) + 1, reopened + added)


def remove_threads(database: sqlite3.Connection, threads: Iterable[int]) -> None:
    """Take threads out, with all that belongs to them."""
    for thread in threads:
        _remove_passages(database, thread, since=0)
        for table in ("sources", "places", "branches", "turns", "tokens"):
            database.execute(f"DELETE FROM {table} WHERE thread = ?", [thread])
        database.execute("DELETE FROM threads WHERE id = ?", [thread])


def erase_threads(database: sqlite3.Connection, threads: Sequence[int]) -> None:
    """Remove threads so that no trace stays in the file, where deleted words and free pages would linger."""
    if not threads:
        return
    database.execute("PRAGMA secure_delete = ON")
    remove_threads(database, threads)
    database.execute("INSERT INTO words (words) VALUES ('optimize')")
    database.commit()
    database.executescript("VACUUM; BEGIN IMMEDIATE;")


def read_turns(database: sqlite3.Connection, thread: int, first: int, last: int) -> list[Turn]:
    """A run of a thread's turns, by number."""
    rows = database.execute(
        "SELECT role, time, text FROM turns WHERE thread = ? AND number BETWEEN ? AND ? ORDER BY number",
        [thread, first, last],
    )
    return [Turn(**row) for row in rows]


def _key(turn: Turn) -> int:
    origin = f"{turn.role} {turn.key or turn.time}".encode(errors="replace")
    return zlib.crc32(origin) << 31 ^ zlib.crc32(turn.text.encode())


def _title(known: str, turns: list[Turn]) -> str:
    """The last title that the host gave, else the first request."""
    given = [turn.text for turn in turns if turn.role == "title"]
    opening = next((turn.text for turn in turns if turn.role in ("user", "note")), "")
    return clip(one_line((given[-1] if given else known or opening)[: 2 * TITLE_BYTES]), TITLE_BYTES)


def _windows(turns: list[Turn]) -> Iterator[list[Turn]]:
    """Runs of a few messages with the commands among them. Error output stands alone, to rank lower."""
    window: list[Turn] = []
    messages = length = 0
    for turn in turns:
        is_full = messages >= WINDOW or length >= PASSAGE_LENGTH
        if window and (is_full or "error" in (turn.role, window[0].role)):
            yield window
            window, messages, length = [], 0, 0
        window.append(turn)
        messages += turn.role != "command"
        length += len(turn.text)
    yield window


def _words(turns: list[Turn], day: str) -> str:
    return searchable("\n".join([*(turn.text for turn in turns), day]))


def _add_passages(
    database: sqlite3.Connection, thread: int, root: int, first: int, turns: list[Turn]
) -> None:
    for window in _windows(turns):
        moment = max(turn.time for turn in window)
        day = time.strftime("%d %B %Y", time.localtime(moment)).lstrip("0") if moment else ""
        passage = database.execute(
            "INSERT INTO passages VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)",
            [thread, root, first, first + len(window) - 1, moment, day, window[0].role == "error"],
        ).lastrowid
        database.execute("INSERT INTO words (rowid, text) VALUES (?, ?)", [passage, _words(window, day)])
        first += len(window)


def _remove_passages(database: sqlite3.Connection, thread: int, since: int) -> list[Turn]:
    """Remove the passages that reach this turn or a later one, and return the last one's turns."""
    turns: list[Turn] = []
    query = "SELECT id, first, last, day FROM passages WHERE thread = ? AND last >= ? ORDER BY first"
    for passage, first, last, day in database.execute(query, [thread, since]).fetchall():
        turns = read_turns(database, thread, first, last)
        database.execute(
            "INSERT INTO words (words, rowid, text) VALUES ('delete', ?, ?)", [passage, _words(turns, day)]
        )
        database.execute("DELETE FROM passages WHERE id = ?", [passage])
    return turns
