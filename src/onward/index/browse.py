"""Listing the sessions in the index, and reading one."""

from __future__ import annotations

import sqlite3
from collections.abc import Sequence
from typing import Any

from onward.hosts.command_line import reopen_line
from onward.index.erasing import hidden_roots
from onward.index.filters import Selection, selected_roots
from onward.index.places import threads_of
from onward.model.errors import OnwardError, UsageError
from onward.model.ids import matches, stem
from onward.model.record import Record
from onward.model.text import clip, count, one_line, size
from onward.model.times import to_iso
from onward.project.root import Project

SHORTEST_PREFIX = 8
PAGE_BYTES = 8000
TURN_BYTES = 1200
LINE_BYTES = 20  # what printing adds to a turn
TURNS_BEFORE = 3

_TURNS = "SELECT * FROM turns WHERE thread = ? AND number BETWEEN ? AND ? ORDER BY number"


class PastSession(Record):
    """A session in the index. Handoffs and session notes are described alike."""

    id: str  # short, for `show` and `forget`
    kind: str  # "session", "handoff" or "note"
    session: str  # the host's id for it; else the handoff's id or the note's path
    host: str
    timestamp: str | None  # of its last turn
    title: str
    branch: str
    folder: str
    turns: int
    reopen: str = ""  # in a list of sessions, the command line that reopens it in its host


class ShownTurn(Record):
    """One turn of a past session."""

    number: int
    role: str  # "user", "agent", "command", "error", "plan", "title" or "note"
    timestamp: str | None
    text: str
    is_cut: bool


class Excerpt(Record):
    """Some turns of a session or a session note."""

    session: PastSession
    turns: Sequence[ShownTurn]
    notices: Sequence[str] = ()


def described(row: sqlite3.Row) -> dict[str, Any]:
    """The fields of a PastSession, from a row of `threads`."""
    return {
        **{name: row[name] for name in ("kind", "host", "title", "branch", "folder", "turns")},
        "id": row["handle"],
        "session": row["name"],
        "timestamp": to_iso(row["ended"]) if row["ended"] else None,
    }


def list_sessions(
    database: sqlite3.Connection, selection: Selection, limit: int
) -> tuple[list[PastSession], int]:
    """The newest selected sessions that did any work, and how many there are in all."""
    rows = database.execute(
        "SELECT *, count(*) OVER () AS total FROM threads WHERE id IN (SELECT value FROM json_each(?))"
        " AND kind = 'session' AND turns AND (edited OR NOT idle) AND ended >= ? AND started < ?"
        " ORDER BY ended DESC LIMIT ?",
        [selected_roots(database, selection), selection.since, selection.until, limit],
    ).fetchall()
    listed = [
        PastSession(**described(row), reopen=reopen_line(row["host"], row["name"], row["folder"]))
        for row in rows
    ]
    return listed, rows[0]["total"] if rows else 0


def find_thread(database: sqlite3.Connection, typed: str, project: Project | None) -> sqlite3.Row | None:
    """The session or note with this short id, this whole id, or an id that starts so."""
    typed = one_line(typed).strip("[] ")
    handles = [typed.lower(), typed.lower().removeprefix("u")]  # an unsaved session's notice has the "u"
    rows: list[sqlite3.Row] = database.execute(
        "SELECT * FROM threads WHERE kind IN ('session', 'note')"
        " AND (handle IN (?, ?) OR id = root AND (name = ?3 OR ?4 AND instr(name, ?3) = 1))",
        [*handles, typed, len(typed) >= SHORTEST_PREFIX],
    ).fetchall()
    hidden = hidden_roots(database)
    rows = [row for row in rows if row["root"] not in hidden]
    rows = [row for row in rows if row["name"] == typed] or rows
    if len(rows) > 1 and project:
        ours = set(threads_of(database, project))
        rows = [row for row in rows if row["root"] in ours] or rows
    if len(rows) > 1:
        names = ", ".join(f"{row['handle']} ({row['name']})" for row in rows[:5])
        raise OnwardError(f"{typed} could be {count(len(rows), 'session')}", f"choose from {names}")
    return rows[0] if rows else None


def find_handoff(database: sqlite3.Connection, typed: str, project: Project) -> sqlite3.Row | None:
    """One of the project's handoffs as the index has it, which after a second clone may be the last copy."""
    ours = set(threads_of(database, project)) - set(hidden_roots(database))
    rows = database.execute("SELECT * FROM threads WHERE kind = 'handoff' AND handle = ?", [stem(typed)])
    return next((row for row in rows if row["id"] in ours and matches(typed, row["name"])), None)


def find_session(database: sqlite3.Connection, typed: str, project: Project | None) -> PastSession | None:
    """The description of the session or note with this id."""
    thread = find_thread(database, typed, project)
    return PastSession(**described(thread)) if thread else None


def read_page(
    database: sqlite3.Connection, thread: sqlite3.Row, around: int | None, start: int | None, *, whole: bool
) -> Sequence[ShownTurn]:
    """Turns from `start` on, or around a turn, until a page is full. The turn asked for gets most room."""
    asked = around if around is not None else start
    if asked is not None and not 1 <= asked <= thread["turns"]:
        raise UsageError(f"There is no turn {asked}", f"choose from 1 to {thread['turns']}")
    first = around - TURNS_BEFORE if around else start or 1
    last = around + TURNS_BEFORE if around else thread["turns"]
    page: list[ShownTurn] = []
    spent = 0
    for row in database.execute(_TURNS, [thread["id"], first, last]):
        room = PAGE_BYTES // 2 if row["number"] == asked else TURN_BYTES
        text = row["text"] if whole else clip(row["text"], room)
        spent += size(text) + LINE_BYTES + 4 * text.count("\n")
        if spent > PAGE_BYTES and not whole and row["number"] > (asked or 1):
            break
        page.append(_shown(row, text))
    return page


def read_range(database: sqlite3.Connection, thread: sqlite3.Row, first: int, last: int) -> list[ShownTurn]:
    """The turns with these numbers, uncut, at a cost that does not grow with the session."""
    return [_shown(row, row["text"]) for row in database.execute(_TURNS, [thread["id"], first, last])]


def _shown(row: sqlite3.Row, text: str) -> ShownTurn:
    timestamp = to_iso(row["time"]) if row["time"] else None
    return ShownTurn(
        number=row["number"], role=row["role"], timestamp=timestamp, text=text, is_cut=text != row["text"]
    )
