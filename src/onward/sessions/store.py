"""The one store of sessions: a row for each on this machine, and the places where projects have been."""

import json
import os
from collections.abc import Collection, Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress

from onward.migrations import sessions as released
from onward.model.ids import digest, session_handle
from onward.model.record import Record, fields
from onward.model.transcript import Ending
from onward.project.identity import identity
from onward.project.root import OPT_IN, Project, find_project
from onward.sessions import journal
from onward.sessions.database import Database, Row, Statement, StoreError
from onward.system import files
from onward.system.locks import BusyError, Lock
from onward.system.user_dirs import data_path

SHORTEST_PREFIX = 8
_LOCK_SECONDS = 3
_MOST_PARAMETERS = 999  # in a query, before SQLite 3.32
_EDITS_KEPT = 200
# Only where a project has been ties its old sessions to an excluded folder, so that has a safe copy.
_PROJECTS_COPY = "projects.json"
_TABLES = {
    "sessions": """
        host TEXT NOT NULL,
        id TEXT NOT NULL,
        handle TEXT NOT NULL,
        owner TEXT NOT NULL DEFAULT '',
        root TEXT NOT NULL DEFAULT '',
        folder TEXT NOT NULL DEFAULT '',
        transcript TEXT NOT NULL DEFAULT '',
        title TEXT NOT NULL DEFAULT '',
        seen REAL NOT NULL DEFAULT 0,
        briefing TEXT NOT NULL DEFAULT '',
        cursor TEXT NOT NULL DEFAULT '',
        hooks TEXT NOT NULL DEFAULT '{}',  -- the other fields of a Session, as JSON
        UNIQUE (host, id)
    """,
    "projects": "identity TEXT NOT NULL UNIQUE, record TEXT NOT NULL",
}
_INDEXES = (
    "sessions (handle)",
    "sessions (owner)",
    "sessions (id)",
    "sessions (seen)",
    "sessions (host, owner, folder, id)",
)
_COLUMNS = ("host", "id", "owner", "root", "folder", "transcript", "title", "seen", "briefing", "cursor")


class Session(Record):
    """One conversation in one host."""

    host: str
    id: str
    owner: str = ""  # the identity of the project where it started
    root: str = ""  # the work tree where a hook first saw it
    folder: str = ""  # where its transcript says that it started
    transcript: str = ""
    title: str = ""

    # What its hooks saw.
    seen: float = 0  # when one last ran
    branch: str = ""
    branch_read: float = 0  # when a turn's end last asked git for it
    unattended: bool = False  # a scheduled run
    job: str = ""  # its job's name
    agent: str = ""  # the role that ONWARD_AGENT gave it
    in_server: bool = False  # see Host.runs_in_shared_server
    shared: bool = False  # a group chat
    ending: Ending | None = None  # None while it goes on, or if it was killed
    mid_turn: bool = False  # a prompt came, and no turn end since
    process: str = ""  # its host's process, for `processes.is_alive`
    caught_up: float = 0  # when a hook last looked for new handoffs

    # What it was told.
    shown: Sequence[str] = ()  # ids of the notes in its briefings
    notices: Sequence[tuple[str, str, float]] = ()  # the unsaved work in them: its id, branch and time
    waiting: str = ""  # the cause of a start whose briefing waits for the next prompt
    briefing: str = ""  # the last one, kept for hosts that need it again on every turn
    briefed_on: str = ""  # a checksum of the state that it was last briefed on
    briefed_at: float = 0
    context: str | None = None  # see Event.context
    told: Sequence[str] = ()  # short ids of the items that it has had since; a subagent's follow its id
    noted: Sequence[tuple[str, int]] = ()  # the bytes of notes on files, by subagent; "" is the session
    rule_reminders: int = 0

    # Several hooks may deliver one event, which is answered once.
    answered: str = ""  # the start or prompt that was answered last
    occasion: str = ""  # of that start: see Event.occasion
    subagents: Sequence[tuple[str, float]] = ()  # the last few that started, and when

    # What it has done since its last save.
    saved: float = 0
    turns: int = 0
    reminded: Sequence[str] = ()  # the reasons to save that it has been given

    edited: Sequence[tuple[str, float]] = ()  # a checksum of each file's path, and its last edit's time
    edits_read: int = 0  # how many of its journal's edits are among them
    warned: Sequence[str] = ()  # those of which it has heard that another session edited them too

    # What it has left.
    tokens: int = 0  # in its context
    window: int = 0  # how many that can hold
    cursor: str = ""  # how far its transcript has been read for these
    read_size: int = 0  # the transcript's size then
    pressed: Sequence[str] = ()  # what it has been told is running out

    @property
    def handle(self) -> str:
        return session_handle(self.host, self.id)

    def role(self) -> str:
        """The role that its launcher gave it. Some hosts withhold the variable from an MCP server."""
        variable = "" if self.in_server else os.environ.get("ONWARD_AGENT", "")
        return variable.strip() or self.agent

    def note_edit(self, path: str, time: float) -> None:
        key = file_key(path)
        others = [edit for edit in self.edited if edit[0] != key]
        self.edited = [*others, (key, time)][-_EDITS_KEPT:]
        self.seen = max(self.seen, time)

    def end_turn(self, ending: Ending | None) -> None:
        self.ending = ending
        self.mid_turn = False
        self.answered = ""


class KnownProject(Record):
    """A project on this machine, as it was last seen."""

    root: str  # of its main work tree
    folders: Sequence[str]  # every root that it has had, removed work trees included
    moved_from: Sequence[str] = ()  # the earlier roots of its main work tree
    kin: str = ""  # what a project made anew at its place shares with it, as a second clone does


def file_key(path: str) -> str:
    """Stands for an absolute path. It is a checksum, so that a private session leaves no names."""
    return digest(os.path.normpath(path).encode(errors="replace"))


def store_path() -> str:
    """The store's file."""
    return data_path("sessions.sqlite3")


def load(host: str, session: str) -> Session | None:
    """A session, if a hook or a reader has met it."""
    found = _select("host = ? AND id = ?", host, session)
    return found[0] if found else None


def matching(typed: str) -> list[Session]:
    """The sessions that somebody may mean by this handle, notice id, id or start of an id, latest first."""
    typed = typed.strip("[] ")
    handle = typed.lower()
    found = _select("id = ? OR handle IN (?, ?)", typed, handle, handle.removeprefix("u"))
    if not found and len(typed) >= SHORTEST_PREFIX:
        return _select("instr(id, ?) = 1", typed)
    return found


def sessions_of(owners: Collection[str]) -> list[Session]:
    """The sessions of the projects with these identities, latest first. The empty one stands for none."""
    marks = ", ".join("?" * len(owners))
    return _select(f"owner IN ({marks})", *owners)


def every_session() -> list[Session]:
    """All the sessions on this machine, latest first."""
    return _select("1")


def outlines(ids: Sequence[str] | None = None) -> list[Session]:
    """The place and title of at least these sessions, or of all. What their hooks saw is slower to read."""
    query = "SELECT host, id, owner, root, folder, transcript, title FROM sessions"
    if ids is None or len(ids) > _MOST_PARAMETERS:
        return [Session(**row) for row in _open().read(query)]
    marks = ", ".join("?" * len(ids))
    return [Session(**row) for row in _open().read(f"{query} WHERE id IN ({marks})", *ids)]


def ids_by_start(host: str) -> dict[tuple[str, str], list[str]]:
    """The ids of a host's sessions whose transcripts have been read, by their owner and first folder."""
    # Joined by SQLite, since a row for each of thousands of sessions takes five times as long.
    query = """
        SELECT owner, folder, group_concat(id, char(10)) AS ids FROM sessions
        WHERE host = ? AND folder != '' AND typeof(id) = 'text' GROUP BY owner, folder
    """
    return {(row["owner"], row["folder"]): row["ids"].split("\n") for row in _open().read(query, host)}


def titled() -> list[Session]:
    """The sessions that have a title."""
    return _select("title != ''")


def seen_outside(folders: dict[str, str]) -> list[Session]:
    """The sessions whose transcript a hook was told of, and is not below its host's usual folder."""
    condition = "root != '' AND transcript != ''"
    parameters: list[str] = []
    for host, folder in folders.items():
        condition += " AND NOT (host = ? AND instr(transcript, ?) = 1)"
        parameters += [host, folder]
    return _select(condition, *parameters)


def seen_since(moment: float) -> list[Session]:
    """The sessions for which a hook has run since then, latest first."""
    journaled = [session for _, session in journal.sessions()]
    marks = ", ".join("?" * len(journaled))
    found = _select(f"seen > ? OR id IN ({marks})", moment, *journaled)
    return [session for session in found if session.seen > moment]


def save(session: Session) -> None:
    """Keep what hooks know of a session. Its place and title are `register`'s, once it has any."""
    hooks = {name: value for name, value in vars(session).items() if name not in _COLUMNS}
    update = """
        UPDATE sessions SET seen = ?, briefing = ?, cursor = ?, hooks = ?,
            transcript = coalesce(nullif(?, ''), transcript),
            owner = coalesce(nullif(owner, ''), ?),
            root = coalesce(nullif(root, ''), ?)
        WHERE host = ? AND id = ?
    """
    values = [session.seen, session.briefing, session.cursor, json.dumps(hooks)]
    place = [session.transcript, session.owner, session.root]
    _open().write([_insert(session), (update, [*values, *place, session.host, session.id])])


def register(sessions: Iterable[Session]) -> None:
    """Keep the owner, folder, transcript and title of each session. An empty value changes nothing."""
    update = """
        UPDATE sessions SET
            owner = coalesce(nullif(?, ''), owner),
            folder = coalesce(nullif(?, ''), folder),
            transcript = coalesce(nullif(?, ''), transcript),
            title = coalesce(nullif(?, ''), title)
        WHERE host = ? AND id = ?
    """
    statements = []
    for each in sessions:
        values = [each.owner, each.folder, each.transcript, each.title, each.host, each.id]
        statements += [_insert(each), (update, values)]
    if statements:
        _open().write(statements)


def erase_text(sessions: Iterable[Session]) -> None:
    """Remove these sessions' titles, and every kept briefing, since any of those may quote them."""
    statements: list[Statement] = [("UPDATE sessions SET briefing = '' WHERE briefing != ''", [])]
    for each in sessions:
        query = "UPDATE sessions SET title = '', cursor = '' WHERE host = ? AND id = ?"
        statements.append((query, [each.host, each.id]))
        journal.erase_names(each.host, each.id)
    if os.path.exists(store_path()):
        _open().write(statements)


def drop_leftovers(before: float) -> None:
    """Drop what only a running session needs, for those that no hook has seen since then."""
    for host, name in journal.sessions():
        session = load(host, name)
        if session and session.seen >= before:
            continue
        if session:
            save(session)  # with what its journal says
        journal.remove(host, name)
    query = "UPDATE sessions SET briefing = '', cursor = '' WHERE seen < ? AND briefing || cursor != ''"
    _open().write([(query, [before])])


def known_projects() -> dict[str, KnownProject]:
    """Every project that a hook or a reader has met, by identity. Some may be gone."""
    copied = files.read_cache(data_path(_PROJECTS_COPY)) or {}
    known = {name: KnownProject(**record) for name, record in copied.items()}
    for row in _open().read("SELECT * FROM projects"):
        with suppress(ValueError, TypeError):  # a damaged one is written again when the project is next met
            known[row["identity"]] = KnownProject(**json.loads(row["record"]))
    return known


def save_project(name: str, project: KnownProject) -> None:
    """Keep where the project with this identity is and has been."""
    _open().write([("INSERT OR REPLACE INTO projects VALUES (?, ?)", [name, json.dumps(fields(project))])])
    files.write_cache(data_path(_PROJECTS_COPY), known_projects())


def remove_projects(names: Collection[str]) -> None:
    """Drop the projects with these identities, and their sessions."""
    for session in sessions_of(names):
        journal.remove(session.host, session.id)
    statements: list[Statement] = []
    for name in names:
        statements.append(("DELETE FROM projects WHERE identity = ?", [name]))
        statements.append(("DELETE FROM sessions WHERE owner = ?", [name]))
    if os.path.exists(store_path()):
        _open().write(statements)
    if os.path.exists(data_path(_PROJECTS_COPY)):
        others = {name: project for name, project in known_projects().items() if name not in names}
        files.write_cache(data_path(_PROJECTS_COPY), others)


def home_of(session: Session, here: Project | None) -> Project | None:
    """The project that a session's hooks serve: `here`, if that is a work tree of it."""
    if here and session.owner and identity(here) == session.owner:
        return here
    if not os.path.isdir(session.root):
        return None
    home = find_project(session.root)
    return home if home.is_opted_in() and identity(home) == session.owner else None


def locked(host: str, session: str) -> AbstractContextManager[None]:
    """Have a session's other events wait, since hosts fire them at once. A stuck hook holds up nobody."""
    # Sessions share a few lock files, which therefore never need pruning.
    path = data_path("locks", session_handle(host, session)[0])
    try:
        os.makedirs(data_path(), mode=0o700, exist_ok=True)
        return Lock(path, _LOCK_SECONDS)
    except (OSError, BusyError):
        return nullcontext()


def take_over_records(project: Project) -> list[Session]:
    """Move the records that an earlier release kept in this project into the store.

    Returns them if that cannot be done, as in a sandbox.
    """
    folders = [project.private("sessions"), project.local("sessions")]
    if not released.has_records(*folders) or not project.is_opted_in():
        return []
    records = released.session_records(*folders, seal=files.stamp(project.private(OPT_IN)))
    sessions = [Session(**record, owner=identity(project)) for record in records]
    try:
        for session in sessions:
            known = load(session.host, session.id)
            if not known or known.seen < session.seen:
                save(session)
    except StoreError:
        return sessions
    released.remove_records(*folders)
    return []


def _open() -> Database:
    database = Database(store_path(), _TABLES, _INDEXES)
    if released.has_sightings():
        with suppress(StoreError):  # in a sandbox; the next hook does it
            _take_over_sightings(database)
    return database


def _take_over_sightings(database: Database) -> None:
    database.write(_insert(Session(**record)) for record in released.sightings())
    released.remove_sightings()


def _insert(session: Session) -> Statement:
    query = """
        INSERT OR IGNORE INTO sessions (host, id, handle, owner, root, transcript) VALUES (?, ?, ?, ?, ?, ?)
    """
    return query, [session.host, session.id, session.handle, session.owner, session.root, session.transcript]


def _select(condition: str, *parameters: object) -> list[Session]:
    rows = _open().read(f"SELECT * FROM sessions WHERE {condition}", *parameters)
    sessions = [_session(row) for row in rows]
    journaled = journal.sessions()
    for session in sessions:
        if (session.host, session.id) in journaled:
            _apply_journal(session)
    return sorted(sessions, key=lambda session: -session.seen)


def _apply_journal(session: Session) -> None:
    for path, time in journal.edits_after(session.host, session.id, session.edits_read):
        session.note_edit(path, time)
        session.edits_read += 1
    ended = journal.turn_ended(session.host, session.id)
    if ended and session.mid_turn:
        session.end_turn(None)
        session.seen = max(session.seen, ended)


def _session(row: Row) -> Session:
    columns = {name: row[name] for name in _COLUMNS}
    try:
        return Session(**columns, **json.loads(row["hooks"]))
    except (ValueError, TypeError):  # damaged; the session is briefed again
        return Session(**columns)
