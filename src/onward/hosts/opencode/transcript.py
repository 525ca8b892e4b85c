"""OpenCode's transcripts: in its database since 1.2, and before that in a JSON file for each message.

The database holds credentials too, so only the tables of sessions, messages and parts are ever read.
"""

import json
import os
from collections.abc import Container, Iterator
from typing import Any, NamedTuple

from onward.hosts.opencode.messages import StoredMessage, translate
from onward.hosts.transcripts.entries import MALFORMED, cleaned
from onward.hosts.transcripts.finding import BaseReader, listing
from onward.hosts.transcripts.sqlite import Database, is_written_since
from onward.model.transcript import About, Batch, Entry, Link, Source
from onward.system import files, user_dirs

_UNTITLED = ("New session - ", "Child session - ")

_PAGE = 200  # messages
# Each table of sessions, with its table of messages. Version 2 copies the sessions of version 1 under
# the same ids and leaves the old tables in place, so it comes first.
_TABLES = {"session_v2": "session_message", "session": "message"}
# A session's own `time_updated` stands still while a reply is under way (1.19, 2.2).
_SESSIONS = """
    SELECT s.id, s.parent_id, s.directory, max(s.time_updated, ifnull(m.time_updated, 0), {parts})
    FROM {sessions} s LEFT JOIN {messages} m ON m.id = (
        SELECT id FROM {messages} WHERE session_id = s.id ORDER BY time_created DESC, id DESC LIMIT 1
    )
"""
_LAST_PART = "ifnull((SELECT max(time_updated) FROM part WHERE message_id = m.id), 0)"
# An undo only marks a message. The next prompt deletes it and what follows; a redo clears the mark.
_SESSION = """
    SELECT s.title, m.time_created, m.id FROM {sessions} s LEFT JOIN {messages} m
    ON m.id = CASE WHEN json_valid(s.revert) THEN json_extract(s.revert, '$.messageID') END WHERE s.id = ?
"""
_COPIED_FROM = """
    WITH copy AS (SELECT max(time_created) AS made FROM {messages} WHERE session_id = ? AND time_created < ?)
    SELECT s.id FROM copy, {sessions} s WHERE s.time_created <= made AND s.parent_id IS NULL
    AND EXISTS (SELECT 1 FROM {messages} WHERE session_id = s.id AND time_created = made)
"""


class _Place(NamedTuple):
    """Where a message stands among its session's."""

    created: int
    id: str


_START = _Place(0, "")
_END = _Place((1 << 63) - 1, "")


class _DatabaseSession:
    """One session's messages in an open database, up to the first that the user has taken back."""

    def __init__(self, database: Database, session: str) -> None:
        self.title = ""
        self._database = database
        self._session = session
        self._sessions = "session_v2"
        self._table = "session_message"
        self._undone = _END
        for sessions, messages in _tables_in(database).items():
            rows = database.rows(_SESSION.format(sessions=sessions, messages=messages), session)
            if rows:
                self.title = rows[0]["title"] or ""
                self._sessions = sessions
                self._table = messages
                if rows[0]["id"]:
                    self._undone = _Place(rows[0]["time_created"], rows[0]["id"])
                break

    def places_after(self, place: _Place) -> list[_Place]:
        return self._places("(time_created, id) > (?, ?)", *place)

    def forked_from(self, host: str) -> list[Entry]:
        """Version 2 names a fork's parent. In version 1, that is where its last copy was first written."""
        rows = self._database.rows(f"SELECT * FROM {self._sessions} WHERE id = ?", self._session)
        own = dict(rows[0]) if rows else {}
        began = own.get("time_created")
        if not isinstance(began, int):
            return []
        parent = own.get("fork_session_id")
        if not parent and self._places("time_created < ?", began):
            query = _COPIED_FROM.format(sessions=self._sessions, messages=self._table)
            for (original,) in self._database.rows(query, self._session, began):
                parent = original
        if not parent:
            return []
        return cleaned([Link(kind="fork", host=host, session=str(parent)), About(began=began / 1000)])

    def holds(self, message_id: str) -> bool:
        return bool(self._places("id = ?", message_id))

    def message(self, place: _Place) -> StoredMessage:
        [row] = self._database.rows(f"SELECT * FROM {self._table} WHERE id = ?", place.id)
        data = json.loads(row["data"])
        if self._table == "session_message":
            parts = [{"type": "text", "text": data["text"]}] if "text" in data else data.get("content", ())
            return StoredMessage(kind=row["type"], created=place.created, data=data, parts=parts)
        rows = self._database.rows("SELECT data FROM part WHERE message_id = ? ORDER BY id", place.id)
        parts = [json.loads(part["data"]) for part in rows]
        return StoredMessage(kind=data["role"], created=place.created, data=data, parts=parts)

    def _places(self, condition: str, *parameters: object) -> list[_Place]:
        query = f"""
            SELECT time_created, id FROM {self._table} WHERE session_id = ? AND (time_created, id) < (?, ?)
            AND {condition} ORDER BY time_created, id LIMIT {_PAGE}"""
        return [_Place(*row) for row in self._database.rows(query, self._session, *self._undone, *parameters)]


class _FileSession:
    """One session's messages in the `storage` folder. Their ids sort by time, so a place is an id alone."""

    def __init__(self, path: str, session: str) -> None:
        self._storage = os.path.dirname(os.path.dirname(os.path.dirname(path)))
        self._folder = os.path.join(self._storage, "message", session)
        self._ids = [name.removesuffix(".json") for name in sorted(files.names_in(self._folder))]
        about = _load(path)
        self.title: str = about.get("title", "")
        undone = (about.get("revert") or {}).get("messageID")
        if undone in self._ids:
            del self._ids[self._ids.index(undone) :]

    def places_after(self, place: _Place) -> list[_Place]:
        return [_Place(0, message_id) for message_id in self._ids if message_id > place.id][:_PAGE]

    def forked_from(self, host: str) -> list[Entry]:
        """This layout records no parent."""
        return []

    def holds(self, message_id: str) -> bool:
        return message_id in self._ids

    def message(self, place: _Place) -> StoredMessage:
        data = _load(os.path.join(self._folder, f"{place.id}.json"))
        parts = [_load(path) for path in listing(os.path.join(self._storage, "part", place.id))]
        return StoredMessage(kind=data["role"], created=data["time"]["created"], data=data, parts=parts)


class OpenCodeReader(BaseReader):
    """The reader of OpenCode, or of a fork that has only changed the name."""

    def __init__(self, host: str) -> None:
        self._host = host

    def sources(self, known: Container[str] = (), since: float = 0) -> Iterator[Source]:
        return self._sources(since=since)

    def locate(self, session: str, path: str) -> Source | None:
        """`path` is always empty, since the plugin has none to tell."""
        for source in self._sources(session):
            if not source.subagent:
                return source
        return None

    def read(self, source: Source, cursor: str) -> Iterator[Batch]:
        own_id = source.subagent or source.session
        if source.path.endswith(".json"):
            yield from _read(_FileSession(source.path, own_id), source, cursor)
        else:
            with Database(source.path) as database:
                yield from _read(_DatabaseSession(database, own_id), source, cursor)

    def subagents(self, source: Source) -> Iterator[Source]:
        return (found for found in self._sources(source.session) if found.subagent)

    def _sources(self, session: str = "", since: float = 0) -> Iterator[Source]:
        """All sessions, or the one with this id and its subagents. Stores not written since are left shut."""
        data = os.environ.get("XDG_DATA_HOME") or user_dirs.home(".local", "share")
        folder = os.path.join(data, self._host)
        stores = []
        for path in self._databases(folder):
            if is_written_since(path, since):
                stores.append(self._database_sources(path, session))
        stores.append(self._file_sources(os.path.join(folder, "storage"), session, since))
        # An upgrade leaves the older layout behind, so the first copy of a session hides the others.
        seen = set()
        for store in stores:
            for source in store:
                own_id = source.subagent or source.session
                if own_id not in seen:
                    seen.add(own_id)
                    yield source

    def _databases(self, folder: str) -> list[str]:
        """The database in use, then those of other release channels."""
        in_use = os.environ.get(f"{self._host.upper()}_DB") or f"{self._host}.db"
        names = sorted(files.names_in(folder))
        channels = [name for name in names if name.startswith(f"{self._host}-") and name.endswith(".db")]
        return [os.path.join(folder, name) for name in (in_use, *channels)]

    def _database_sources(self, path: str, session: str) -> Iterator[Source]:
        rows = []
        with Database(path) as database:
            for sessions, messages in _tables_in(database).items():
                parts = _LAST_PART if messages == "message" else "0"
                query = _SESSIONS.format(sessions=sessions, messages=messages, parts=parts)
                if session:
                    rows += database.rows(f"{query} WHERE s.id = ? OR s.parent_id = ?", session, session)
                else:
                    rows += database.rows(query)
        for own_id, parent, folder, updated in rows:
            yield Source(
                host=self._host,
                session=parent or own_id,
                subagent=own_id if parent else "",
                path=path,
                folder=folder,
                modified=updated / 1000,
                stamp=str(updated),
            )

    def _file_sources(self, storage: str, session: str, since: float) -> Iterator[Source]:
        for project in listing(os.path.join(storage, "session")):
            for path in [os.path.join(project, f"{session}.json")] if session else listing(project):
                if files.modified(path) < since:
                    continue
                try:
                    about = _load(path)
                    parent = about.get("parentID")
                    updated = about["time"]["updated"]
                    yield Source(
                        host=self._host,
                        session=parent or about["id"],
                        subagent=about["id"] if parent else "",
                        path=path,
                        folder=about["directory"],
                        modified=updated / 1000,
                        stamp=f"{updated} {files.stamp(os.path.join(storage, 'message', about['id']))}",
                    )
                except (OSError, *MALFORMED):
                    continue


def _read(session: _DatabaseSession | _FileSession, source: Source, cursor: str) -> Iterator[Batch]:
    """A cursor is the place of the last final message, so that a reply under way is read again.

    It also names the last message read. An undo takes that away, and the reading starts again.
    """
    final = _START
    restarted = False
    if cursor:
        created, final_id, *last_read = cursor.split(" ")
        restarted = not all(session.holds(each) for each in (final_id, *last_read) if each)
        if not restarted:
            final = _Place(int(created), final_id)
    title = "" if source.subagent or session.title.startswith(_UNTITLED) else session.title
    last = final
    # Each message names its agent, so a read that starts partway tells the mode again.
    memory = {"planning": False if final == _START else None}
    while True:
        places = session.places_after(last)
        if not places and not restarted:
            return
        if places == [last]:  # an id that is not UTF-8 sorts after its own decoding, for ever
            return
        entries = cleaned([About(folder=source.folder, title=title)])
        if last == _START and not source.subagent:
            entries += session.forked_from(source.host)
        skipped = 0
        for place in places:
            last = place
            try:
                message = session.message(place)
                entries += cleaned(translate(message, source, memory))
                if message.is_final:
                    final = place
            except (OSError, *MALFORMED):
                skipped += 1
        cursor = f"{final.created} {final.id} {last.id}"
        yield Batch(entries=entries, cursor=cursor, skipped=skipped, restarted=restarted)
        restarted = False


def _tables_in(database: Database) -> dict[str, str]:
    return {sessions: messages for sessions, messages in _TABLES.items() if database.columns(sessions)}


def _load(path: str) -> Any:
    with files.open_file(path) as file:
        return json.load(file)


READER = OpenCodeReader("opencode")
