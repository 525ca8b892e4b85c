"""The hook format that Claude Code defined and Codex shares."""

from __future__ import annotations

import json

from onward.hosts.events import Event

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from onward.hosts.events import Reply

_KINDS: dict[str, Any] = {
    "SessionStart": "start",
    "UserPromptSubmit": "prompt",
    "Stop": "turn-end",
    "StopFailure": "turn-end",
    "Interrupt": "turn-end",
    "SessionEnd": "end",
}
_CAUSES: dict[str, Any] = {cause: cause for cause in ("resume", "clear", "compact", "fork")}


def text_in(payload: dict[str, Any], key: str) -> str:
    """A field of the payload; empty if it is missing, null or not text."""
    value = payload.get(key)
    return value if isinstance(value, str) else ""


def parse_event(host: str, payload: dict[str, Any]) -> Event | None:
    """What both hosts' payloads hold. A subagent's events carry its parent's id, and are skipped."""
    name, session, folder = (text_in(payload, key) for key in ("hook_event_name", "session_id", "cwd"))
    if name not in _KINDS or not session or not folder or payload.get("agent_id"):
        return None
    return Event(
        kind=_KINDS[name],
        name=name,
        host=host,
        session=session,
        folder=folder,
        transcript=text_in(payload, "transcript_path"),
        cause=_CAUSES.get(text_in(payload, "source"), "startup"),
        prompt=text_in(payload, "prompt"),
    )


def render_reply(event: Event, reply: Reply) -> str:
    """Context goes out at a start or a prompt only: from Stop it would force another turn."""
    output: dict[str, object] = {}
    if reply.context and event.kind in ("start", "prompt"):
        output["hookSpecificOutput"] = {"hookEventName": event.name, "additionalContext": reply.context}
    if reply.notice and event.kind != "end":
        output["systemMessage"] = reply.notice
    return json.dumps(output) if output else ""
