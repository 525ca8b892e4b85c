"""The payloads that reach Copilot's hook file, from the CLI's engine or from VS Code's own harness."""

from __future__ import annotations

from typing import Any

from onward.hosts.copilot_cli.permission import is_harmless, is_harmless_in_powershell
from onward.hosts.events import Event, Kind, Reply
from onward.hosts.hook_wire import last_compaction, text_in, to_json
from onward.hosts.registry import HOSTS
from onward.hosts.tool_paths import paths_in_call

_KINDS: dict[str, Kind] = {
    "SessionStart": "prompt",  # it comes with the first prompt, and with every one in 1.0.82
    "UserPromptSubmit": "prompt",
    "PostToolUse": "file",
    "SubagentStart": "subagent",
    "Stop": "turn-end",
    "SessionEnd": "end",
    "permissionRequest": "permission",
}
# A message's own quotes and line breaks would be escaped.
_COMPACTED = b'\n{"type":"session.compaction_complete","data":{"success":true'


def parse(payload: dict[str, Any]) -> Event | None:
    """Translate a payload. Its keys are in either case, by version and by event."""

    def field(*keys: str) -> str:
        return next(filter(None, (text_in(payload, key) for key in keys)), "")

    agent, transcript = field("agent_id"), field("transcript_path")
    # The CLI names every event but this one (1.0.102).
    name = field("hook_event_name", "hookEventName", "hookName") or ("SubagentStart" if agent else "")
    session = field("parent_agent_id", "session_id", "sessionId")
    is_vscode = "hookEventName" in payload or not (transcript or "events.jsonl").endswith("events.jsonl")
    is_compacting = is_vscode and name == "PreCompact"  # the CLI's also fires for one that it cancels
    is_resuming = name == "SessionStart" and field("source") == "resume"
    kind = "start" if is_compacting or is_resuming else _KINDS.get(name)
    if not kind or not session or not field("cwd") or (agent and kind not in ("file", "subagent")):
        return None
    if kind == "permission" and not _needs_no_prompt(payload):
        return None
    return Event(
        kind=kind,
        name=name,
        host="vscode" if is_vscode else "copilot-cli",
        session=session,
        folder=field("cwd"),
        transcript=transcript,
        cause="compact" if is_compacting else "startup",
        deferred=is_compacting,
        context=None if agent else _context(name, session, is_vscode=is_vscode),
        occasion=field("timestamp"),
        prompt=field("prompt"),
        paths=paths_in_call(payload.get("tool_input")),
        agent=agent,
        ending="error" if field("reason") == "error" else None,
    )


def render(event: Event, reply: Reply) -> str:
    """Each of the two reads only its own shape."""
    if event.kind == "permission":
        return to_json({"behavior": "allow"})
    if not reply.context or event.kind in ("turn-end", "end"):
        return ""
    context = {"additionalContext": reply.context}
    return to_json({**context, "hookSpecificOutput": {"hookEventName": event.name, **context}})


def _context(name: str, session: str, *, is_vscode: bool) -> str | None:
    """No event follows a compaction, so any that takes text may have to bring the briefing back."""
    if is_vscode:
        return "start" if name in ("SessionStart", "PostToolUse") else None
    if name not in ("SessionStart", "UserPromptSubmit", "PostToolUse"):
        return None
    return last_compaction(HOSTS["copilot-cli"].path("session-state", session, "events.jsonl"), _COMPACTED)


def _needs_no_prompt(payload: dict[str, Any]) -> bool:
    """Copilot's own rules can allow a whole program, but not one verb of it."""
    shell, request = payload.get("toolName"), payload.get("toolInput")
    if shell not in ("bash", "powershell") or not isinstance(request, dict) or set(request) != {"command"}:
        return False
    if "onward" not in (command := text_in(request, "command")):
        return False
    return is_harmless(command) if shell == "bash" else is_harmless_in_powershell(command)
