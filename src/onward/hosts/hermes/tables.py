"""Reading one session out of Hermes's `state.db`."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from onward.hosts.hermes.messages import Translator
from onward.hosts.hermes.notices import SUMMARY_OPENINGS
from onward.hosts.transcripts.entries import cleaned, translated
from onward.hosts.transcripts.jsonl import MAX_LINE, amount
from onward.hosts.transcripts.sqlite import Database
from onward.model.transcript import About, Batch, Entry, Source, Tokens, Undo

_PAGE = 100  # rows
# Enough rows before a cursor to hold the commands whose results follow it.
_LEAD_IN = 20
# A compaction writes its summary and its copies of the kept rows a microsecond apart.
_BURST_SECONDS = 0.01
_IS_SUMMARY = " OR ".join(f"content LIKE '{opening}%'" for opening in SUMMARY_OPENINGS)
_ROW = f"""
    SELECT id, role, timestamp, tool_calls, tool_call_id, tool_name, finish_reason,
        substr(CAST(content AS BLOB), 1, {MAX_LINE}) AS content
    FROM messages WHERE id = ?"""


def read(source: Source, cursor: str) -> Iterator[Batch]:
    """The rows after the cursor, which is the id of the last row read, in at least one batch."""
    with Database(source.path) as store:
        session = _Session(store, source)
        last = int(cursor or 0)
        # A gateway's `/retry` writes the whole session again, under new ids.
        restarted = bool(last) and not session.ids("AND id = ?", last)
        lead_in = session.kept_ids("AND id <= ? ORDER BY id DESC LIMIT ?", 0 if restarted else last, _LEAD_IN)
        undone = session.undone(max(lead_in, default=0), last)
        last = max(lead_in, default=0)
        session.translate(lead_in)
        ids = session.kept_ids("AND id > ?", last)
        for start in range(0, len(ids) or 1, _PAGE):
            entries, skipped = session.translate(page := ids[start : start + _PAGE])
            totals = session.tokens() if start + _PAGE >= len(ids) else []
            last = max(page, default=last)
            entries = [*session.about(), *undone, *entries, *totals]
            yield Batch(entries=entries, cursor=str(last), skipped=skipped, restarted=restarted)
            undone, restarted = [], False


class _Session:
    def __init__(self, store: Database, source: Source) -> None:
        self._store, self._source = store, source
        self._id = source.subagent or source.session
        self._translator = Translator(is_subagent=bool(source.subagent))
        can_undo = "compacted" in store.columns("messages")
        self._is_kept = "AND (active OR compacted)" if can_undo else ""

    def ids(self, clauses: str, *parameters: object) -> list[int]:
        query = f"SELECT id FROM messages WHERE session_id = ? {clauses}"
        return sorted(row["id"] for row in self._store.rows(query, self._id, *parameters))

    def kept_ids(self, clauses: str, *parameters: object) -> list[int]:
        return self.ids(f"{self._is_kept} {clauses}", *parameters)

    def undone(self, last_kept: int, last: int) -> list[Entry]:
        """`/undo` switches off the latest rows: here, those read after the last one that it kept."""
        query = (
            "SELECT min(timestamp), max(timestamp) FROM messages WHERE session_id = ? AND id > ? AND id <= ?"
        )
        since, until = self._store.rows(query, self._id, last_kept, last)[0]
        return [Undo(time=until + 1e-6, since=since)] if since else []

    def translate(self, ids: list[int]) -> tuple[list[Entry], int]:
        rows = (row for row_id in ids for row in self._store.rows(_ROW, row_id))
        return translated(rows, lambda row: () if self._is_copy(row) else self._translator.translate(row))

    def about(self) -> list[Entry]:
        rows = self._store.rows("SELECT title FROM sessions WHERE id = ?", self._source.session)
        return cleaned(About(folder=self._source.folder, title=row["title"] or "") for row in rows)

    def tokens(self) -> list[Entry]:
        """Hermes keeps totals only, so a session counts on the day that it was last active."""
        table, key = "session_model_usage", "session_id"  # unlike `sessions`, has titles and summaries too
        if not self._store.columns(table):
            table, key = "sessions", "id"
        query = f"""
            SELECT total(input_tokens + cache_read_tokens + cache_write_tokens), total(cache_read_tokens),
                total(output_tokens) FROM {table} WHERE {key} = ?"""
        used, cached, output = map(amount, self._store.rows(query, self._id)[0])
        time = self._source.modified
        return (
            [Tokens(time=time, key=self._id, input=used, cached_input=cached, output=output)] if used else []
        )

    def _is_copy(self, row: Any) -> bool:
        """Whether a compaction wrote this row again. The prompt that set one off is written only then."""
        time = row["timestamp"]
        summaries = self.ids(
            f"AND timestamp BETWEEN ? AND ? AND role != 'tool' AND ({_IS_SUMMARY})",
            time - _BURST_SECONDS,
            time + _BURST_SECONDS,
        )
        if not summaries or row["id"] in summaries:
            return False
        same = "AND id < ? AND role = 'user' AND CAST(content AS BLOB) = ? ORDER BY timestamp DESC LIMIT 1"
        return row["role"] != "user" or bool(self.ids(same, row["id"], row["content"]))
