"""Cursor's editor and CLI. Written from its documents and others' captures: it has not been run.

The hooks in Claude Code's settings get the same payloads, so each may come twice.
"""

import re
from typing import Any

from onward.hosts.events import Event, Kind, Reply
from onward.hosts.hook_wire import to_json
from onward.hosts.tool_paths import paths_in_call, text_in
from onward.model.transcript import Ending

HOST = "cursor"
# Cursor does not wait for `sessionStart`. Taken as a prompt, whichever of the two runs first briefs.
EVENTS: dict[str, Kind] = {
    "sessionStart": "prompt",
    "beforeSubmitPrompt": "prompt",
    "postToolUse": "file",
    "preCompact": "start",
    "stop": "turn-end",
    "sessionEnd": "end",
}
_ENDINGS: dict[str, Ending] = {"aborted": "interrupted", "error": "error"}
# A headless run has no `stop`, so only the session's end tells that its turn was completed.
_REASONS: dict[str, Ending] = {**_ENDINGS, "completed": "closed"}


def parse(payload: dict[str, Any]) -> Event | None:
    name = text_in(payload, "hook_event_name")
    folder = _folder(payload)
    session = text_in(payload, "conversation_id", "session_id")
    if name not in EVENTS or not session or not folder:
        return None
    kind = EVENTS[name]
    transcript = text_in(payload, "transcript_path")
    # A subagent has an id of its own, and is told apart only by having no transcript.
    can_brief = kind == "prompt" or (kind == "file" and transcript)
    return Event(
        kind=kind,
        name=name,
        host=HOST,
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
        tool=text_in(payload, "tool_name"),
        ending=_ENDINGS.get(text_in(payload, "status")) or _REASONS.get(text_in(payload, "reason")),
    )


def render(event: Event, reply: Reply) -> str:
    """Always an object. Text given at a prompt counts only beside `continue`."""
    output: dict[str, object] = {}
    if event.name == "beforeSubmitPrompt":
        output["continue"] = True
    if reply.context and event.kind in ("prompt", "file"):
        output["additional_context"] = reply.context
    return to_json(output) or "{}"


def _folder(payload: dict[str, Any]) -> str:
    """The workspace's first root. The user's hooks run in Cursor's own folder."""
    roots = payload.get("workspace_roots")
    root = roots[0] if isinstance(roots, list) and roots else payload.get("cwd")
    if not isinstance(root, str):
        return ""
    return re.sub(r"^/(?=.:/)", "", root)  # Windows: /c:/shop
