"""What one stored OpenCode message says. Versions 1 and 2 differ in little but their keys."""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import Any, Literal

from onward.hosts.opencode.stored import StoredMessage
from onward.hosts.plugins.wire import as_typed
from onward.hosts.transcripts.entries import error_mark, plan_of, written_plan
from onward.hosts.transcripts.jsonl import amount
from onward.hosts.transcripts.prompts import prompt_entries, user_answer
from onward.model.ids import digest
from onward.model.transcript import Command, Edit, Entry, Mark, Message, Source, Summary, Tokens, ToolUse

_SHELL_TOOLS = ("bash", "shell")
_EDIT_TOOLS = ("write", "edit", "multiedit", "patch", "apply_patch")
_PLAN_FOLDERS = ("opencode/plans", "kilo/plans")
_FEEDBACK = "this specific tool call with the following feedback: "


def translate(message: StoredMessage, source: Source) -> Iterator[Entry]:
    """The entries in one message."""
    if message.kind == "user":
        yield from _words(message, "agent" if source.subagent else "user")
    elif message.kind == "compaction" or message.data.get("summary") is True:
        yield from _tokens(message)
        yield Mark(time=message.time, kind="compacted")
        summary = _text(message) if message.kind == "assistant" else message.data.get("summary", "")
        yield Summary(time=message.time, text=summary, key=f"{message.created}-summary")
    elif message.kind == "assistant":
        yield from _words(message, "agent")
        for part in message.parts:
            if part.get("type") == "tool":
                yield from _tool_call(part, message, source.folder)
        yield from _tokens(message)
        yield from _ending(message)
    elif message.kind == "idle" and message.data.get("outcome") == "interrupted":
        yield Mark(time=message.time, kind="interrupted")


def _text(message: StoredMessage) -> str:
    texts = [
        part["text"]
        for part in message.parts
        if part.get("type") == "text" and not part.get("synthetic") and not part.get("ignored")
    ]
    return "\n".join(texts).strip()


def _words(message: StoredMessage, role: Literal["user", "agent"]) -> Iterator[Entry]:
    if text := _text(message):
        text = as_typed(text) if role == "user" else text
        key = f"{message.created}-{digest(text.encode(errors='replace'))}"
        if role == "user":
            yield from prompt_entries(message.time, text, key)
        else:
            yield Message(role=role, time=message.time, text=text, key=key)


def _tool_call(part: dict[str, Any], message: StoredMessage, folder: str) -> Iterator[Entry]:
    tool, state, time = part.get("tool") or part["name"], part["state"], message.time
    arguments, key = state.get("input"), f"{message.created}-{part.get('callID') or part.get('id')}"
    if not isinstance(arguments, dict):
        return  # the model is still writing them
    if tool in _SHELL_TOOLS and arguments.get("command"):
        yield _command(time, key, state)
    else:
        yield ToolUse(time=time, tool=tool)
    if state["status"] == "error" and (reason := _output(state).partition(_FEEDBACK)[2]):
        about = arguments.get("command") or arguments.get("filePath") or arguments.get("path") or tool
        yield Message(role="user", time=time, text=reason, key=key, kind="refusal", about=about)
    elif tool == "question":
        yield from _questions(time, key, state)
    elif state["status"] == "completed":
        yield from _outcome(time, tool, state, folder)


def _command(time: float, key: str, state: dict[str, Any]) -> Command:
    """A status of "error" means that it was refused or cut off, and says nothing of the command itself."""
    finished = state["status"] == "completed"
    failed = finished and bool(state.get("metadata", {}).get("exit"))
    output = _output(state) if finished else ""
    text = state["input"]["command"]
    return Command(time=time, text=text, key=key, finished=finished, failed=failed, output=output)


def _questions(time: float, key: str, state: dict[str, Any]) -> Iterator[Message]:
    questions = [each["question"] for each in state["input"].get("questions", ())]
    yield Message(role="agent", time=time, text="\n".join(questions), key=key, kind="question")
    answers = state.get("metadata", {}).get("answers", ())
    for number, (question, chosen) in enumerate(zip(questions, answers, strict=False)):
        yield user_answer(time, question, ", ".join(chosen), f"{key}-{number}")


def _outcome(time: float, tool: str, state: dict[str, Any], folder: str) -> Iterator[Entry]:
    if tool == "todowrite":
        yield plan_of(time, state["input"]["todos"], "content")
    elif tool == "plan_exit":
        yield written_plan(time, "", "accepted")
    elif tool in _EDIT_TOOLS:
        # The host's own list of changed files is no use: it also holds what others changed meanwhile.
        for path in (os.path.join(folder, path) for path in _edited_paths(state)):
            if path.replace("\\", "/").rpartition("/")[0].endswith(_PLAN_FOLDERS):
                yield written_plan(time, state["input"].get("content", ""), file=path)
            else:
                yield Edit(time=time, path=path)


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


def _tokens(message: StoredMessage) -> Iterator[Tokens]:
    tokens = message.data.get("tokens", {})
    cache = tokens.get("cache", {})
    cached = amount(cache.get("read"))
    sent = amount(tokens.get("input")) + cached + amount(cache.get("write"))
    received = amount(tokens.get("output")) + amount(tokens.get("reasoning"))
    if sent or received:
        key = f"{message.created}-{sent}"
        yield Tokens(time=message.time, key=key, input=sent, cached_input=cached, output=received)


def _ending(message: StoredMessage) -> Iterator[Mark]:
    time = message.data.get("time", {}).get("completed", message.created) / 1000
    if error := message.data.get("error"):
        yield _failure(time, error)
    elif message.data.get("finish") == "stop":
        yield Mark(time=time, kind="finished")


def _failure(time: float, error: dict[str, Any]) -> Mark:
    name, details = error.get("name") or error.get("type", ""), error.get("data", error)
    if name in ("MessageAbortedError", "aborted"):
        return Mark(time=time, kind="interrupted")
    if details.get("statusCode") == 402:
        return Mark(time=time, kind="limit")
    return error_mark(time, f"{name} {details.get('statusCode', '')} {details.get('message', '')}")
