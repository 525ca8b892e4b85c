"""What `plugin.js` sends to the hook, and what it expects back."""

from __future__ import annotations

from onward.hosts.events import Event

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Literal

    from onward.hosts.events import Reply

_KINDS: dict[object, Literal["start", "prompt", "turn-end", "end"]] = {
    "start": "start",
    "compaction": "start",
    "prompt": "prompt",
    "idle": "turn-end",
    "dispose": "end",
}


def parse(payload: dict[str, Any]) -> Event | None:
    """Translate a payload. A subagent gets no briefing, and is no session of its own."""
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
        prompt=payload.get("prompt", ""),
        ending="closed" if name == "dispose" else None,
    )


def render(event: Event, reply: Reply) -> str:
    """The plugin hands the model whatever is printed."""
    return reply.context
