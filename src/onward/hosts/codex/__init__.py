"""Codex's hooks, which are in Claude Code's format."""

from typing import Any

from onward.hosts.events import Event
from onward.hosts.hook_wire import parse_event, render_reply

HOST = "codex"

render = render_reply


def parse(payload: dict[str, Any]) -> Event | None:
    event = parse_event(HOST, payload, b'"compacted"')
    if event and event.name == "Interrupt":
        event.ending = "interrupted"
    return event
