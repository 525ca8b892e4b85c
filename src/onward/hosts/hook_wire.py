"""The hook format that Claude Code defined and Codex shares, and what other wires need too.

Importing `json` would double the cost of a call that has nothing to say, so wires print with `to_json`.
"""

from __future__ import annotations

from onward.hosts.events import Event
from onward.hosts.tool_paths import paths_in_call

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

    from onward.hosts.events import Reply

_KINDS: dict[str, Any] = {
    "SessionStart": "start",
    "UserPromptSubmit": "prompt",
    "Stop": "turn-end",
    "StopFailure": "turn-end",
    "Interrupt": "turn-end",
    "SessionEnd": "end",
    "PostToolUse": "file",
    "SubagentStart": "subagent",
}
_CAUSES: dict[str, Any] = {cause: cause for cause in ("resume", "clear", "compact", "fork")}


def text_in(payload: dict[str, Any], key: str) -> str:
    """A field of the payload; empty if it is missing, null or not text."""
    value = payload.get(key)
    return value if isinstance(value, str) else ""


def to_json(output: Mapping[str, object]) -> str:
    """What to print for these fields: nothing, if there are none."""
    if not output:
        return ""
    import json

    return json.dumps(output)


def parse_event(host: str, payload: dict[str, Any]) -> Event | None:
    """What both hosts' payloads hold. A subagent's prompts and turns are skipped."""
    name, session, folder = (text_in(payload, key) for key in ("hook_event_name", "session_id", "cwd"))
    kind, agent = _KINDS.get(name), text_in(payload, "agent_id")
    if not kind or not session or not folder or (agent and kind not in ("file", "subagent")):
        return None
    return Event(
        kind=kind,
        name=name,
        host=host,
        session=session,
        folder=folder,
        transcript=text_in(payload, "transcript_path"),
        cause=_CAUSES.get(text_in(payload, "source"), "startup"),
        prompt=text_in(payload, "prompt"),
        paths=paths_in_call(payload.get("tool_input")),
        agent=agent,
    )


def render_reply(event: Event, reply: Reply) -> str:
    """No context goes out at an end: from Stop it would force another turn."""
    output: dict[str, object] = {}
    if reply.context and event.kind not in ("turn-end", "end"):
        output["hookSpecificOutput"] = {"hookEventName": event.name, "additionalContext": reply.context}
    if reply.notice and event.kind != "end":
        output["systemMessage"] = reply.notice
    return to_json(output)
