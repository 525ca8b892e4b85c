"""Gemini CLI's hook payloads, the replies that it accepts, and where it keeps things."""

import os
from typing import Any

from onward.hosts.events import Event, Kind, Reply
from onward.hosts.hook_wire import last_compaction, to_json, without_blocks
from onward.hosts.tool_paths import paths_in_call, text_in
from onward.system import user_dirs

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
        event.ending = "closed"
    return event


def render(event: Event, reply: Reply) -> str:
    """Always JSON: plain text would be shown to the user, and never reach the model."""
    output: dict[str, object] = {}
    if reply.context and event.kind in _INJECTING:
        output["hookSpecificOutput"] = {"hookEventName": event.name, "additionalContext": reply.context}
    if reply.notice:
        output["systemMessage"] = reply.notice
    return to_json(output)
