"""Translating the records of a Cursor transcript. They hold no ids, tool results or tokens."""

from __future__ import annotations

import re
from collections.abc import Iterator
from datetime import UTC, datetime

from onward.hosts.transcripts.entries import error_mark, plan_of, text_of, written_plan
from onward.hosts.transcripts.jsonl import Json
from onward.hosts.transcripts.prompts import prompt_entries
from onward.hosts.transcripts.tool_calls import ToolCalls
from onward.model.ids import digest
from onward.model.transcript import About, Entry, Mark, Message

_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
# Monday, Aug 24, 2026, 3:01 PM (UTC-5)
_TIMESTAMP = (
    rf"<timestamp>\w+, ({'|'.join(_MONTHS)})\w* (\d\d?), (\d{{4}}), (\d\d?):(\d\d)\s([AP])M"
    r" \(UTC(?:([+-])(\d\d?)(?::(\d\d))?)?\)"
)


class Records(ToolCalls):
    """Counts the records. Only prompts have a time, to the minute, so the count keeps the rest in order."""

    shells = ("Shell",)
    editors = ("Write", "StrReplace", "Delete", "ApplyPatch", "EditNotebook")

    def translate(self, record: Json) -> Iterator[Entry]:
        number = self.memory["records"] = self.memory.get("records", 0) + 1
        if number == 1:
            yield About(folder=self.source.folder)
        if record.get("type") == "turn_ended":
            yield _ending(self._next_time(), record)
            return
        blocks = record["message"]["content"] if "role" in record else ()
        text = text_of(blocks)
        is_prompt = record.get("role") == "user"
        time = self._next_time(_time_in(text) if is_prompt else 0)
        # Moving an agent copies its history under a new id, so the key holds no id.
        key = digest(f"{number} {time} {text}".encode(errors="replace"))
        if is_prompt and not self.source.subagent:
            yield from _prompt(text, time, key)
        else:
            words = _query(text) if is_prompt else text.rstrip().removesuffix("[REDACTED]")
            yield Message(role="agent", time=time, text=words, key=key)
        for place, block in enumerate(blocks):
            if block["type"] == "tool_use":
                yield from self._call(time, f"{key} {place}", block["name"], block.get("input") or {})

    def _next_time(self, told: float = 0) -> float:
        last = self.memory.get("time", told or self.source.modified)
        self.memory["time"] = time = float(max(told, last + 0.001))
        return time

    def _call(self, time: float, key: str, tool: str, arguments: Json) -> Iterator[Entry]:
        yield from self.called(time, key, tool, arguments)
        if tool in self.editors:
            yield from self.returned(time, key, failed=False)
        self.forget(key)
        if tool == "TodoWrite":
            todos = self.memory["todos"] = self.memory.get("todos", {}) if arguments.get("merge") else {}
            for todo in arguments["todos"]:
                todos[todo["id"]] = {"content": "", **todos.get(todo["id"], {}), **todo}
            yield plan_of(time, [todo for todo in todos.values() if todo["content"]], "content")
        elif tool == "CreatePlan":
            yield written_plan(time, arguments.get("plan", ""))


def _query(text: str) -> str:
    return text.partition("<user_query>")[2].rpartition("</user_query>")[0]


def _prompt(text: str, time: float, key: str) -> Iterator[Entry]:
    if words := _query(text) or ("" if text.startswith("<") else text):
        yield from prompt_entries(time, words, key)
    else:
        yield Mark(time=time, kind="woken")


def _time_in(text: str) -> float:
    if not (found := re.search(_TIMESTAMP, text.partition("<user_query>")[0])):
        return 0
    month, day, year, hour, minute, half, sign, hours_off, minutes_off = found.groups("0")
    hour_of_day = int(hour) % 12 + (12 if half == "P" else 0)
    local = datetime(int(year), _MONTHS.index(month) + 1, int(day), hour_of_day, int(minute), tzinfo=UTC)
    offset = int(hours_off) * 3600 + int(minutes_off) * 60
    return local.timestamp() + (offset if sign == "-" else -offset)


def _ending(time: float, record: Json) -> Mark:
    error = record.get("error") or ""
    if record["status"] == "success":
        return Mark(time=time, kind="finished")
    is_aborted = record["status"] == "aborted" or "aborted" in error
    return Mark(time=time, kind="interrupted") if is_aborted else error_mark(time, error)
