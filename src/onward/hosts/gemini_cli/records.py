"""Translating the records of a Gemini CLI transcript.

Lines that patch, remove or rewind earlier ones are passed over: they tell what the model still sees, not what
happened. A request that an error rolled back is the very one that the next session needs.
"""

from __future__ import annotations

import os

from onward.core.transcript import About, Command, Edit, Mark, Message, Tokens
from onward.hosts.transcripts.entries import failure, plan_of, without_blocks
from onward.hosts.transcripts.jsonl import Translator, amount

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

    from onward.core.transcript import Entry
    from onward.hosts.transcripts.jsonl import Json

_AFTER_SUMMARY = "Got it. Thanks for the additional context!"
_INJECTED = ("hook_context", "session_context")
_NOT_TYPED = ("I ran the following shell command:\n", "System: Potential loop detected", "[System: You ")
_HEAD = 200  # bytes, within which a line says what it is


class Records(Translator):
    """Remembers how far the latest reply has got, since each step writes the whole reply again."""

    def wants(self, line: bytes) -> bool:
        if line.startswith(b'{"$set":{"lastUpdated"'):
            return "copying" in self.memory or b'"summary"' in line
        return not line.startswith(b'{"$patch"') and b'[{"functionResponse"' not in line[:_HEAD]

    def is_landmark(self, line: bytes) -> bool:
        is_reply = b'"type":"gemini","content":"' in line[:_HEAD]
        return b'"name":"write_todos"' in line if is_reply else self.wants(line)

    def translate(self, record: Json) -> Iterator[Entry]:
        kind = record.get("type")
        if kind is None or "model" in record:
            self.memory.pop("copying", None)
        if kind is None:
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

    def ending(self) -> list[Entry]:
        """No line marks a turn's end, and a reply is first written without its tool calls."""
        return [Mark(time=self.memory["answered"], kind="finished")] if self.memory.get("answered") else []

    def _prompt(self, record: Json, text: str, time: float) -> Iterator[Entry]:
        if "</state_snapshot>" in text or text.startswith(_NOT_TYPED):
            return
        # Where there is a shown text, the other has files, or a hook's reason, in place of what was typed.
        if typed := without_blocks(_text(record.get("displayContent")) or text, _INJECTED).strip():
            self.memory["answered"] = 0
            yield Message(
                role="agent" if self.source.subagent else "user", time=time, text=typed, key=record["id"]
            )

    def _reply(self, record: Json, text: str, time: float) -> Iterator[Entry]:
        key, calls = record["id"], record.get("toolCalls") or ()
        if self.memory.get("reply") != key:
            self.memory.update(reply=key, told=[])
        self.memory["answered"] = time if text and not calls else 0
        if text and self._is_new("text"):
            yield Message(role="agent", time=time, text=text, key=key)
        if (tokens := record.get("tokens")) and self._is_new(f"tokens {tokens.get('total')}"):
            sent = amount(tokens.get("input")) + amount(tokens.get("tool"))
            output = amount(tokens.get("output")) + amount(tokens.get("thoughts"))
            yield Tokens(
                time=time, key=key, input=sent, cached_input=amount(tokens.get("cached")), output=output
            )
        for call in calls:
            if self._is_new(f"{call['id']} {call['status']}"):
                yield from self._call(call, self.time_of(call.get("timestamp")))

    def _call(self, call: Json, time: float) -> Iterator[Entry]:
        name, arguments, status = call["name"], call["args"], call["status"]
        shown = call.get("resultDisplay")
        if name == "run_shell_command" and "command" in arguments:
            failed = status == "error" or "\nExit Code: " in _result(call).replace("\nExit Code: 0\n", "")
            output = shown if isinstance(shown, str) else _result(call)
            yield Command(time=time, text=arguments["command"], failed=failed, output=output, key=call["id"])
        elif name in ("write_file", "replace") and status == "success":
            path = isinstance(shown, dict) and shown.get("filePath")
            yield Edit(time=time, path=path or os.path.join(self.source.folder, arguments["file_path"]))
        elif name == "write_todos" and status == "success":
            yield plan_of(time, arguments["todos"], "description")

    def _failure(self, kind: str, text: str, time: float) -> Iterator[Entry]:
        if kind != "error":
            yield Mark(time=time, kind="interrupted")
        elif text.startswith("[API Error"):  # other errors are the interface's, such as a mistyped command
            yield failure(time, text)
        else:
            return
        self.memory["answered"] = 0

    def _is_new(self, fact: str) -> bool:
        if fact in self.memory["told"]:
            return False
        self.memory["told"].append(fact)
        return True


def _text(content: Any) -> str:
    if isinstance(content, str):
        return content
    return "\n".join(part["text"] for part in content or () if "text" in part and not part.get("thought"))


def _result(call: Json) -> str:
    responses = [part["functionResponse"] for part in call.get("result") or () if "functionResponse" in part]
    own = [each["response"] for each in responses if each.get("id", call["id"]) == call["id"]]
    return "\n".join(response.get("output") or response.get("error", "") for response in own)
