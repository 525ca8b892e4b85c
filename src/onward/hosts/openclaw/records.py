"""Translating OpenClaw's transcript records, which are the same in its files and its database."""

from __future__ import annotations

import os
import re

from onward.core.transcript import About, Command, Edit, Mark, Message, Tokens
from onward.hosts.transcripts import jsonl
from onward.hosts.transcripts.entries import failure, plan_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

    from onward.core.transcript import Entry, Source
    from onward.hosts.transcripts.jsonl import Json

_NOTICES = ("gateway-injected", "delivery-mirror")
_PREFACE = r"\[(?:\w{3} \d{4}-\d\d-\d\d [^\]\n]{1,40}|cron:[^\]\n]{1,300})\] "
_PATCHED_FILE = r"(?m)^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)$"
_NOT_TYPED = r"/[a-z]+\s*|\[OpenClaw [a-z ]{1,40}\]|A new session was started via /new or /reset\.[\s\S]*"


class Translator(jsonl.Translator):
    """Turns records into entries. A tool's result does not repeat its call, so the last calls are kept."""

    def __init__(self, source: Source, memory: Json) -> None:
        super().__init__(source, memory)
        self._calls: dict[str, Json] = {}  # not in `memory`: a call may hold a whole file

    def is_landmark(self, line: bytes) -> bool:
        return b'"role":"user"' in line or b'"plan":[' in line

    def translate(self, record: Json) -> Iterator[Entry]:
        time = self.time_of(record.get("timestamp"))
        if record["type"] == "session":
            yield About(folder=record.get("cwd") or "")
        elif record["type"] == "compaction":
            yield Mark(time=time, kind="compacted")
        elif record["type"] == "message":
            # Older ids are short, and unique only within a session. A fork keeps both id and time.
            yield from self._message(record["message"], time, f"{record.get('id')} {time}")

    def _message(self, message: Json, time: float, key: str) -> Iterator[Entry]:
        if message["role"] == "user":
            yield Message(
                role="agent" if self.source.subagent else "user", time=time, text=_typed(message), key=key
            )
        elif message["role"] == "assistant" and message.get("model") not in _NOTICES:
            yield from self._reply(message, time, key)
        elif message["role"] == "toolResult" and (call := self._calls.get(message["toolCallId"])):
            yield from self._result(call, message, time)
        elif message.get("customType") == "openclaw.nested-tool.v1":  # a tool reached through `tool_call`
            nested = message["details"]
            call = {"id": nested["toolCallId"], "name": nested["toolName"], "arguments": nested["input"]}
            yield from self._result(call, {**nested.get("result", {}), "isError": nested["isError"]}, time)

    def _reply(self, message: Json, time: float, key: str) -> Iterator[Entry]:
        yield Message(role="agent", time=time, text=_text_of(message), key=key)
        blocks = message["content"] if isinstance(message["content"], list) else []
        self._calls = {block["id"]: block for block in blocks if block["type"] == "toolCall"}
        for call in self._calls.values():
            if call["name"] == "exec":
                yield Command(time=time, text=call["arguments"].get("command", ""), key=call["id"])
        usage = message.get("usage") or {}
        fresh, cached, written, output = (
            jsonl.amount(usage.get(name)) for name in ("input", "cacheRead", "cacheWrite", "output")
        )
        if used := fresh + cached + written:
            yield Tokens(time=time, key=key, input=used, cached_input=cached, output=output)
        yield from _ending(message, time)

    def _result(self, call: Json, result: Json, time: float) -> Iterator[Entry]:
        name, arguments = call["name"], call["arguments"]
        if name == "exec":
            failed = bool(result.get("isError") or (result.get("details") or {}).get("exitCode"))
            command = arguments.get("command", "")
            yield Command(time=time, text=command, failed=failed, output=_text_of(result), key=call["id"])
        elif result.get("isError"):
            return
        elif name in ("progress_card", "update_plan") and "plan" in arguments:
            yield plan_of(time, arguments["plan"], "step")
        else:
            for path in _edited(name, arguments):
                yield Edit(time=time, path=os.path.join(self.source.folder, os.path.expanduser(path)))


def _text_of(message: Json) -> str:
    content: Any = message.get("content") or ""
    if isinstance(content, str):
        return content
    return "\n".join(block["text"] for block in content if block["type"] == "text")


def _typed(message: Json) -> str:
    """A person's words, or the prompt that they gave a scheduled job."""
    text, origin = _text_of(message), message.get("provenance") or {}
    if text.startswith("[cron:"):
        text = text.partition("\nCurrent time: ")[0]
    elif origin.get("kind", "external_user") != "external_user":
        return ""
    if text.startswith("[") and (preface := re.match(_PREFACE, text)):
        text = text[preface.end() :]
    return "" if re.fullmatch(_NOT_TYPED, text) else text


def _edited(tool: str, arguments: Json) -> list[str]:
    if tool == "apply_patch":
        return re.findall(_PATCHED_FILE, arguments["input"])
    return [arguments.get("path") or arguments["file_path"]] if tool in ("write", "edit") else []


def _ending(message: Json, time: float) -> Iterator[Mark]:
    reason = message.get("stopReason")
    if reason == "error":
        yield failure(time, message.get("errorMessage") or "")
    elif reason in ("stop", "length", "aborted"):
        yield Mark(time=time, kind="interrupted" if reason == "aborted" else "finished")
