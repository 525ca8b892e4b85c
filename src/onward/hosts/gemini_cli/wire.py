"""Gemini CLI's hook payloads, and the replies that it accepts."""

from __future__ import annotations

from typing import Any

from onward.hosts.events import Event, Kind, Reply
from onward.hosts.hook_wire import last_compaction, to_json
from onward.hosts.tool_paths import paths_in_call
from onward.hosts.transcripts.entries import without_blocks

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


def parse(payload: dict[str, Any]) -> Event | None:
    """Translate a payload.

    The briefing always waits for a prompt. Text given at `SessionStart` is dropped after `/clear` and on
    resume, and in a headless run it takes the user's prompt with it (0.72).
    """
    name = payload.get("hook_event_name", "")
    if name not in EVENTS:
        return None
    kind, source = EVENTS[name], payload.get("source")
    # On resume, the path names a stub that later disappears.
    transcript = "" if source == "resume" else payload.get("transcript_path") or ""
    return Event(
        kind=kind,
        name=name,
        host="gemini-cli",
        session=payload["session_id"],
        folder=payload["cwd"],
        transcript=transcript,
        cause=source if source in ("resume", "clear") else "startup",
        deferred=kind == "start",
        prompt=_typed(payload.get("prompt", "")) if kind == "prompt" else "",
        paths=paths_in_call(payload.get("tool_input")),
        context=last_compaction(transcript, _COMPACTED, _TIMESTAMP_BYTES) if kind in _INJECTING else None,
        ending="closed" if kind == "end" else None,
    )


def render(event: Event, reply: Reply) -> str:
    """Always JSON: plain text would be shown to the user, and never reach the model."""
    output: dict[str, object] = {}
    if reply.context and event.kind in _INJECTING:
        output["hookSpecificOutput"] = {"hookEventName": event.name, "additionalContext": reply.context}
    if reply.notice:
        output["systemMessage"] = reply.notice
    return to_json(output)


def _typed(prompt: str) -> str:
    return without_blocks(prompt, ["hook_context"]).strip()
