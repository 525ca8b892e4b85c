"""The payloads that reach Copilot's hook file, from the CLI's engine or from VS Code's own harness."""

from typing import Any

from onward.hosts.events import Event, Kind, Reply
from onward.hosts.hook_wire import last_compaction, to_json
from onward.hosts.registry import HOSTS
from onward.hosts.tool_paths import paths_in_call, text_in

HOST = "copilot-cli"
_KINDS: dict[str, Kind] = {
    "SessionStart": "prompt",  # it comes with the first prompt, and with every one in 1.0.82
    "UserPromptSubmit": "prompt",
    "PostToolUse": "file",
    "SubagentStart": "subagent",
    "Stop": "turn-end",
    "SessionEnd": "end",
}
# A message's own quotes and line breaks would be escaped.
_COMPACTED = b'\n{"type":"session.compaction_complete","data":{"success":true'


def parse(payload: dict[str, Any]) -> Event | None:
    """Translate a payload. Its keys are in either case, by version and by event."""
    session = text_in(payload, "parent_agent_id", "session_id", "sessionId")
    folder = text_in(payload, "cwd")
    agent = text_in(payload, "agent_id")
    name = text_in(payload, "hook_event_name", "hookEventName", "hookName")
    if agent and not name:
        name = "SubagentStart"  # the CLI names every event but this one (1.0.102)
    transcript = text_in(payload, "transcript_path")
    is_vscode = "hookEventName" in payload or (transcript != "" and not transcript.endswith("events.jsonl"))
    is_compacting = is_vscode and name == "PreCompact"  # the CLI's also fires for one that it cancels
    is_resuming = name == "SessionStart" and payload.get("source") == "resume"
    kind = "start" if is_compacting or is_resuming else _KINDS.get(name)
    if not kind or not session or not folder:
        return None
    if agent and kind not in ("file", "subagent"):
        return None
    return Event(
        kind=kind,
        name=name,
        host="vscode" if is_vscode else HOST,
        session=session,
        folder=folder,
        transcript=transcript,
        cause="compact" if is_compacting else "startup",
        deferred=is_compacting,
        context=None if agent else _context(name, session, is_vscode=is_vscode),
        occasion=text_in(payload, "timestamp"),
        prompt=text_in(payload, "prompt"),
        paths=paths_in_call(payload.get("tool_input")),
        tool=text_in(payload, "tool_name"),
        agent=agent,
        ending="error" if payload.get("reason") == "error" else None,
    )


def render(event: Event, reply: Reply) -> str:
    """The reply in two shapes, since the CLI and VS Code each read only their own."""
    if not reply.context or event.kind in ("turn-end", "end"):
        return ""
    context = {"additionalContext": reply.context}
    return to_json({**context, "hookSpecificOutput": {"hookEventName": event.name, **context}})


def _context(name: str, session: str, *, is_vscode: bool) -> str | None:
    """Since no event follows a compaction, any that takes text gets a `context` and may brief again."""
    if is_vscode:
        return "start" if name in ("SessionStart", "PostToolUse") else None
    if name not in ("SessionStart", "UserPromptSubmit", "PostToolUse"):
        return None
    return last_compaction(HOSTS[HOST].path("session-state", session, "events.jsonl"), _COMPACTED)
