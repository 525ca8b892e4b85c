"""Narrowing the index to a project, a host, a branch or some days; listing sessions; and reading one."""

import sqlite3
import time
from collections.abc import Sequence
from datetime import date, datetime, timedelta

from onward.hosts.command_line import reopen_line
from onward.hosts.registry import host_named
from onward.index.catalog import Catalog
from onward.index.conversations import session_key
from onward.model.errors import OnwardError, UsageError
from onward.model.ids import matches, stem
from onward.model.record import Record
from onward.model.text import clip, count, one_line, printable, size
from onward.model.times import DAY, HOUR, WEEK, to_iso
from onward.project.root import Project
from onward.sessions import lookup
from onward.sessions.account.quoting import shorten

PAGE_BYTES = 8000
_COMMAND_BYTES = 160
TURN_BYTES = 1200
LINE_BYTES = 20  # what printing adds to a turn
INDENT_BYTES = 4  # and to each further line of it
TURNS_BEFORE = 3

_UNITS = {"h": HOUR, "d": DAY, "w": WEEK}
_DAYS_BACK = {"today": 0, "yesterday": 1}
_TURNS = "SELECT * FROM turns WHERE conversation = ? AND number BETWEEN ? AND ? ORDER BY number"


class Selection(Record):
    """Which conversations count. An empty field narrows nothing."""

    project: Project | None = None
    host: str = ""
    branch: str = ""
    since: float = float("-inf")
    until: float = float("inf")
    names: set[str] | None = None  # ids of sessions and handoffs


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
    thread: str = ""  # there too, the id of its thread, if that has other sessions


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


def select(project: Project | None, host: str, branch: str, since: str, until: str) -> Selection:
    """A selection from the filters as they were typed."""
    selection = Selection(project=project, branch=printable(branch))
    if host:
        selection.host = host_named(host).name
    if since:
        selection.since = _moment(since, end_of_day=False)
    if until:
        selection.until = _moment(until, end_of_day=True)
    if selection.since >= selection.until:
        raise UsageError(f"{since} is not before {until}", "swap --since and --until")
    return selection


def _moment(typed: str, *, end_of_day: bool) -> float:
    number, unit = typed[:-1].strip(), typed[-1]
    try:
        if unit in _UNITS and number.isdecimal():
            return time.time() - int(number) * _UNITS[unit]
        text = typed
        if typed in _DAYS_BACK:
            text = str(date.today() - timedelta(days=_DAYS_BACK[typed]))
        moment = datetime.fromisoformat(text)
        if end_of_day and len(text) <= len("2026-03-04"):
            moment += timedelta(days=1)
        return moment.timestamp()
    except (ValueError, OverflowError, OSError):
        fix = "write 2026-03-04, yesterday, or an age such as 3d"
        raise UsageError(f"{typed!r} is not a date", fix) from None


def mark_selected(catalog: Catalog, selection: Selection) -> None:
    """Put the ids of the selected roots into the temporary table `selected`. Days are left to the caller."""
    query = """
        SELECT id, name FROM conversations WHERE id = root AND :host IN ('', host)
        AND (:branch = '' OR id IN (SELECT conversation FROM branches WHERE branch = :branch))
    """
    rows = catalog.database.execute(query, {"host": selection.host, "branch": selection.branch})
    roots = {row["id"] for row in rows if selection.names is None or row["name"] in selection.names}
    if selection.project:
        roots &= catalog.roots_of(selection.project)
    catalog.database.execute("CREATE TEMP TABLE selected (root INTEGER PRIMARY KEY)")
    catalog.database.executemany("INSERT INTO selected VALUES (?)", [[root] for root in roots])


def described(catalog: Catalog, row: sqlite3.Row) -> PastSession:
    """A conversation as users see it."""
    return PastSession(
        id=row["handle"],
        kind=row["kind"],
        session=row["name"],
        host=row["host"],
        timestamp=to_iso(row["ended"]) if row["ended"] else None,
        title=catalog.title_of(row),
        branch=row["branch"],
        folder=catalog.folder_of(row),
        turns=row["turns"],
    )


def list_sessions(catalog: Catalog, selection: Selection, limit: int) -> tuple[list[PastSession], int]:
    """The newest selected sessions that did any work, and how many there are in all."""
    mark_selected(catalog, selection)
    query = """
        SELECT * FROM conversations
        WHERE id IN selected AND kind = 'session' AND turns AND (edited OR NOT idle)
        AND ended >= ? AND started < ? ORDER BY ended DESC, id
    """
    rows = catalog.database.execute(query, [selection.since, selection.until]).fetchall()
    listed = [described(catalog, row) for row in rows[:limit]]
    for session in listed:
        session.reopen = reopen_line(session.host, session.session, session.folder)
    return listed, len(rows)


def find_conversation(catalog: Catalog, typed: str, project: Project) -> sqlite3.Row | None:
    """The session, subagent or session note that somebody means by this id, if the index has its text."""
    database = catalog.database
    session = lookup.find_session(typed, project)
    if session:
        query = "SELECT * FROM conversations WHERE key = ? AND kind = 'session'"
        row: sqlite3.Row | None = database.execute(query, [session_key(session.host, session.id)]).fetchone()
        return row

    # The store has no subagents or notes, and in a sandbox it cannot be refilled.
    typed = one_line(typed).strip("[] ")
    query = """
        SELECT * FROM conversations
        WHERE kind IN ('session', 'note') AND (handle = lower(:typed) OR id = root AND name = :typed)
    """
    rows: list[sqlite3.Row] = database.execute(query, {"typed": typed}).fetchall()
    if len(rows) > 1:
        ours = catalog.roots_of(project)
        rows = [row for row in rows if row["root"] in ours] or rows
    if len(rows) > 1:
        names = ", ".join(f"{row['handle']} ({row['name']})" for row in rows[:5])
        raise OnwardError(f"{typed} could be {count(len(rows), 'session')}", f"choose from {names}")
    return rows[0] if rows else None


def find_handoff(catalog: Catalog, typed: str, project: Project) -> sqlite3.Row | None:
    """One of the project's handoffs as the index has it, which after a second clone may be the last copy."""
    ours = catalog.roots_of(project)
    query = "SELECT * FROM conversations WHERE kind = 'handoff' AND handle = ?"
    rows: list[sqlite3.Row] = catalog.database.execute(query, [printable(stem(typed))]).fetchall()
    for row in rows:
        if row["id"] in ours and matches(typed, row["name"]):
            return row
    return None


def relatives_of(catalog: Catalog, row: sqlite3.Row) -> list[PastSession]:
    """The same session's other conversations that have turns: the session first, then its subagents."""
    query = "SELECT * FROM conversations WHERE root = ? AND id != ? AND turns ORDER BY id != root, started"
    return [described(catalog, each) for each in catalog.database.execute(query, [row["root"], row["id"]])]


def read_page(
    database: sqlite3.Connection, row: sqlite3.Row, around: int | None, start: int | None, *, whole: bool
) -> list[ShownTurn]:
    """Turns from `start` on, or around a turn, until a page is full. The turn asked for gets most room."""
    asked = around if around is not None else start
    if asked is not None and not 1 <= asked <= row["turns"]:
        raise UsageError(f"There is no turn {asked}", f"choose from 1 to {row['turns']}")
    if around:
        first, last = around - TURNS_BEFORE, around + TURNS_BEFORE
    else:
        first, last = start or 1, row["turns"]
    if whole:
        return read_range(database, row, first, last)

    page = []
    spent = 0
    for turn in database.execute(_TURNS, [row["id"], first, last]):
        text = clip(turn["text"], PAGE_BYTES // 2 if turn["number"] == asked else TURN_BYTES)
        spent += size(text) + LINE_BYTES + INDENT_BYTES * text.count("\n")
        if spent > PAGE_BYTES and turn["number"] > (asked or 1):
            break
        page.append(_shown(turn, text))
    return page


def last_turns(database: sqlite3.Connection, row: sqlite3.Row, room: int) -> list[ShownTurn]:
    """The turns that end a session, in so many bytes. Commands are cut short, to leave room for words."""
    page: list[ShownTurn] = []
    query = "SELECT * FROM turns WHERE conversation = ? ORDER BY number DESC"
    for turn in database.execute(query, [row["id"]]):
        is_talk = turn["role"] in ("user", "agent", "plan")
        text = shorten(turn["text"], room * 2 // 3 if is_talk else _COMMAND_BYTES)
        room -= size(text) + LINE_BYTES + INDENT_BYTES * text.count("\n")
        if room < 0 or (is_talk and page and text != turn["text"] and size(text) < TURN_BYTES):
            break
        page.append(_shown(turn, text))
    return page[::-1]


def read_range(database: sqlite3.Connection, row: sqlite3.Row, first: int, last: int) -> list[ShownTurn]:
    """The turns with these numbers, uncut, at a cost that does not grow with the session."""
    return [_shown(turn, turn["text"]) for turn in database.execute(_TURNS, [row["id"], first, last])]


def _shown(turn: sqlite3.Row, text: str) -> ShownTurn:
    return ShownTurn(
        number=turn["number"],
        role=turn["role"],
        timestamp=to_iso(turn["time"]) if turn["time"] else None,
        text=text,
        is_cut=text != turn["text"],
    )
