"""Translating OpenClaw's transcript records, which are the same in its files and its database."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator

from onward.hosts.tool_paths import paths_in_patch
from onward.hosts.transcripts import jsonl
from onward.hosts.transcripts.entries import plan_of, text_of
from onward.hosts.transcripts.jsonl import Json
from onward.hosts.transcripts.pi_format import ending, tokens
from onward.hosts.transcripts.turns import Turns
from onward.model.transcript import About, Command, Edit, Entry, Mark, Message, Source, Summary, ToolUse, Undo

_NOTICES = ("gateway-injected", "delivery-mirror")
_PREFACE = r"\A\[(?:\w{3} \d{4}-\d\d-\d\d [^\]\n]{1,40}|cron:[^\]\n]{1,300})\] "
_OWN_NOTE = r"\A\[OpenClaw [a-z ]{1,40}\]\Z"
_AFTER_SUMMARY = "\n## Recent turns preserved verbatim\n"  # copies of messages, and raw tool output
_GENERATED = (
    "A new session was started via /new or /reset.",
    "Read HEARTBEAT.md if it exists",
    "Pre-compaction memory flush.",
)


class Records(jsonl.Translator):
    """Turns records into entries. A tool's result does not repeat its call, so the last calls are kept."""

    def __init__(self, source: Source, memory: Json) -> None:
        super().__init__(source, memory)
        self._turns = Turns(memory)

    def translate(self, record: Json) -> Iterator[Entry]:
        time = self.time_of(record.get("timestamp"))
        # Older ids are short, and unique only within a session. A fork keeps both id and time.
        key = f"{record.get('id')} {time}"
        if record["type"] == "session":
            yield About(folder=record.get("cwd") or "")
        elif record["type"] == "compaction":
            yield Mark(time=time, kind="compacted")
            yield Summary(time=time, text=(record.get("summary") or "").partition(_AFTER_SUMMARY)[0], key=key)
        elif record["type"] == "leaf" and record.get("appendMode") != "side":
            yield from self._rewind(record.get("targetId") or "", time)
        elif record["type"] == "message":
            if record["message"]["role"] == "user" and record.get("parentId"):
                yield from self._rewind(record["parentId"], time := self.prompt_time(time))
                self._turns.begin(time, record["parentId"])
                self.memory["answered"] = False
            yield from self._message(record["message"], time, key)

    def _rewind(self, parent: str, time: float) -> Iterator[Entry]:
        """An undo, if the chat goes on from before a prompt, unless the host only dropped a failed turn."""
        count = self._turns.count_since(parent)
        if count > 1 or (count and self.memory.get("answered")):
            yield Undo(time=time, since=self._turns.take_back(count))

    def _message(self, message: Json, time: float, key: str) -> Iterator[Entry]:
        if message["role"] == "user":
            text = _typed(message)
            yield Message(role="agent" if self.source.subagent else "user", time=time, text=text, key=key)
            if not text:
                yield Mark(time=time, kind="woken")
        elif message["role"] == "assistant" and message.get("model") not in _NOTICES:
            yield from self._reply(message, time, key)
        elif message["role"] == "toolResult":
            if (call := message["toolCallId"]) in self.memory.get("calls", ()):
                yield from self._result(call, self.memory["calls"].pop(call), message, time)
        elif message.get("customType") == "openclaw.nested-tool.v1":  # a tool reached through `tool_call`
            nested = message["details"]
            result = {**nested.get("result", {}), "isError": nested["isError"]}
            yield from self._result(
                nested["toolCallId"], _intent(nested["toolName"], nested["input"]), result, time
            )

    def _reply(self, message: Json, time: float, key: str) -> Iterator[Entry]:
        yield Message(role="agent", time=time, text=_text_of(message), key=key)
        blocks = message["content"] if isinstance(message["content"], list) else []
        calls = [block for block in blocks if block["type"] == "toolCall"]
        intents = {call["id"]: _intent(call["name"], call["arguments"]) for call in calls}
        self.memory.update(calls=intents, answered=message.get("stopReason") == "stop", spoke=time)
        for call in calls:
            if command := intents[call["id"]].get("command"):
                yield Command(time=time, text=command, key=call["id"])
            else:
                yield ToolUse(time=time, tool=call["name"])
        yield from tokens(message, time, key)
        yield from ending(message, time)

    def _result(self, key: str, intent: Json, result: Json, time: float) -> Iterator[Entry]:
        if text := intent.get("command"):
            details = result.get("details") or {}
            failed, output = bool(result.get("isError") or details.get("exitCode")), _text_of(result)
            finished = details.get("status") not in ("running", "approval-pending")
            yield Command(time=time, text=text, failed=failed, output=output, key=key, finished=finished)
        elif result.get("isError"):
            return
        elif "plan" in intent:
            yield plan_of(time, intent["plan"], "step")
        else:
            for path in intent.get("paths", ()):
                yield Edit(time=time, path=os.path.join(self.source.folder, os.path.expanduser(path)))


def _text_of(message: Json) -> str:
    return text_of(message.get("content") or "")


def _typed(message: Json) -> str:
    """A person's words, or the prompt that they gave a scheduled job."""
    text, origin = _text_of(message), message.get("provenance") or {}
    if text.startswith("[cron:"):
        text = text.partition("\nCurrent time: ")[0]
    elif origin.get("kind", "external_user") != "external_user":
        return ""
    if text.startswith("["):
        text = re.sub(_OWN_NOTE, "", re.sub(_PREFACE, "", text))
    name = text[1:].rstrip()
    is_command = text.startswith("/") and name.isascii() and name.isalpha() and name.islower()
    return "" if is_command or text.startswith(_GENERATED) else text


def _intent(tool: str, arguments: Json) -> Json:
    """What a call's result will need of it: the arguments may hold a whole file."""
    if tool == "exec":
        return {"command": arguments.get("command", "")}
    if tool in ("progress_card", "update_plan") and "plan" in arguments:
        return {"plan": arguments["plan"]}
    if tool == "apply_patch":
        return {"paths": paths_in_patch(arguments.get("input", ""))}
    path = arguments.get("path") or arguments.get("file_path")
    return {"paths": [path]} if path and tool in ("write", "edit") else {}
