"""The sessions in an agent's database. It holds credentials too, so every query names its columns.

`/new` keeps the session's id and writes a `reset` record. Each span between resets is a conversation
of its own here: `ID`, then `ID.2`, and so on.
"""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import Any

from onward.hosts.openclaw import paths
from onward.hosts.transcripts.sqlite import Database
from onward.model.transcript import Source

_END = 1 << 62
_FIELD = "CASE WHEN json_valid(event_json) THEN json_extract(event_json, '$.{}') END"
_INDEXED_RESETS = "SELECT seq FROM transcript_event_identities WHERE session_id = ? AND event_type = 'reset'"
_SCANNED_RESETS = (
    f"SELECT seq FROM transcript_events WHERE session_id = ? AND {_FIELD.format('type')} = 'reset'"
)
_WINDOWS = f"""
    SELECT session_id, session_key,
        (SELECT {_FIELD.format("cwd")} FROM transcript_events WHERE session_id = own.session_id
            ORDER BY seq LIMIT 1) AS folder,
        {{parent}} AS parent
    FROM session_windows AS own"""
_PARENT = """(
    SELECT session_id FROM session_windows WHERE session_key = own.spawned_by AND created_at <= own.created_at
    ORDER BY created_at DESC LIMIT 1)"""
_LAST = """
    SELECT seq, created_at FROM transcript_events WHERE session_id = ? AND seq >= ? AND seq < ?
    ORDER BY seq DESC LIMIT 1"""


def conversations(path: str, session_id: str) -> list[str]:
    """The names of a session's conversations, oldest first."""
    if not os.path.isfile(path):
        return [session_id]
    with Database(path) as store:
        return list(_spans(store, session_id)) if store.columns("transcript_events") else [session_id]


def span(store: Database, conversation: str) -> tuple[str, int, int]:
    """A conversation's session id, and the `seq` at which it starts and before which it ends."""
    session_id = session_id_of(conversation)
    return session_id, *_spans(store, session_id).get(conversation, (0, 0))


def session_id_of(conversation: str) -> str:
    """OpenClaw's own id for the session that a conversation is part of."""
    session_id, _, number = conversation.rpartition(".")
    return session_id if session_id and number.isdigit() else conversation


def sources(path: str, session_id: str = "") -> Iterator[Source]:
    """The conversations in a database, or those of one session and its subagents."""
    if not os.path.isfile(path):
        return
    with Database(path) as store:
        if not (columns := store.columns("session_windows")):
            return
        query = _WINDOWS.format(parent=_PARENT if "spawned_by" in columns else "NULL")
        family = f"{query} WHERE ? IN (session_id, parent)"
        windows = store.rows(family, session_id) if session_id else store.rows(query)
        for window in windows:
            yield from _sources(store, window)


def _sources(store: Database, window: Any) -> Iterator[Source]:
    kind = paths.key_parts(window["session_key"])[0]
    for name, (start, end) in _spans(store, window["session_id"]).items():
        for seq, written in store.rows(_LAST, window["session_id"], start, end):
            is_subagent = kind == "subagent"
            parent = is_subagent and window["parent"]
            yield Source(
                host=paths.HOST,
                session=_conversation_at(store, parent, written) if parent else name,
                path=store.path,
                modified=written / 1000,
                stamp=f"{seq} {written}",
                folder=window["folder"] or "",
                subagent=name if is_subagent else "",
                unattended=kind == "cron",
            )


def _conversation_at(store: Database, session_id: str, moment: int) -> str:
    """The conversation that a session was in at that time."""
    spans = _spans(store, session_id).items()
    began = "SELECT 1 FROM transcript_events WHERE session_id = ? AND seq = ? AND created_at <= ?"
    begun = [name for name, (start, _) in spans if store.rows(began, session_id, start, moment)]
    return begun[-1] if begun else session_id


def _spans(store: Database, session_id: str) -> dict[str, tuple[int, int]]:
    query = _INDEXED_RESETS if store.columns("transcript_event_identities") else _SCANNED_RESETS
    starts = [0, *sorted(seq for (seq,) in store.rows(query, session_id))]
    names = [session_id, *(f"{session_id}.{number + 1}" for number in range(1, len(starts)))]
    return dict(zip(names, zip(starts, [*starts[1:], _END], strict=True), strict=True))
