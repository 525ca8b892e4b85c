"""OpenCode's database, since 1.2. It also holds credentials, so only these five tables are ever read."""

from __future__ import annotations

import json
from collections.abc import Iterator

from onward.hosts.opencode.stored import StoredMessage
from onward.hosts.transcripts.sqlite import Database
from onward.model.transcript import Source

# Each table of sessions, with its table of messages. Version 2 copies the sessions of version 1 under
# the same ids and leaves the old tables in place, so it comes first.
_LAYOUTS = {"session_v2": "session_message", "session": "message"}

# A session's own `time_updated` stands still while a reply is under way (1.19, 2.2).
_SESSIONS = """
    SELECT s.id, s.parent_id, s.directory, max(s.time_updated, ifnull(m.time_updated, 0), {parts})
    FROM {sessions} s LEFT JOIN {messages} m ON m.id = (
        SELECT id FROM {messages} WHERE session_id = s.id ORDER BY time_created DESC, id DESC LIMIT 1
    )
"""
# An undo only marks a message. The next prompt deletes it and what follows; a redo clears the mark.
_SESSION = """
    SELECT s.title, m.time_created, m.id FROM {sessions} s LEFT JOIN {messages} m
    ON m.id = CASE WHEN json_valid(s.revert) THEN json_extract(s.revert, '$.messageID') END WHERE s.id = ?
"""
_LAST_PART = "ifnull((SELECT max(time_updated) FROM part WHERE message_id = m.id), 0)"


def sources(host: str, path: str, session: str = "") -> Iterator[Source]:
    """The sessions in a database: all of them, or the one with this id and its subagents."""
    found: dict[str, Source] = {}
    with Database(path) as database:
        for sessions, messages in _layouts(database):
            parts = _LAST_PART if messages == "message" else "0"
            query = _SESSIONS.format(sessions=sessions, messages=messages, parts=parts)
            asked = (f"{query} WHERE s.id = ? OR s.parent_id = ?", session, session) if session else (query,)
            for own_id, parent, folder, updated in database.rows(*asked):
                source = Source(
                    host=host,
                    session=parent or own_id,
                    subagent=own_id if parent else "",
                    path=path,
                    folder=folder,
                    modified=updated / 1000,
                    stamp=str(updated),
                )
                found.setdefault(own_id, source)
    yield from found.values()


class Conversation(Database):
    """One session's messages. A message's place is when it was created, then its id."""

    def __init__(self, source: Source) -> None:
        super().__init__(source.path)
        self._session = source.subagent or source.session
        self._messages, self.title = "session_message", ""
        self._undone: tuple[float, str] = (float("inf"), "")  # the first place that the user has taken back

    def __enter__(self) -> Conversation:
        for sessions, messages in _layouts(self):
            if rows := self.rows(_SESSION.format(sessions=sessions, messages=messages), self._session):
                title, created, message_id = rows[0]
                self._messages, self.title = messages, title or ""
                self._undone = (created, message_id) if message_id else self._undone
                break
        return self

    def places_after(self, place: tuple[int, str], limit: int) -> list[tuple[int, str]]:
        return self._places("AND (time_created, id) > (?, ?)", *place, limit)

    def holds(self, message_id: str) -> bool:
        return bool(self._places("AND id = ?", message_id, 1))

    def message(self, created: int, message_id: str) -> StoredMessage:
        row = self.rows(f"SELECT * FROM {self._messages} WHERE id = ?", message_id)[0]
        data = json.loads(row["data"])
        if self._messages == "session_message":
            parts = [{"type": "text", "text": data["text"]}] if "text" in data else data.get("content", ())
            return StoredMessage(kind=row["type"], created=created, data=data, parts=parts)
        rows = self.rows("SELECT data FROM part WHERE message_id = ? ORDER BY id", message_id)
        parts = [json.loads(part) for (part,) in rows]
        return StoredMessage(kind=data["role"], created=created, data=data, parts=parts)

    def _places(self, condition: str, *parameters: object) -> list[tuple[int, str]]:
        query = f"""
            SELECT time_created, id FROM {self._messages} WHERE session_id = ? AND (time_created, id) < (?, ?)
            {condition} ORDER BY time_created, id LIMIT ?"""
        return [tuple(row) for row in self.rows(query, self._session, *self._undone, *parameters)]


def _layouts(database: Database) -> list[tuple[str, str]]:
    return [(sessions, messages) for sessions, messages in _LAYOUTS.items() if database.columns(sessions)]
