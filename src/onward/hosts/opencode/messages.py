"""What one stored OpenCode message says. Versions 1 and 2 differ in little but their keys."""

from __future__ import annotations

import os

from onward.core.ids import digest
from onward.core.record import Record
from onward.core.transcript import Command, Edit, Mark, Message, Tokens
from onward.hosts.opencode.wire import as_typed
from onward.hosts.transcripts.entries import plan_of
from onward.hosts.transcripts.jsonl import amount

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence
    from typing import Any, Literal

    from onward.core.transcript import Entry, Source

_SHELL_TOOLS = ("bash", "shell")
_EDIT_TOOLS = ("write", "edit", "multiedit", "patch", "apply_patch")


class Stored(Record):
    """A message with its parts, from any of the layouts."""

    kind: str  # user, assistant, compaction, idle, or one that onward has no use for
    created: int  # epoch milliseconds; a fork's copy has a new id, but keeps this
    data: dict[str, Any]
    parts: Sequence[dict[str, Any]]

    @property
    def time(self) -> float:
        return self.created / 1000

    @property
    def is_final(self) -> bool:
        """Whether the host is done with this message and all before it. It updates them in place."""
        return self.kind == "idle" or "completed" in self.data.get("time", ())


def translate(message: Stored, source: Source) -> Iterator[Entry]:
    """The entries in one message."""
    if message.kind == "user":
        yield from _words(message, "agent" if source.subagent else "user")
    elif message.kind == "compaction" or message.data.get("summary") is True:
        yield from _tokens(message)
        yield Mark(time=message.time, kind="compacted")
    elif message.kind == "assistant":
        yield from _words(message, "agent")
        for part in message.parts:
            if part.get("type") == "tool":
                yield from _tool_call(part, message, source.folder)
        yield from _tokens(message)
        yield from _ending(message)
    elif message.kind == "idle" and message.data.get("outcome") == "interrupted":
        yield Mark(time=message.time, kind="interrupted")


def _words(message: Stored, role: Literal["user", "agent"]) -> Iterator[Message]:
    texts = [
        part["text"]
        for part in message.parts
        if part.get("type") == "text" and not part.get("synthetic") and not part.get("ignored")
    ]
    if text := "\n".join(texts).strip():
        text = as_typed(text) if role == "user" else text
        key = f"{message.created}-{digest(text.encode(errors='replace'))}"
        yield Message(role=role, time=message.time, text=text, key=key)


def _tool_call(part: dict[str, Any], message: Stored, folder: str) -> Iterator[Entry]:
    tool, state = part.get("tool") or part.get("name"), part["state"]
    arguments = state.get("input")
    if not isinstance(arguments, dict):
        return  # the model is still writing them
    if tool in _SHELL_TOOLS and arguments.get("command"):
        failed = state["status"] == "error" or bool(state.get("metadata", {}).get("exit"))
        yield Command(
            time=message.time,
            text=arguments["command"],
            failed=failed,
            output=_output(state) if failed else "",
            key=f"{message.created}-{part.get('callID') or part.get('id')}",
        )
    elif tool in _EDIT_TOOLS and state["status"] == "completed":
        # The host's own list of changed files is no use: it also holds what others changed meanwhile.
        for path in _edited_paths(state):
            yield Edit(time=message.time, path=os.path.join(folder, path))
    elif tool == "todowrite" and state["status"] == "completed":
        yield plan_of(message.time, arguments["todos"], "content")


def _output(state: dict[str, Any]) -> str:
    error = state.get("error", "")
    texts = [item.get("text", "") for item in state.get("content", ())]
    texts += [state.get("output", ""), error.get("message", "") if isinstance(error, dict) else error]
    return "\n".join(text.strip() for text in texts if text)


def _edited_paths(state: dict[str, Any]) -> list[str]:
    if path := state["input"].get("filePath") or state["input"].get("path"):
        return [path]
    patched = state.get("metadata", {}).get("files", ())
    return [file.get("movePath") or file.get("filePath") or file["file"] for file in patched]


def _tokens(message: Stored) -> Iterator[Tokens]:
    tokens = message.data.get("tokens", {})
    cache = tokens.get("cache", {})
    cached = amount(cache.get("read"))
    sent = amount(tokens.get("input")) + cached + amount(cache.get("write"))
    received = amount(tokens.get("output")) + amount(tokens.get("reasoning"))
    if sent or received:
        key = f"{message.created}-{sent}"
        yield Tokens(time=message.time, key=key, input=sent, cached_input=cached, output=received)


def _ending(message: Stored) -> Iterator[Mark]:
    time = message.data.get("time", {}).get("completed", message.created) / 1000
    if error := message.data.get("error"):
        yield Mark(time=time, kind=_failure(error))
    elif message.data.get("finish") == "stop":
        yield Mark(time=time, kind="finished")


def _failure(error: dict[str, Any]) -> Literal["interrupted", "limit", "error"]:
    name = error.get("name") or error.get("type", "")
    if name in ("MessageAbortedError", "aborted"):
        return "interrupted"
    if name.endswith(("-limit", ".quota")) or error.get("data", {}).get("statusCode") in (402, 429):
        return "limit"
    return "error"
