"""Cursor's hooks. Those in Claude Code's settings get the same payloads, so each may come twice."""

from __future__ import annotations

from typing import Any

from onward.hosts.events import Event, Kind, Reply
from onward.hosts.hook_wire import text_in, to_json
from onward.hosts.tool_paths import paths_in_call
from onward.model.transcript import Ending

# Cursor does not wait for `sessionStart`. Taken as a prompt, whichever of the two runs first briefs.
_KINDS: dict[str, Kind] = {
    "sessionStart": "prompt",
    "beforeSubmitPrompt": "prompt",
    "postToolUse": "file",
    "preCompact": "start",
    "stop": "turn-end",
    "sessionEnd": "end",
}
_ENDINGS: dict[str, Ending] = {"aborted": "interrupted", "error": "error"}


def parse(payload: dict[str, Any]) -> Event | None:
    name, folder = text_in(payload, "hook_event_name"), _folder(payload)
    session = text_in(payload, "conversation_id") or text_in(payload, "session_id")
    if name not in _KINDS or not session or not folder:
        return None
    kind, transcript = _KINDS[name], text_in(payload, "transcript_path")
    # A subagent has an id of its own, and is told apart only by having no transcript.
    can_brief = kind == "prompt" or (kind == "file" and transcript)
    return Event(
        kind=kind,
        name=name,
        host="cursor",
        session=session,
        folder=folder,
        transcript=transcript,
        # No event follows a compaction, so the next prompt or file brings the briefing back.
        cause="compact" if name == "preCompact" else "startup",
        deferred=name == "preCompact",
        context="start" if can_brief else None,
        occasion=text_in(payload, "generation_id"),
        prompt=text_in(payload, "prompt"),
        paths=paths_in_call(payload.get("tool_input")),
        ending=_ENDINGS.get(text_in(payload, "status")),
    )


def render(event: Event, reply: Reply) -> str:
    """Always an object. Text given at a prompt counts only beside `continue`."""
    output: dict[str, object] = {"continue": True} if event.name == "beforeSubmitPrompt" else {}
    if reply.context and event.kind in ("prompt", "file"):
        output["additional_context"] = reply.context
    return to_json(output) or "{}"


def _folder(payload: dict[str, Any]) -> str:
    """The workspace's first root. The user's hooks run in Cursor's own folder."""
    roots = payload.get("workspace_roots")
    root = roots[0] if isinstance(roots, list) and roots else payload.get("cwd")
    if not isinstance(root, str):
        return ""
    return root[1:] if root[:1] == "/" and root[2:4] == ":/" else root  # Windows: /c:/shop
