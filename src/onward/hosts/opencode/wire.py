"""What `plugin.js` sends to the hook, and what it expects back."""

from __future__ import annotations

from onward.hosts.events import Event

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from onward.hosts.events import Kind, Reply

_KINDS: dict[object, Kind] = {
    "start": "start",
    "compaction": "start",
    "prompt": "prompt",
    "idle": "turn-end",
    "dispose": "end",
}


def parse(payload: dict[str, Any]) -> Event | None:
    """Translate a payload. A subagent gets no briefing, and is not a session of its own."""
    name = payload.get("event", "")
    if name not in _KINDS or payload.get("parent"):
        return None
    return Event(
        kind=_KINDS[name],
        name=name,
        host="opencode",
        session=payload["session"],
        folder=payload["folder"],
        # The system prompt is not stored, so a resumed session starts without its briefing too.
        cause="compact" if name == "compaction" else "startup",
        prompt=as_typed(payload.get("prompt", "")),
        ending="closed" if name == "dispose" else None,
    )


def render(event: Event, reply: Reply) -> str:
    """The plugin hands the model whatever is printed."""
    return reply.context


def as_typed(prompt: str) -> str:
    """Undo the quoting that `opencode run` gives an argument with a space in it (1.19, 2.2)."""
    inner = prompt[1:-1]
    if prompt == f'"{inner}"' and " " in inner and '"' not in inner.replace('\\"', ""):
        return inner.replace('\\"', '"')
    return prompt
