"""Gemini CLI's hook payloads, and the replies that it accepts."""

from __future__ import annotations

import json

from onward.hosts.events import Event
from onward.hosts.transcripts.entries import without_blocks

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from onward.hosts.events import Kind, Reply

EVENTS: dict[str, Kind] = {
    "SessionStart": "start",
    "BeforeAgent": "prompt",
    "AfterAgent": "turn-end",
    "SessionEnd": "end",
}

# The host writes this reply after each compaction's summary. A message's own quotes would be escaped.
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
        prompt=without_blocks(payload.get("prompt", ""), ["hook_context"]).strip()
        if kind == "prompt"
        else "",
        context=_last_compaction(transcript) if kind == "prompt" else None,
        ending="closed" if kind == "end" else None,
    )


def render(event: Event, reply: Reply) -> str:
    """Always JSON: plain text would be shown to the user, and never reach the model."""
    output: dict[str, object] = {}
    if reply.context and event.kind == "prompt":
        output["hookSpecificOutput"] = {"hookEventName": event.name, "additionalContext": reply.context}
    if reply.notice:
        output["systemMessage"] = reply.notice
    return json.dumps(output) if output else ""


def _last_compaction(transcript: str) -> str:
    """When the session was last compacted, which no event tells (0.72).

    The search runs backwards, so it covers no more than what one context window has written.
    """
    import mmap

    try:
        with open(transcript, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            found = data.rfind(_COMPACTED)
            return data[found - _TIMESTAMP_BYTES : found].decode(errors="replace") if found > 0 else "never"
    except (OSError, ValueError):  # not written yet, or empty
        return "never"
