"""The word table. It matches passages: runs of a few turns."""

import sqlite3
import time
from collections.abc import Iterator

from onward.index.tokenize import searchable
from onward.index.turns import Turn, read_turns

WINDOW = 4  # messages to a passage
PASSAGE_LENGTH = 4000


def add_passages(database: sqlite3.Connection, thread: int, root: int, first: int, turns: list[Turn]) -> None:
    """Make these turns searchable. `first` is the number of the first."""
    passages, words = [], []
    last_id = database.execute("SELECT max(id) FROM passages").fetchone()[0] or 0
    for passage, window in enumerate(_windows(turns), last_id + 1):
        moment = max(turn.time for turn in window)
        day = time.strftime("%d %B %Y", time.localtime(moment)).lstrip("0") if moment else ""
        last = first + len(window) - 1
        passages.append((passage, thread, root, first, last, moment, day, window[0].role == "error"))
        words.append((passage, _words(window, day)))
        first = last + 1
    database.executemany("INSERT INTO passages VALUES (?, ?, ?, ?, ?, ?, ?, ?)", passages)
    database.executemany("INSERT INTO words (rowid, text) VALUES (?, ?)", words)


def remove_passages(database: sqlite3.Connection, thread: int, since: int) -> list[Turn]:
    """Remove the passages that reach this turn or a later one, and return the first one's turns up to it."""
    reopened: list[Turn] = []
    query = "SELECT id, first, last, day FROM passages WHERE thread = ? AND last >= ? ORDER BY first"
    for passage, first, last, day in database.execute(query, [thread, since]).fetchall():
        turns = read_turns(database, thread, first, last)
        database.execute(
            "INSERT INTO words (words, rowid, text) VALUES ('delete', ?, ?)", [passage, _words(turns, day)]
        )
        database.execute("DELETE FROM passages WHERE id = ?", [passage])
        reopened += turns[: max(since - first + 1, 0)]
    return reopened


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
        messages += turn.role not in ("command", "plan")
        length += len(turn.text)
    if window:
        yield window


def _words(turns: list[Turn], day: str) -> str:
    return searchable("\n".join([*(turn.text for turn in turns), day]))
