"""The payloads that reach Copilot's hook file, from the CLI's engine or from VS Code's own harness."""

import re
import shlex
from typing import Any

from onward.hosts import launcher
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
    "permissionRequest": "permission",
}
# A message's own quotes and line breaks would be escaped.
_COMPACTED = b'\n{"type":"session.compaction_complete","data":{"success":true'
# Words and quoted text in which bash expands, redirects and chains nothing.
_LITERAL = r"""(?:[\w@%+=:,./ \t-]|\\\n|'[^']*+'|"(?:[^"\\$`!]|\\[^\n]|!(?=[ "]))*+")*+"""
# The same for PowerShell, which takes curly quotes for straight ones.
_POWERSHELL_LITERAL = r"""(?:[\w=:./ \t-]|'[^'\u2018-\u201b]*+'|"[^"$`\u201c-\u201e]*+")*+"""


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
    if kind == "permission" and not _needs_no_prompt(payload):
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
        agent=agent,
        ending="error" if payload.get("reason") == "error" else None,
    )


def render(event: Event, reply: Reply) -> str:
    """The reply in two shapes, since the CLI and VS Code each read only their own."""
    if event.kind == "permission":
        return to_json({"behavior": "allow"})
    if not reply.context or event.kind in ("turn-end", "end"):
        return ""
    context = {"additionalContext": reply.context}
    return to_json({**context, "hookSpecificOutput": {"hookEventName": event.name, **context}})


def is_harmless(command: str) -> bool:
    """Whether a bash command does nothing but run a verb that agents may run unasked."""
    command = command.strip()
    if not re.fullmatch(_LITERAL, command):
        return False
    # Bash joins a continued line; within single quotes that changes only a text.
    words = shlex.split(command.replace("\\\n", ""))
    if len(words) < 2:
        return False
    program, verb, *arguments = words
    is_ours = program in ("onward", *shlex.split(launcher.quote(launcher.program("onward"))))
    return is_ours and verb in launcher.ALLOWED_VERBS and "--all" not in arguments


def is_harmless_in_powershell(command: str) -> bool:
    """The same for PowerShell."""
    command = command.strip()
    # Its stock version lets a quoted text fall apart into arguments, so `--all` may stand nowhere.
    if "--all" in re.sub("['\"]", "", command):
        return False
    for start in launcher.allowed_commands():
        if f"{command} ".startswith(f"{start} "):
            return re.fullmatch(_POWERSHELL_LITERAL, command.removeprefix(start)) is not None
    return False


def _context(name: str, session: str, *, is_vscode: bool) -> str | None:
    """Since no event follows a compaction, any that takes text gets a `context` and may brief again."""
    if is_vscode:
        return "start" if name in ("SessionStart", "PostToolUse") else None
    if name not in ("SessionStart", "UserPromptSubmit", "PostToolUse"):
        return None
    return last_compaction(HOSTS[HOST].path("session-state", session, "events.jsonl"), _COMPACTED)


def _needs_no_prompt(payload: dict[str, Any]) -> bool:
    """Whether to approve a request. Copilot's own rules can allow a whole program, but not one verb of it."""
    request = payload.get("toolInput")
    if not isinstance(request, dict) or set(request) != {"command"}:
        return False
    command = text_in(request, "command")
    if "onward" not in command:
        return False
    if payload.get("toolName") == "powershell":
        return is_harmless_in_powershell(command)
    return payload.get("toolName") == "bash" and is_harmless(command)
