"""Claude Code's hooks, which Cursor and Copilot CLI run as well."""

from __future__ import annotations

from onward.core.record import replace
from onward.hosts.events import Event
from onward.hosts.hook_wire import parse_event, render_reply, text_in, to_json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from onward.hosts.events import Reply

_CONTEXT_FIELDS = {"cursor": "additional_context", "copilot": "additionalContext"}


def parse(payload: dict[str, Any]) -> Event | None:
    if borrower := _borrower(payload):
        return _borrowed_start(borrower, payload)
    event = parse_event("claude-code", payload, b'"compact_boundary"')
    if event and event.name == "StopFailure":
        return replace(event, ending="limit" if payload.get("error") == "rate_limit" else "error")
    if event and event.prompt.startswith("<task-notification>"):
        return replace(event, prompt="")
    return event


def render(event: Event, reply: Reply) -> str:
    """What to print, in just the fields that the calling host accepts."""
    if event.host in _CONTEXT_FIELDS:
        return to_json({_CONTEXT_FIELDS[event.host]: reply.context} if reply.context else {}) or "{}"
    return render_reply(event, reply)


def _borrower(payload: dict[str, Any]) -> str:
    """Told by the payload alone: a Claude Code started from their shells inherits their variables."""
    if "cursor_version" in payload:
        return "cursor"
    transcript = text_in(payload, "transcript_path")
    return (
        "copilot"
        if "timestamp" in payload and (not transcript or transcript.endswith("events.jsonl"))
        else ""
    )


def _borrowed_start(host: str, payload: dict[str, Any]) -> Event | None:
    roots = payload.get("workspace_roots")
    folder = roots[0] if isinstance(roots, list) and roots else payload.get("cwd")
    session = text_in(payload, "conversation_id") or text_in(payload, "session_id")
    name = text_in(payload, "hook_event_name")
    if name.lower() != "sessionstart" or not session or not isinstance(folder, str):
        return None
    # Copilot CLI 1.0.82 repeats its start event; a context that never changes is briefed only once.
    return Event(kind="prompt", name=name, host=host, session=session, folder=folder, context="start")
