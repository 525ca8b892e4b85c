"""Translating the rows of Hermes's `messages` table."""

from __future__ import annotations

import json

from onward.core.ids import digest
from onward.core.transcript import Command, Edit, Mark, Message
from onward.hosts.hermes.notices import SUMMARY_OPENINGS, text_of, typed
from onward.hosts.transcripts.entries import plan_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

    from onward.core.transcript import Entry

_IN_PARTS = b"\0json:"
_INTERRUPTED = "Operation interrupted"


class Translator:
    """Turns rows into entries, in order: a command's result does not repeat the command."""

    def __init__(self, *, is_subagent: bool) -> None:
        self._is_subagent = is_subagent
        self._running: dict[str, str] = {}

    def translate(self, row: Any) -> Iterator[Entry]:
        """A row's entries."""
        time, content = float(row["timestamp"]), row["content"] or b""
        if content.startswith(_IN_PARTS):
            text = text_of(json.loads(content.removeprefix(_IN_PARTS)))
        else:
            text = content.decode(errors="replace")
        # Ids are new in each copy of a row that a branch or a rewrite makes; times are not.
        key = f"{time!r} {digest(content)}"
        if row["role"] == "tool":
            yield from self._result(row["tool_name"], row["tool_call_id"], text, time)
        elif text.startswith(SUMMARY_OPENINGS):
            yield Mark(time=time, kind="compacted")
        elif row["role"] == "user":
            yield Message(role="agent" if self._is_subagent else "user", time=time, text=typed(text), key=key)
        elif row["role"] == "assistant" and text.startswith(_INTERRUPTED) and not row["finish_reason"]:
            yield Mark(time=time, kind="interrupted")
        elif row["role"] == "assistant":
            yield Message(role="agent", time=time, text=text, key=key)
            yield from self._calls(json.loads(row["tool_calls"] or "[]"), time)

    def _calls(self, calls: list[dict[str, Any]], time: float) -> Iterator[Entry]:
        self._running = {
            call["id"]: json.loads(call["function"]["arguments"])["command"]
            for call in calls
            if call["function"]["name"] == "terminal"
        }
        yield from (Command(time=time, text=text, key=key) for key, text in self._running.items())
        if not calls:
            yield Mark(time=time, kind="finished")

    def _result(self, tool: str, call: str, text: str, time: float) -> Iterator[Entry]:
        if not text.startswith("{"):
            return
        # Hermes may add advice after the JSON.
        result, _ = json.JSONDecoder().raw_decode(text)
        if call in self._running:
            failed = bool(result.get("exit_code") or result.get("error"))
            output = result.get("output") or result.get("error") or ""
            yield Command(time=time, text=self._running[call], failed=failed, output=output, key=call)
        elif tool == "todo" and "todos" in result:  # the whole list, while a call may hold only a change
            yield plan_of(time, result["todos"], "content")
        else:
            for change in ("files_modified", "files_created", "files_deleted"):
                yield from (Edit(time=time, path=path) for path in result.get(change, ()))
