"""Translating the rows of Hermes's `messages` table."""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import Any

from onward.hosts.hermes.notices import SUMMARY_OPENINGS, text_of, typed
from onward.hosts.transcripts.entries import plan_of
from onward.hosts.transcripts.jsonl import parse
from onward.hosts.transcripts.prompts import user_answer
from onward.model.ids import digest
from onward.model.transcript import Command, Edit, Entry, Mark, Message, Summary, ToolUse

_IN_PARTS = b"\0json:"
_WAKING = ("[IMPORTANT: ", "[Continuing toward")
_NO_ANSWER = ("The user did not provide a response", "[")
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
            yield Summary(time=time, text=_summary(text), key=key)
        elif row["role"] == "user":
            yield Message(role="agent" if self._is_subagent else "user", time=time, text=typed(text), key=key)
            if text.startswith(_WAKING) and not typed(text):
                yield Mark(time=time, kind="woken")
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
        for call in calls:
            if (tool := call["function"]["name"]) == "clarify":
                question = json.loads(call["function"]["arguments"]).get("question", "")
                yield Message(role="agent", time=time, text=question, key=call["id"], kind="question")
            elif tool != "terminal":
                yield ToolUse(time=time, tool=tool)
        if not calls:
            yield Mark(time=time, kind="finished")

    def _result(self, tool: str, call: str, text: str, time: float) -> Iterator[Entry]:
        if not text.startswith("{"):
            return
        result = parse(text.encode())[0][0]  # Hermes may add advice after the JSON
        if call in self._running:
            # It was refused, or it goes on in the background.
            finished = result.get("status") not in ("blocked", "approval_required") and "pid" not in result
            failed = finished and bool(result.get("exit_code") or result.get("error"))
            output = result.get("output") or result.get("error") or ""
            text = self._running[call]
            yield Command(time=time, text=text, failed=failed, output=output, key=call, finished=finished)
        elif tool == "clarify":
            for number, each in enumerate(result.get("responses") or [result]):
                answer = each.get("user_response") or ""
                answer = ", ".join(answer) if isinstance(answer, list) else answer
                if not answer.startswith(_NO_ANSWER):
                    yield user_answer(time, each.get("question", ""), answer, f"{call} {number}")
        elif tool == "todo" and "todos" in result:  # the whole list, while a call may hold only a change
            yield plan_of(time, result["todos"], "content")
        else:
            for change in ("files_modified", "files_created", "files_deleted"):
                yield from (Edit(time=time, path=path) for path in result.get(change, ()))


def _summary(text: str) -> str:
    """Without the line of instructions before it, or the message that it may share a row with."""
    marked = text.partition(SUMMARY_OPENINGS[0])[2] or text
    return marked.partition("\n")[2].partition("--- END OF CONTEXT SUMMARY")[0]
