"""Hermes's sessions, in the `state.db` of each profile."""

import json
import os
import re
from collections.abc import Container, Iterator
from typing import Any

from onward.hosts.hermes import HOST, SUMMARY_OPENINGS, homes, text_of, typed
from onward.hosts.transcripts import jsonl
from onward.hosts.transcripts.calls import Call, Toolbox
from onward.hosts.transcripts.entries import Json, amount, between, cleaned, plan_of, translated
from onward.hosts.transcripts.finding import BaseReader
from onward.hosts.transcripts.prompts import prompt_entries, slash_command, user_answer
from onward.hosts.transcripts.sqlite import Database, is_written_since
from onward.model.ids import digest
from onward.model.transcript import (
    About,
    Batch,
    Edit,
    Entry,
    Link,
    Mark,
    Message,
    Source,
    Subagent,
    Summary,
    Tokens,
    Undo,
)

_IN_PARTS = b"\0json:"
_WAKING = ("[IMPORTANT: ", "[Continuing toward")
_SKILL = r'\[IMPORTANT: The user has invoked the "/?([^"\n]{1,200})"'
_DELEGATION = r"\[ASYNC DELEGATION (?:BATCH )?COMPLETE — (\S{1,100})\]"
# What the user types mid-turn is added to the latest result.
_STEER = r"(?s)\n\n\[OUT-OF-BAND USER MESSAGE[^\]\n]*\]\n(.*?)(?:\n\[/OUT-OF-BAND USER MESSAGE\]|\Z)"
_TOOLBOX = Toolbox(
    shells=("terminal",),
    editors=("write_file", "patch"),
    delegators=("delegate_task",),
    readers=(
        *("read_file", "search_files", "web_search", "web_extract", "vision_analyze", "session_search"),
        *("skill_view", "skills_list", "browser_snapshot", "process", "todo", "clarify"),
    ),
)
_NO_ANSWER = ("The user did not provide a response", "[")
_INTERRUPTED = "Operation interrupted"

_PAGE = 100  # rows
# Enough rows before a cursor to hold the commands whose results follow it.
_LEAD_IN = 20
# A compaction writes its summary and its copies of the kept rows a microsecond apart.
_BURST_SECONDS = 0.01
_IS_SUMMARY = " OR ".join(f"content LIKE '{opening}%'" for opening in SUMMARY_OPENINGS)
_ROW = f"""
    SELECT id, role, timestamp, tool_calls, tool_call_id, tool_name, finish_reason,
        substr(CAST(content AS BLOB), 1, {jsonl.MAX_ROW}) AS content
    FROM messages WHERE id = ?"""
_SESSIONS = """
    SELECT id, source, parent_session_id, {cwd} AS cwd, title, message_count, input_tokens, {undos} AS undos,
        (SELECT max(timestamp) FROM messages WHERE session_id = sessions.id) AS modified
    FROM sessions WHERE modified {condition}"""


class _Rows:
    """Turns rows into entries, in order: a result does not repeat its call."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._calls: dict[str, Call] = {}

    def translate(self, row: Any) -> Iterator[Entry]:
        """A row's entries."""
        time = float(row["timestamp"])
        content = row["content"] or b""
        if content.startswith(_IN_PARTS):
            text = text_of(json.loads(content.removeprefix(_IN_PARTS)))
        else:
            text = content[: jsonl.MAX_LINE].decode(errors="replace")
        # Ids are new in each copy of a row that a branch or a rewrite makes; times are not.
        key = f"{time!r} {digest(content[: jsonl.MAX_LINE])}"
        if row["role"] == "tool":
            yield from self._result(row["tool_name"], row["tool_call_id"], text, time)
            yield from self._steering(text, time, key)
        elif text.startswith(SUMMARY_OPENINGS):
            yield Mark(time=time, kind="compacted")
            yield Summary(time=time, text=_summary(text), key=key)
        elif row["role"] == "user":
            yield from self._prompt(text, time, key)
        elif row["role"] == "assistant" and text.startswith(_INTERRUPTED) and not row["finish_reason"]:
            yield Mark(time=time, kind="interrupted")
        elif row["role"] == "assistant":
            yield Message(role="agent", time=time, text=text, key=key)
            yield from self._started(json.loads(row["tool_calls"] or "[]"), time)

    def _prompt(self, text: str, time: float, key: str) -> Iterator[Entry]:
        words = typed(text)
        skill = re.match(_SKILL, text)
        if self._source.subagent:
            yield Message(role="agent", time=time, text=words, key=key)
        elif skill:
            yield slash_command(time, f"/{skill[1]}", words, key)
        elif words:
            yield from prompt_entries(time, words, key)
        elif text.startswith(_WAKING):
            yield Mark(time=time, kind="woken")

    def _steering(self, result: str, time: float, key: str) -> Iterator[Entry]:
        """Only what follows a JSON result counts, since a file or a page may hold the same marks."""
        if result.startswith("{") and result.endswith("USER MESSAGE]") and not self._source.subagent:
            for number, words in enumerate(re.findall(_STEER, result)):
                yield from prompt_entries(time, words, f"{key} {number}", "queued")

    def _started(self, calls: list[Json], time: float) -> Iterator[Entry]:
        self._calls = {}
        for logged in calls:
            key = logged["id"]
            arguments = json.loads(logged["function"]["arguments"] or "{}")
            call = _TOOLBOX.call(logged["function"]["name"], arguments, self._source.folder)
            self._calls[key] = call
            if call.tool == "clarify":
                yield Message(
                    role="agent", time=time, text=arguments.get("question", ""), key=key, kind="question"
                )
            else:
                yield call.started(time, key)
        if not calls:
            yield Mark(time=time, kind="finished")

    def _result(self, tool: str, key: str, text: str, time: float) -> Iterator[Entry]:
        call = self._calls.pop(key, Call())
        if not text.startswith("{"):
            if call.kind != "command":
                yield from call.ended(time, key, failed=False, output=text)
            return
        result = jsonl.parse(text.encode()).records[0]  # Hermes may add advice after the JSON
        failed = bool(result.get("error") or result.get("exit_code"))
        if call.kind == "command":
            is_refused = result.get("status") in ("blocked", "pending_approval")
            is_in_background = "pid" in result
            if not is_refused and not is_in_background:
                output = result.get("output") or result.get("error") or ""
                yield from call.ended(
                    time, key, failed=failed, output=output, exit_code=result.get("exit_code")
                )
        elif tool == "clarify":
            yield from _answers(result, key, time)
        elif tool == "todo" and "todos" in result:  # the whole list, while a call may hold only a change
            yield plan_of(time, result["todos"], "content")
        elif tool in _TOOLBOX.editors and not failed:
            yield from _edits(result, time)
        elif result.get("status") != "dispatched":  # a subagent, which goes on in the background
            yield from call.ended(time, key, failed=failed, output=text)


def _edits(result: Json, time: float) -> Iterator[Edit]:
    for change in ("files_modified", "files_created", "files_deleted"):
        for path in result.get(change, ()):
            yield Edit(time=time, path=path, deleted=change == "files_deleted")


def _answers(result: Json, key: str, time: float) -> Iterator[Message]:
    for number, each in enumerate(result.get("responses") or [result]):
        answer = each.get("user_response") or ""
        if isinstance(answer, list):
            answer = ", ".join(answer)
        if not answer.startswith(_NO_ANSWER):
            yield user_answer(time, each.get("question", ""), answer, f"{key} {number}")


def _summary(text: str) -> str:
    """Without the line of instructions before it, or the message that it may share a row with."""
    marked = text.partition(SUMMARY_OPENINGS[0])[2] or text
    return between(marked, "\n", "--- END OF CONTEXT SUMMARY")


class _Session:
    """One session's rows in an open database."""

    def __init__(self, database: Database, source: Source) -> None:
        self._database = database
        self._source = source
        self._id = source.subagent or source.session
        self._rows = _Rows(source)
        can_undo = "compacted" in database.columns("messages")
        self._is_kept = "AND (active OR compacted)" if can_undo else ""

    def ids(self, clauses: str, *parameters: object) -> list[int]:
        query = f"SELECT id FROM messages WHERE session_id = ? {clauses}"
        return sorted(row["id"] for row in self._database.rows(query, self._id, *parameters))

    def kept_ids(self, clauses: str, *parameters: object) -> list[int]:
        return self.ids(f"{self._is_kept} {clauses}", *parameters)

    def undone(self, last_kept: int, last_read: int) -> list[Entry]:
        """`/undo` switches off the latest rows: here, those read after the last one that it kept."""
        query = """
            SELECT min(timestamp), max(timestamp) FROM messages WHERE session_id = ? AND id > ? AND id <= ?"""
        [(since, until)] = self._database.rows(query, self._id, last_kept, last_read)
        return [Undo(time=until + 1e-6, since=since)] if since else []

    def translate(self, ids: list[int]) -> tuple[list[Entry], int]:
        return translated(ids, self._entries_of)

    def about(self) -> list[Entry]:
        rows = self._database.rows("SELECT title FROM sessions WHERE id = ?", self._source.session)
        return cleaned(About(folder=self._source.folder, title=row["title"] or "") for row in rows)

    def link(self) -> list[Entry]:
        """A branch, or a session that a compaction went on in. `/new` may name a parent too."""
        if self._source.subagent or "model_config" not in self._database.columns("sessions"):
            return []
        query = """
            SELECT parent.id, own.started_at FROM sessions own JOIN sessions parent
            ON parent.id = own.parent_session_id WHERE own.id = ? AND (
                parent.end_reason IN ('branched', 'compression') OR instr(own.model_config, '_branched_from')
            )"""
        entries: list[Entry] = []
        for parent, began in self._database.rows(query, self._id):
            entries += [Link(kind="fork", host=HOST, session=str(parent)), About(began=amount(began))]
        return entries

    def tokens(self) -> list[Entry]:
        """Hermes keeps totals only, so a session counts on the day that it was last active."""
        own_rows = "sessions WHERE id = ?"
        if self._database.columns("session_model_usage"):  # which also counts titles and summaries
            own_rows = "session_model_usage WHERE session_id = ?"
        query = f"""
            SELECT total(input_tokens + cache_read_tokens + cache_write_tokens), total(cache_read_tokens),
                total(output_tokens) FROM {own_rows}"""
        [totals] = self._database.rows(query, self._id)
        sent, cached, output = map(amount, totals)
        if not sent:
            return []
        time = self._source.modified
        return [Tokens(time=time, key=self._id, input=sent, cached_input=cached, output=output)]

    def _entries_of(self, row_id: int) -> Iterator[Entry]:
        for row in self._database.rows(_ROW, row_id):
            if self._is_copy(row):
                continue
            delegation = re.match(_DELEGATION, (row["content"] or b"")[:200].decode(errors="replace"))
            if delegation and row["role"] == "user":
                yield from self._delegation_ended(delegation[1], float(row["timestamp"]))
            else:
                yield from self._rows.translate(row)

    def _delegation_ended(self, delegation: str, time: float) -> Iterator[Entry]:
        query = (
            "SELECT tool_call_id FROM messages WHERE session_id = ? AND tool_name = ? AND instr(content, ?)"
        )
        for (key,) in self._database.rows(query, self._id, "delegate_task", delegation):
            yield Subagent(time=time, key=key, finished=True)
        yield Mark(time=time, kind="woken")

    def _is_copy(self, row: Any) -> bool:
        """Whether a compaction wrote this row again. The prompt that set one off is written only then."""
        summaries = self.ids(
            f"AND timestamp BETWEEN ? AND ? AND role != 'tool' AND ({_IS_SUMMARY})",
            row["timestamp"] - _BURST_SECONDS,
            row["timestamp"] + _BURST_SECONDS,
        )
        if not summaries or row["id"] in summaries:
            return False
        if row["role"] != "user":
            return True
        same = "AND id < ? AND role = 'user' AND CAST(content AS BLOB) = ? ORDER BY timestamp DESC LIMIT 1"
        return bool(self.ids(same, row["id"], row["content"]))


class HermesReader(BaseReader):
    """A cursor is the id of the last row read."""

    def sources(self, known: Container[str] = (), since: float = 0) -> Iterator[Source]:
        for path in _databases(since):
            yield from _sources(path, "AND modified >= ?", since)

    def locate(self, session: str, path: str) -> Source | None:
        for place in [path] if os.path.isfile(path) else _databases():
            for source in _sources(place, "AND id = ?", session):
                return source
        return None

    def read(self, source: Source, cursor: str) -> Iterator[Batch]:
        with Database(source.path) as database:
            session = _Session(database, source)
            last_read = int(cursor or 0)
            # A gateway's `/retry` writes the whole session again, under new ids.
            restarted = bool(last_read) and not session.ids("AND id = ?", last_read)
            lead_in = []
            if not restarted:
                lead_in = session.kept_ids("AND id <= ? ORDER BY id DESC LIMIT ?", last_read, _LEAD_IN)
            session.translate(lead_in)
            last = max(lead_in, default=0)
            opening = session.undone(last, last_read)
            if not last:
                opening += session.link()
            unread = session.kept_ids("AND id > ?", last)
            while True:
                page, unread = unread[:_PAGE], unread[_PAGE:]
                entries, skipped = session.translate(page)
                entries = [*session.about(), *opening, *entries]
                if not unread:
                    entries += session.tokens()
                last = max(page, default=last)
                yield Batch(entries=entries, cursor=str(last), skipped=skipped, restarted=restarted)
                if not unread:
                    return
                opening = []
                restarted = False

    def subagents(self, source: Source) -> Iterator[Source]:
        return _sources(source.path, "AND source = 'subagent' AND parent_session_id = ?", source.session)


def _databases(since: float = 0) -> list[str]:
    paths = [os.path.join(home, "state.db") for home in homes()]
    return [path for path in paths if is_written_since(path, since)]


def _sources(path: str, condition: str = "", *parameters: object) -> Iterator[Source]:
    with Database(path) as database:
        columns = database.columns("sessions")
        if not columns:
            return
        query = _SESSIONS.format(
            cwd="cwd" if "cwd" in columns else "NULL",
            undos="rewind_count" if "rewind_count" in columns else "NULL",
            condition=condition,
        )
        rows = database.rows(query, *parameters)
    for row in rows:
        parent = row["parent_session_id"] if row["source"] == "subagent" else None
        stamp = f"{row['modified']} {row['message_count']} {row['input_tokens']} {bool(row['title'])}"
        if row["undos"]:
            stamp += f" {row['undos']}"
        yield Source(
            host=HOST,
            session=parent or row["id"],
            path=path,
            modified=row["modified"],
            stamp=stamp,
            folder=row["cwd"] or "",  # Hermes 0.19 records it for a process's first session only
            subagent=row["id"] if parent else "",
            unattended=row["source"] == "cron",
        )


READER = HermesReader()
