"""Translating the records of a Gemini CLI transcript.

Lines that patch or remove earlier ones are passed over: they tell only what the model still sees.
"""

from __future__ import annotations

import json
import os
from collections.abc import Iterator
from typing import Any

from onward.hosts.transcripts.entries import error_mark, plan_of, without_blocks, written_plan
from onward.hosts.transcripts.jsonl import Json, Translator, amount
from onward.hosts.transcripts.prompts import prompt_entries, user_answer
from onward.hosts.transcripts.turns import Turns
from onward.model.transcript import (
    About,
    Command,
    Edit,
    Entry,
    Mark,
    Message,
    Source,
    Summary,
    Tokens,
    ToolUse,
    Undo,
)

_AFTER_SUMMARY = "Got it. Thanks for the additional context!"
_INJECTED = ("hook_context", "session_context")
_NOT_TYPED = ("I ran the following shell command:\n", "System: Potential loop detected", "[System: You ")
_UNFINISHED = ("Command is running in background", "Command moved to background", "Command was cancelled")
_HEAD = 200  # bytes, within which a line says what it is


class Records(Translator):
    """Remembers how far the latest reply has got, since each step writes the whole reply again."""

    def __init__(self, source: Source, memory: Json) -> None:
        super().__init__(source, memory)
        self.turns = Turns(memory)

    def wants(self, line: bytes) -> bool:
        if line.startswith(b'{"$set":{"lastUpdated"'):
            return "copying" in self.memory or b'"summary"' in line
        return not line.startswith(b'{"$patch"') and b'[{"functionResponse"' not in line[:_HEAD]

    def translate(self, record: Json) -> Iterator[Entry]:
        kind = record.get("type")
        if kind is None or "model" in record:
            self.memory.pop("copying", None)
        if "$rewindTo" in record:
            yield from self._rewind(record["$rewindTo"])
        elif kind is None:
            if title := record.get("$set", record).get("summary"):
                yield About(title=title)
        elif "copying" not in self.memory:
            time, text = self.time_of(record.get("timestamp")), _text(record.get("content"))
            if kind == "user":
                yield from self._prompt(record, text, time)
            elif kind == "gemini" and text == _AFTER_SUMMARY:
                self.memory["copying"] = True  # the kept messages follow, under new ids (0.72)
                yield Mark(time=time, kind="compacted")
            elif kind == "gemini":
                yield from self._reply(record, text, time)
            elif kind == "error" or text == "Request cancelled.":
                yield from self._failure(kind, text, time)

    def _rewind(self, message: str) -> Iterator[Entry]:
        """An undo, unless the host only dropped a failed last turn: the next session needs that request."""
        count = self.turns.count_since(message)
        if count > 1 or (count and self.memory.get("answered")):
            self.memory.update(answered=True, spoke=self.memory["time"])
            yield Undo(time=self.prompt_time(self.memory["time"]), since=self.turns.take_back(count))

    def _prompt(self, record: Json, text: str, time: float) -> Iterator[Entry]:
        # Where there is a shown text, the other has files, or a hook's reason, in place of what was typed.
        typed = without_blocks(_text(record.get("displayContent")) or text, _INJECTED).strip()
        if "</state_snapshot>" in text:
            summary = text.rpartition("<state_snapshot>")[2].partition("</state_snapshot>")[0]
            yield Summary(time=time, text=summary, key=record["id"])
        elif self.source.subagent:
            yield Message(role="agent", time=time, text=typed, key=record["id"])
        elif typed and not text.startswith(_NOT_TYPED):
            self.memory["answered"] = False
            self.turns.begin(time := self.prompt_time(time), record["id"])
            yield from prompt_entries(time, typed, record["id"])

    def _reply(self, record: Json, text: str, time: float) -> Iterator[Entry]:
        key, calls = record["id"], record.get("toolCalls") or ()
        if self.memory.get("reply") != key:
            self.memory.update(reply=key, told=[])
        self.memory.update(answered=bool(text and not calls), spoke=time)
        if is_said := text and self._is_new("text"):
            yield Message(role="agent", time=time, text=text, key=key)
        if (tokens := record.get("tokens")) and self._is_new(f"spent {tokens.get('total')}"):
            sent = amount(tokens.get("input")) + amount(tokens.get("tool"))
            output = amount(tokens.get("output")) + amount(tokens.get("thoughts"))
            yield Tokens(
                time=time, key=key, input=sent, cached_input=amount(tokens.get("cached")), output=output
            )
        # No line marks a turn's end, and a reply is first written without its calls.
        if is_said and not calls:
            yield Mark(time=time, kind="finished")
        for call in calls:
            if self._is_new(f"{call['id']} {call['status']}"):
                yield from self._call(call, self.time_of(call.get("timestamp")))

    def _call(self, call: Json, time: float) -> Iterator[Entry]:
        name, arguments, status = call["name"], call["args"], call["status"]
        shown = call.get("resultDisplay")
        key, result = call["id"], _result(call)
        if name == "run_shell_command" and "command" in arguments:
            failed = status == "error" or "\nExit Code: " in result.replace("\nExit Code: 0\n", "")
            finished = status in ("success", "error") and not any(map(result[:200].__contains__, _UNFINISHED))
            text, output = arguments["command"], shown if isinstance(shown, str) else result
            yield Command(time=time, text=text, failed=failed, output=output, key=key, finished=finished)
        elif status != "success":
            yield ToolUse(time=time, tool=name)
        elif name in ("write_file", "replace"):
            path = isinstance(shown, dict) and shown.get("filePath")
            yield self._edit(
                path or os.path.join(self.source.folder, arguments["file_path"]), arguments, time
            )
        elif name == "write_todos":
            yield plan_of(time, arguments["todos"], "description")
        elif name == "ask_user" and result.startswith("{"):
            for number, answer in json.loads(result)["answers"].items():
                yield user_answer(
                    time, arguments["questions"][int(number)]["question"], answer, f"{key} {number}"
                )
        elif name == "exit_plan_mode":
            yield from _verdict(result, key, time)
        else:
            yield ToolUse(time=time, tool=name)

    def _edit(self, path: str, arguments: Json, time: float) -> Entry:
        if f"/{self.source.session}/plans/" not in path.replace("\\", "/"):
            return Edit(time=time, path=path)
        return written_plan(time, arguments.get("content", ""), file=path)

    def _failure(self, kind: str, text: str, time: float) -> Iterator[Entry]:
        if kind != "error":
            yield Mark(time=time, kind="interrupted")
        elif text.startswith("[API Error"):  # other errors are the interface's, such as a mistyped command
            yield error_mark(time, text)
        else:
            return
        self.memory["answered"] = False

    def _is_new(self, fact: str) -> bool:
        if fact in self.memory["told"]:
            return False
        self.memory["told"].append(fact)
        return True


def _verdict(result: str, key: str, time: float) -> Iterator[Entry]:
    file = result.partition(" is stored at: ")[2].partition("\n")[0]
    if result.startswith("Plan rejected."):
        yield written_plan(time, "", "refused", file)
        reason = result.partition("User feedback: ")[2].partition("\n\nThe plan is stored at")[0]
        yield Message(role="user", time=time, text=reason, key=key, kind="refusal", about="plan")
    elif file:
        yield written_plan(time, "", "accepted", file)


def _text(content: Any) -> str:
    if isinstance(content, str):
        return content
    return "\n".join(part["text"] for part in content or () if "text" in part and not part.get("thought"))


def _result(call: Json) -> str:
    responses = [part["functionResponse"] for part in call.get("result") or () if "functionResponse" in part]
    own = [each["response"] for each in responses if each.get("id", call["id"]) == call["id"]]
    return "\n".join(response.get("output") or response.get("error", "") for response in own)
