"""Translating the records of a Claude Code transcript, from version 1.0 on."""

from __future__ import annotations

from onward.core.transcript import About, Command, Edit, Limit, Mark, Message, Plan, Tokens
from onward.hosts.transcripts.entries import failure, plan_of, without_blocks
from onward.hosts.transcripts.jsonl import Translator, amount

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

    from onward.core.transcript import Entry, Source
    from onward.hosts.transcripts.jsonl import Json

_SHELLS = ("Bash", "PowerShell")
_EDITORS = ("Edit", "Write", "MultiEdit", "NotebookEdit")
_WINDOWS = {"five_hour": 300, "seven_day": 10080}
_ATTACHED = ("system-reminder", "ide_opened_file", "ide_selection", "ide_diagnostics")
_NOT_TYPED = (
    "<local-command-",
    "<bash-",
    "<task-notification>",
    "<teammate-message",
    "<user-prompt-submit-hook>",
    "Caveat: The messages below were generated",
    "This session is being continued from a previous conversation",
    "Stop hook feedback:",
)
_NEVER_RAN = ("The user doesn't want to", "<tool_use_error>", "[Request interrupted", "Permission ")
_TYPED_FIRST = (b'{"type":"user"', b'{"type":"assistant"', b'{"type":"system"', b'{"type":"attachment"')
_TITLES = (b'{"type":"custom-title"', b'{"type":"ai-title"')
_HEAD = 700  # bytes, within which a line says what it is
_REMEMBERED_CALLS = 32
_REMEMBERED_TASKS = 100


class Records(Translator):
    """Remembers the calls that await a result, the task list, and what has been said about the session."""

    def __init__(self, source: Source, memory: Json) -> None:
        super().__init__(source, memory)
        self.calls: dict[str, list[str]] = memory.setdefault("calls", {})
        self.tasks: dict[str, list[Any]] = memory.setdefault("tasks", {})

    def wants(self, line: bytes) -> bool:
        head = line[:_HEAD]
        if head.startswith(b'{"type":"'):
            wanted = head.startswith(_TYPED_FIRST + _TITLES)
        elif b'"role":"assistant"' in head:
            return True
        elif _is_result(head):
            wanted = bool(self.calls)
        elif b'"attachment":{"type":"' in head:
            wanted = b'"queued_command"' in head
        else:
            wanted = b'"type":"progress"' not in head
        return wanted or line.find(b'{"parentUuid":', 1) > 0  # two records on one line

    def is_landmark(self, line: bytes) -> bool:
        head = line[:_HEAD]
        if b'"role":"user"' in head:
            return bool(self.calls) or not _is_result(head)
        return b'"name":"T' in head or b'"queued_command"' in head or head.startswith(_TITLES)

    def translate(self, record: Json) -> Iterator[Entry]:
        kind = record.get("type")
        if kind == "custom-title":
            self.memory["named"] = True
            yield About(title=record["customTitle"])
        elif kind == "ai-title" and "named" not in self.memory:
            yield About(title=record["aiTitle"])
        elif kind in ("user", "assistant", "system", "attachment"):
            yield from self._about(record)
            yield from getattr(self, f"_{kind}")(record, self.time_of(record.get("timestamp")))

    def _about(self, record: Json) -> Iterator[Entry]:
        # `cwd` follows the agent's `cd`: the session belongs where it was launched.
        if record.get("cwd") and "launched" not in self.memory:
            self.memory["launched"] = True
            yield About(folder=record["cwd"])
        if (branch := record.get("gitBranch")) and branch not in ("HEAD", self.memory.get("branch")):
            self.memory["branch"] = branch
            yield About(branch=branch)

    def _system(self, record: Json, time: float) -> Iterator[Entry]:
        if record.get("subtype") == "compact_boundary":
            yield Mark(time=time, kind="compacted")

    def _attachment(self, record: Json, time: float) -> Iterator[Entry]:
        queued = record["attachment"]
        is_prompt = queued.get("type") == "queued_command" and queued.get("commandMode", "prompt") == "prompt"
        if is_prompt and _is_human(queued):
            yield from self._prompt(record, _text(queued["prompt"]), time)

    def _user(self, record: Json, time: float) -> Iterator[Entry]:
        content = record["message"]["content"]
        if results := [block for block in _blocks(content) if block.get("type") == "tool_result"]:
            for result in results:
                yield from self._result(result, record, time)
        elif (text := _text(content)).startswith("[Request interrupted"):
            self.calls.clear()
            yield Mark(time=time, kind="interrupted")
        elif _is_human(record):
            yield from self._prompt(record, text, time)

    def _prompt(self, record: Json, text: str, time: float) -> Iterator[Entry]:
        key = record.get("uuid") or ""
        if not (record.get("isSidechain") or self.source.subagent):
            yield Message(role="user", time=time, text=_typed(text), key=key)
        elif text != "Warmup":  # the parent agent wrote it
            yield Message(role="agent", time=time, text=_typed(text), key=key)

    def _assistant(self, record: Json, time: float) -> Iterator[Entry]:
        message = record["message"]
        if record.get("isApiErrorMessage"):
            yield from self._refusal(record, time)
        if record.get("isApiErrorMessage") or message.get("model") == "<synthetic>":
            return
        if usage := message.get("usage"):
            yield _tokens(usage, message.get("id") or record["uuid"], time)
        if text := _text(message["content"]):
            yield Message(role="agent", time=time, text=text, key=record.get("uuid") or "")
        calls = [block for block in _blocks(message["content"]) if block.get("type") == "tool_use"]
        for call in calls:
            yield from self._call(call["name"], call["input"], call["id"], time)
        # 2.1.14 and earlier log most replies before the reason is known. Only a mark at the very end counts.
        if text and message.get("stop_reason") != "tool_use" and not (calls or record.get("isSidechain")):
            yield Mark(time=time, kind="finished")

    def _refusal(self, record: Json, time: float) -> Iterator[Entry]:
        quota = record.get("quotaLimits") or {}
        if window := _WINDOWS.get(quota.get("rateLimitType", "")):
            resets_at = amount(quota.get("resetsAt")) or None
            yield Limit(
                host=self.source.host,
                window_minutes=window,
                used_percent=100,
                resets_at=resets_at,
                seen_at=time,
            )
        yield failure(time, f"{record.get('error')} {_text(record['message']['content'])}")

    def _call(self, tool: str, arguments: Json, key: str, time: float) -> Iterator[Entry]:
        if tool in _SHELLS:
            yield Command(time=time, text=arguments.get("command", ""), key=key)
            self._await(key, tool, arguments.get("command", ""))
        elif tool in _EDITORS:
            self._await(key, tool, arguments.get("file_path") or arguments.get("notebook_path", ""))
        elif tool == "TaskCreate":
            self._await(key, tool, arguments.get("subject", ""))
        elif tool == "TaskUpdate" and str(arguments.get("taskId")) in self.tasks:
            yield self._update_task(str(arguments["taskId"]), arguments, time)
        elif tool == "TodoWrite":
            yield plan_of(time, arguments["todos"], "content")

    def _await(self, key: str, tool: str, subject: str) -> None:
        self.calls[key.strip()] = [tool, subject.strip()]
        if len(self.calls) > _REMEMBERED_CALLS:
            del self.calls[next(iter(self.calls))]

    def _result(self, result: Json, record: Json, time: float) -> Iterator[Entry]:
        key = result["tool_use_id"]
        tool, subject = self.calls.pop(key, ("", ""))
        if result.get("is_error"):
            if tool in _SHELLS and not (output := _text(result.get("content") or "")).startswith(_NEVER_RAN):
                yield Command(time=time, text=subject, failed=True, output=output, key=key)
        elif tool in _EDITORS and subject:
            yield Edit(time=time, path=subject)
        elif tool == "TaskCreate":
            task = str(record["toolUseResult"]["task"]["id"]) if "toolUseResult" in record else key
            self.tasks[task] = [subject, False]
            yield self._update_task(task, {}, time)

    def _update_task(self, task: str, changes: Json, time: float) -> Plan:
        subject, done = self.tasks[task]
        status = changes.get("status")
        self.tasks[task] = [
            changes.get("subject", subject).strip(),
            status == "completed" if status else done,
        ]
        if status == "deleted":
            del self.tasks[task]
        elif len(self.tasks) > _REMEMBERED_TASKS:
            del self.tasks[next(iter(self.tasks))]
        todos = [{"text": text, "status": done and "completed"} for text, done in self.tasks.values()]
        return plan_of(time, todos, "text")


def _is_result(head: bytes) -> bool:
    return b'"content":[{"tool_use_id":' in head or b'"content":[{"type":"tool_result"' in head


def _is_human(record: Json) -> bool:
    is_generated = (
        record.get("isMeta") or record.get("isCompactSummary") or record.get("promptSource") == "system"
    )
    return not is_generated and (record.get("origin") or {}).get("kind", "human") in ("human", "channel")


def _blocks(content: Any) -> list[Json]:
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def _text(content: Any) -> str:
    return "\n".join([block["text"] for block in _blocks(content) if block.get("type") == "text"])


def _typed(text: str) -> str:
    """What a person typed, without what the host wrapped around it."""
    text = without_blocks(text, _ATTACHED).strip()
    if text.startswith(("<command-message>", "<command-name>")):
        name, arguments = _inside(text, "command-name"), _inside(text, "command-args")
        # Skills put their message first. Of the host's own commands, only these two carry a request.
        is_request = text.startswith("<command-message>") or (arguments and name in ("/goal", "/plan"))
        return f"{name} {arguments}" if is_request else ""
    return "" if text.startswith(_NOT_TYPED) else text


def _inside(text: str, tag: str) -> str:
    return text.partition(f"<{tag}>")[2].partition(f"</{tag}>")[0].strip()


def _tokens(usage: Json, key: str, time: float) -> Tokens:
    cached = amount(usage.get("cache_read_input_tokens"))
    fresh = amount(usage.get("input_tokens")) + amount(usage.get("cache_creation_input_tokens"))
    output = amount(usage.get("output_tokens"))
    return Tokens(time=time, key=key, input=fresh + cached, cached_input=cached, output=output)
