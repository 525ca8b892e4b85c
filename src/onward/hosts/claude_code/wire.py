"""Claude Code's hooks, which Cursor, Copilot CLI and VS Code run as well."""

from __future__ import annotations

from typing import Any

from onward.hosts.events import Event, Reply
from onward.hosts.hook_wire import parse_event, render_reply, text_in
from onward.hosts.registry import HOSTS
from onward.model.record import replace


def parse(payload: dict[str, Any]) -> Event | None:
    if caller := _other_caller(payload):
        return HOSTS[caller].wire().parse(payload)
    event = parse_event("claude-code", payload, b'"compact_boundary"')
    if event and event.name == "StopFailure":
        return replace(event, ending="limit" if payload.get("error") == "rate_limit" else "error")
    if event and event.prompt.startswith("<task-notification>"):
        return replace(event, prompt="")
    return event


def render(event: Event, reply: Reply) -> str:
    """What to print, in just the fields that the calling host accepts."""
    is_ours = event.host == "claude-code"
    return render_reply(event, reply) if is_ours else HOSTS[event.host].wire().render(event, reply)


def _other_caller(payload: dict[str, Any]) -> str:
    """Which other host sent this, if any. Variables cannot tell: a nested Claude Code inherits them."""
    if "cursor_version" in payload:
        return "cursor"
    # Claude Code's transcripts are at projects/SLUG/SESSION.jsonl. Copilot's wire tells VS Code from the CLI.
    is_ours = text_in(payload, "transcript_path").replace("\\", "/").split("/")[-3:-2] == ["projects"]
    return "copilot-cli" if "timestamp" in payload and not is_ours else ""
