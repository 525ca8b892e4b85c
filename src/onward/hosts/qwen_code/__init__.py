"""Qwen Code, a fork of Gemini CLI whose hooks and permission rules are now Claude Code's."""

from typing import Any

from onward.hosts.events import Event
from onward.hosts.hook_wire import parse_event, render_reply
from onward.hosts.tool_paths import text_in

HOST = "qwen-code"

render = render_reply


def parse(payload: dict[str, Any]) -> Event | None:
    event = parse_event(HOST, payload)
    if not event:
        return None
    if event.kind == "prompt" and not event.prompt:
        return None  # that one also fires after every tool call (0.24)
    # The briefing goes in the system prompt, which is not stored, so a resumed session needs it again.
    if event.cause == "resume":
        event.cause = "startup"
    event.occasion = text_in(payload, "timestamp")
    return event
