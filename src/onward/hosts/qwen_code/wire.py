"""Qwen Code's hooks."""

from __future__ import annotations

from typing import Any

from onward.hosts.events import Event
from onward.hosts.hook_wire import parse_event, render_reply, text_in
from onward.model.record import replace

render = render_reply


def parse(payload: dict[str, Any]) -> Event | None:
    event = parse_event("qwen-code", payload)
    if not event or (event.kind == "prompt" and not event.prompt):
        return None  # that one also fires after every tool call (0.24)
    # The briefing goes in the system prompt, which is not stored, so a resumed session needs it again.
    cause = "startup" if event.cause == "resume" else event.cause
    return replace(event, cause=cause, occasion=text_in(payload, "timestamp"))
