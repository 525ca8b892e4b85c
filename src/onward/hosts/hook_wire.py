"""The hook format that Claude Code defined and Codex shares, and what other wires need too.

Importing `json` would double the cost of a call that has nothing to say, so wires print with `to_json`.
"""

from __future__ import annotations

import json
import mmap
from collections.abc import Mapping
from typing import Any

from onward.hosts.events import Cause, Event, Kind, Reply
from onward.hosts.tool_paths import paths_in_call
from onward.system.files import open_file

_KINDS: dict[str, Kind] = {
    "SessionStart": "start",
    "UserPromptSubmit": "prompt",
    "Stop": "turn-end",
    "StopFailure": "turn-end",
    "Interrupt": "turn-end",
    "SessionEnd": "end",
    "PostToolUse": "file",
    "SubagentStart": "subagent",
}
_CAUSES: dict[str, Cause] = {"resume": "resume", "clear": "clear", "compact": "compact", "fork": "fork"}


def text_in(payload: dict[str, Any], key: str) -> str:
    """A field of the payload; empty if it is missing, null or not text."""
    value = payload.get(key)
    return value if isinstance(value, str) else ""


def to_json(output: Mapping[str, object]) -> str:
    """What to print for these fields: nothing, if there are none."""
    return json.dumps(output) if output else ""


def last_compaction(transcript: str, mark: bytes, before: int = 0) -> str:
    """An id for a transcript's latest compaction: the `before` bytes ahead of its mark, or else its offset.

    The search runs backwards, so it covers no more than what one context window has written.
    """
    try:
        with open_file(transcript) as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            if (found := data.rfind(mark)) < 0:
                return "never"
            return data[found - before : found].decode(errors="replace") or str(found)
    except (OSError, ValueError):  # not written yet, or empty
        return "never"


def parse_event(host: str, payload: dict[str, Any], compaction_mark: bytes = b"") -> Event | None:
    """Translate a payload in this format. A subagent's prompts and turns are skipped."""
    name, session, folder = (text_in(payload, key) for key in ("hook_event_name", "session_id", "cwd"))
    kind, agent = _KINDS.get(name), text_in(payload, "agent_id")
    if not kind or not session or not folder or (agent and kind not in ("file", "subagent")):
        return None
    transcript = text_in(payload, "transcript_path")
    cause = _CAUSES.get(text_in(payload, "source"), "startup")
    occasion = text_in(payload, "prompt_id") or text_in(payload, "turn_id")
    if cause == "compact" and compaction_mark:
        occasion = last_compaction(transcript, compaction_mark)
    return Event(
        kind=kind,
        name=name,
        host=host,
        session=session,
        folder=folder,
        transcript=transcript,
        cause=cause,
        prompt=text_in(payload, "prompt"),
        paths=paths_in_call(payload.get("tool_input")),
        agent=agent,
        occasion=occasion,
    )


def render_reply(event: Event, reply: Reply) -> str:
    """The reply in this format. It has no context at an end: from Stop, that would force another turn."""
    output: dict[str, object] = {}
    if reply.context and event.kind not in ("turn-end", "end"):
        output["hookSpecificOutput"] = {"hookEventName": event.name, "additionalContext": reply.context}
    if reply.notice and event.kind != "end":
        output["systemMessage"] = reply.notice
    return to_json(output)
