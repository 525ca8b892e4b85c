"""OpenClaw's transcripts: in each agent's database or, before 2026.7, in a file for each session.

The records are the same in both. The database holds credentials too, so every query names its columns.
"""

import json
import os
import re
from collections.abc import Container, Iterator
from typing import Any

from onward.hosts.jobs import read_state
from onward.hosts.openclaw import HOST, agents, database, key_parts, session_id_of, spans
from onward.hosts.openclaw.records import Records
from onward.hosts.transcripts import jsonl
from onward.hosts.transcripts.entries import MALFORMED, cleaned, translated
from onward.hosts.transcripts.finding import BaseReader, listing, source_at
from onward.hosts.transcripts.sqlite import Database, is_written_since
from onward.hosts.transcripts.translator import storable
from onward.model.errors import OnwardError
from onward.model.transcript import About, Batch, Source

# `/new` renames `ID.jsonl` to `ID.jsonl.reset.TIME`. Trajectories, checkpoints and backups are copies.
_SESSION_FILE = r"([^.]+)\.jsonl(?:\.reset\..*)?"

_PAGE = 50  # records
_WINDOWS = """
    SELECT session_id, session_key, {parent} AS parent, (
        SELECT CASE WHEN json_valid(event_json) THEN json_extract(event_json, '$.cwd') END
        FROM transcript_events WHERE session_id = own.session_id ORDER BY seq LIMIT 1
    ) AS folder
    FROM session_windows AS own"""
_PARENT = """(
    SELECT session_id FROM session_windows WHERE session_key = own.spawned_by AND created_at <= own.created_at
    ORDER BY created_at DESC LIMIT 1)"""
_LAST = """
    SELECT seq, created_at FROM transcript_events WHERE session_id = ? AND seq >= ? AND seq < ?
    ORDER BY seq DESC LIMIT 1"""


class OpenClawReader(BaseReader):
    """The path that a hook tells is that of the agent's folder."""

    def sources(self, known: Container[str] = (), since: float = 0) -> Iterator[Source]:
        for agent in agents():
            yield from _sources(agent, known=known, since=since)

    def locate(self, session: str, path: str) -> Source | None:
        for agent in [path] if os.path.isdir(path) else agents():
            for source in _sources(agent, session_id_of(session)):
                if source.session == session and not source.subagent:
                    return source
        return None

    def read(self, source: Source, cursor: str) -> Iterator[Batch]:
        if _is_in_database(source):
            return _read_database(source, cursor)
        return jsonl.read(source, cursor, Records)

    def subagents(self, source: Source) -> Iterator[Source]:
        """The sessions that this one spawned, which only the database tells."""
        if _is_in_database(source):
            for found in _database_sources(source.path, session_id_of(source.session)):
                if found.subagent and found.session == source.session:
                    yield found


def key_of(session: str) -> str:
    """The key by which OpenClaw reopens a session's chat, such as `agent:main:main`; empty if unknown."""
    session_id = session_id_of(session)
    for agent in agents():
        key = _key_in_database(database(agent), session_id) or _keys_of_files(agent).get(session_id)
        if key:
            return key
    return ""


def _sources(agent: str, session_id: str = "", known: Container[str] = (), since: float = 0) -> list[Source]:
    """An upgrade may leave the files behind, so the database hides their copies."""
    in_files = list(_file_sources(agent, session_id, known, since))
    if not in_files and not is_written_since(database(agent), since):
        return []
    in_database = list(_database_sources(database(agent), session_id))
    hidden = {source.subagent or source.session for source in in_database}
    return in_database + [source for source in in_files if source.session not in hidden]


def _is_in_database(source: Source) -> bool:
    return source.path.endswith(".sqlite")


def _file_sources(agent: str, session_id: str, known: Container[str], since: float) -> Iterator[Source]:
    """An agent's session files, or one session's. Those that are known or older stay unopened."""
    unread = []
    for path in listing(os.path.join(agent, "sessions")):
        named = re.fullmatch(_SESSION_FILE, os.path.basename(path))
        if named and session_id in ("", named[1]):
            source = source_at(path, HOST, named[1])
            if source and source.stamp not in known and source.modified >= since:
                unread.append(source)
    keys = _keys_of_files(agent) if unread else {}
    for source in unread:
        kind = key_parts(keys.get(source.session, ""))[0]
        source.folder = str(jsonl.first_record(source.path).get("cwd") or "")
        source.subagent = source.session if kind == "subagent" else ""
        source.unattended = kind == "cron"
        yield source


def _keys_of_files(agent: str) -> dict[str, str]:
    """Each session's key, from the index beside the files."""
    try:
        index = read_state(os.path.join(agent, "sessions", "sessions.json"))
        return {entry["sessionId"]: key for key, entry in index.items()}
    except (OnwardError, *MALFORMED):
        return {}  # the transcripts are worth reading without it


def _key_in_database(path: str, session_id: str) -> str:
    if not os.path.isfile(path):
        return ""
    with Database(path) as store:
        if not store.columns("session_windows"):
            return ""
        rows = store.rows("SELECT session_key FROM session_windows WHERE session_id = ?", session_id)
    return str(rows[0]["session_key"]) if rows else ""


def _database_sources(path: str, session_id: str) -> Iterator[Source]:
    """The conversations in a database, or those of one session and its subagents."""
    if not os.path.isfile(path):
        return
    with Database(path) as store:
        columns = store.columns("session_windows")
        if not columns:
            return
        query = _WINDOWS.format(parent=_PARENT if "spawned_by" in columns else "NULL")
        for window in store.rows(f"{query} WHERE ? IN ('', session_id, parent)", session_id):
            yield from _conversations_in(store, window)


def _conversations_in(store: Database, window: Any) -> Iterator[Source]:
    kind = key_parts(window["session_key"])[0]
    for name, (start, end) in spans(store, window["session_id"]).items():
        for last in store.rows(_LAST, window["session_id"], start, end):
            session = name
            if kind == "subagent" and window["parent"]:
                session = _conversation_at(store, window["parent"], last["created_at"])
            yield Source(
                host=HOST,
                session=session,
                path=store.path,
                modified=last["created_at"] / 1000,
                stamp=_place_of(last),
                folder=window["folder"] or "",
                subagent=name if kind == "subagent" else "",
                unattended=kind == "cron",
            )


def _conversation_at(store: Database, session_id: str, moment: int) -> str:
    """The conversation that a session was in at that time."""
    had_begun = "SELECT 1 FROM transcript_events WHERE session_id = ? AND seq = ? AND created_at <= ?"
    latest = session_id
    for name, (start, _) in spans(store, session_id).items():
        if store.rows(had_begun, session_id, start, moment):
            latest = name
    return latest


def _read_database(source: Source, cursor: str) -> Iterator[Batch]:
    """A cursor is the last record's place, by which a rewrite is told, then a tab and the memory."""
    conversation = source.subagent or source.session
    session_id = session_id_of(conversation)
    place, _, remembered = cursor.partition("\t")
    with Database(source.path) as store:
        start, end = spans(store, session_id).get(conversation, (0, 0))
        packed = "event_zstd" if "event_zstd" in store.columns("transcript_events") else "NULL"
        query = f"""
            SELECT seq, created_at, substr(event_json, 1, {jsonl.MAX_ROW}) AS plain, {packed} AS packed
            FROM transcript_events WHERE session_id = ? AND seq >= ? AND seq < ? ORDER BY seq LIMIT ?"""
        memory = {}
        restarted = False
        if place:
            last_read = int(place.partition(" ")[0])
            rows = store.rows(query, session_id, max(start, last_read), end, 1)
            if rows and _place_of(rows[0]) == place:
                start = last_read + 1
                memory = json.loads(remembered or "{}")
            else:
                place = ""
                restarted = True
        translator = Records(source, memory)
        while True:
            rows = store.rows(query, session_id, start, end, _PAGE)
            entries, skipped = translated(rows, lambda row: translator.translate(_record_in(row)))
            if rows:
                place = _place_of(rows[-1])
                start = rows[-1]["seq"] + 1
            yield Batch(
                entries=cleaned([About(folder=source.folder)]) + entries,
                cursor=f"{place}\t{json.dumps(storable(memory))}",
                skipped=skipped,
                restarted=restarted,
            )
            if len(rows) < _PAGE:
                return
            restarted = False


def _place_of(row: Any) -> str:
    return f"{row['seq']} {row['created_at']}"


def _record_in(row: Any) -> Any:
    return json.loads(row["plain"] or jsonl.decompress(row["packed"]))


READER = OpenClawReader()
