"""Codex's hooks."""

from __future__ import annotations

from typing import Any

from onward.hosts.events import Event
from onward.hosts.hook_wire import parse_event, render_reply
from onward.model.record import replace

render = render_reply


def parse(payload: dict[str, Any]) -> Event | None:
    event = parse_event("codex", payload, b'"compacted"')
    return replace(event, ending="interrupted") if event and event.name == "Interrupt" else event
