"""Reading one conversation's records out of an agent's database."""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import Any

from onward.hosts.openclaw import tables
from onward.hosts.openclaw.records import Records
from onward.hosts.transcripts import jsonl
from onward.hosts.transcripts.entries import cleaned, translated
from onward.hosts.transcripts.sqlite import Database
from onward.model.transcript import About, Batch, Source

_PAGE = 50  # records


def read(source: Source, cursor: str) -> Iterator[Batch]:
    """The records after the cursor, in at least one batch. It names the last one, to tell a rewrite."""
    with Database(source.path) as store:
        conversation = _Conversation(store, source)
        place, _, remembered = cursor.partition("\t")
        after = int(place.partition(" ")[0] or 0)
        restarted = bool(place) and [place] != list(map(_cursor_at, conversation.rows(after, after + 1)))
        start, place = (after + 1, place) if place and not restarted else (0, "")
        memory = json.loads(remembered) if place and remembered else {}
        translator = Records(source, memory)
        while True:
            rows = conversation.rows(start, limit=_PAGE)
            entries, skipped = translated(rows, lambda row: translator.translate(_record(row)))
            entries = cleaned([About(folder=source.folder)]) + entries
            place = _cursor_at(rows[-1]) if rows else place
            cursor = f"{place}\t{json.dumps(jsonl.storable(memory))}"
            yield Batch(entries=entries, cursor=cursor, skipped=skipped, restarted=restarted)
            if len(rows) < _PAGE:
                return
            start, restarted = rows[-1]["seq"] + 1, False


class _Conversation:
    def __init__(self, store: Database, source: Source) -> None:
        self._store = store
        self._id, self._start, self._end = tables.span(store, source.subagent or source.session)
        self._packed = "event_zstd" if "event_zstd" in store.columns("transcript_events") else "NULL"

    def rows(self, start: int, end: int | None = None, *, limit: int = -1) -> list[Any]:
        query = f"""
            SELECT seq, created_at, substr(event_json, 1, {jsonl.MAX_LINE}) AS plain, {self._packed} AS packed
            FROM transcript_events WHERE session_id = ? AND seq >= ? AND seq < ?
            ORDER BY seq LIMIT ?"""
        end = self._end if end is None else min(end, self._end)
        return self._store.rows(query, self._id, max(start, self._start), end, limit)


def _cursor_at(row: Any) -> str:
    return f"{row['seq']} {row['created_at']}"


def _record(row: Any) -> Any:
    if row["plain"]:
        return json.loads(row["plain"])
    from onward.hosts.transcripts.zstd import decompress

    return json.loads(decompress(row["packed"], jsonl.MAX_LINE))
