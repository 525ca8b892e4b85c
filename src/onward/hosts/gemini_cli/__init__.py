"""Gemini CLI's hook payloads, the replies that it accepts, and where it keeps things."""

import json
import os
from contextlib import suppress
from typing import Any

from onward.hosts.events import Event, Kind, Reply
from onward.hosts.hook_wire import last_compaction, to_json, without_blocks
from onward.hosts.tool_paths import paths_in_call, text_in
from onward.model.errors import OnwardError
from onward.model.times import MINUTE, from_iso
from onward.model.transcript import Ending
from onward.system import files, user_dirs

HOST = "gemini-cli"
EVENTS: dict[str, Kind] = {
    "SessionStart": "start",
    "BeforeAgent": "prompt",
    "AfterAgent": "turn-end",
    "SessionEnd": "end",
    "AfterTool": "file",
}
_INJECTING = ("prompt", "file")

# No event tells of a compaction (0.72), but the host writes this reply after each summary.
# A message's own quotes would be escaped.
_COMPACTED = b'"type":"gemini","content":[{"text":"Got it. Thanks for the additional context!"}]'
_TIMESTAMP_BYTES = len(b'"2026-03-04T09:15:00.000Z",')

_REPORT = (
    "gemini-client-error-Turn.run-sendMessageStream-"  # how the name of a failed request's report starts
)
_ERRORS: dict[str, Ending] = {"TerminalQuotaError": "limit", "RetryableQuotaError": "throttled"}
_MAX_BYTES = 64 << 20


def home(*parts: str) -> str:
    """A path in what the host takes for the home folder."""
    return os.path.join(os.environ.get("GEMINI_CLI_HOME") or user_dirs.home(), *parts)


def parse(payload: dict[str, Any]) -> Event | None:
    """Translate a payload.

    The briefing always waits for a prompt. Text given at `SessionStart` is dropped after `/clear` and on
    resume, and in a headless run it takes the user's prompt with it (0.72).
    """
    name = payload.get("hook_event_name", "")
    if name not in EVENTS:
        return None
    event = Event(
        kind=EVENTS[name],
        name=name,
        host=HOST,
        session=payload["session_id"],
        folder=payload["cwd"],
        paths=paths_in_call(payload.get("tool_input")),
        tool=text_in(payload, "tool_name"),
    )
    if payload.get("source") in ("resume", "clear"):
        event.cause = payload["source"]
    if event.cause != "resume":  # on resume, the path names a stub that later disappears
        event.transcript = payload.get("transcript_path") or ""
    if event.kind in _INJECTING:
        event.context = last_compaction(event.transcript, _COMPACTED, _TIMESTAMP_BYTES)
    if event.kind == "start":
        event.deferred = True
    elif event.kind == "prompt":
        event.prompt = without_blocks(payload.get("prompt", ""), ["hook_context"]).strip()
    elif event.kind == "end":
        event.ending = _failure(event.transcript)
    return event


def render(event: Event, reply: Reply) -> str:
    """Always JSON: plain text would be shown to the user, and never reach the model."""
    output: dict[str, object] = {}
    if reply.context and event.kind in _INJECTING:
        output["hookSpecificOutput"] = {"hookEventName": event.name, "additionalContext": reply.context}
    if reply.notice:
        output["systemMessage"] = reply.notice
    return to_json(output)


def _failure(transcript: str) -> Ending | None:
    """How the session's last request failed, if it did.

    A headless run records that only in a report in the temporary folder, which names no session (0.72).
    """
    folder = text_in(dict(os.environ), "TMPDIR", "TEMP", "TMP") or "/tmp"
    reports = [os.path.join(folder, name) for name in files.names_in(folder) if name.startswith(_REPORT)]
    for path in reports:
        if files.modified(path) < files.modified(transcript) - MINUTE:
            continue
        with suppress(OSError, OnwardError, AttributeError, LookupError, TypeError, ValueError):
            report = json.loads(files.read_bytes(path, _MAX_BYTES))
            request = _last_request(transcript)
            is_later = files.modified(path) >= from_iso(request["timestamp"])
            if is_later and report["context"][-1]["parts"] == request["content"]:
                return _ERRORS.get(report["error"]["stack"].partition(":")[0], "error")
    return None


def _last_request(transcript: str) -> Any:
    """The record of the last prompt or tool result that went to the model."""
    lines = files.read_bytes(transcript, _MAX_BYTES).splitlines()
    requests = [line for line in lines if b'"type":"user"' in line.partition(b'"content":')[0]]
    return json.loads(requests[-1])
