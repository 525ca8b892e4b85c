"""For hosts that take a JavaScript plugin: what `link.js` sends to the hook, and what it expects back."""

import os
from typing import Any

from onward.hosts.events import Event, Kind, Reply
from onward.hosts.tool_paths import paths_in_call, text_in

_KINDS: dict[object, Kind] = {
    "start": "start",
    "compaction": "start",
    "prompt": "prompt",
    "file": "file",
    "idle": "turn-end",
    "dispose": "end",
}
_KINDS_IN_A_SUBAGENT: dict[object, Kind] = {"start": "subagent", "compaction": "subagent", "file": "file"}


def parse(host: str, payload: dict[str, Any]) -> Event | None:
    """Translate a payload. A subagent is not a session of its own."""
    name = payload.get("event", "")
    parent = payload.get("parent")
    kinds = _KINDS_IN_A_SUBAGENT if parent else _KINDS
    if name not in kinds:
        return None
    return Event(
        kind=kinds[name],
        name=name,
        host=host,
        session=parent or payload["session"],
        agent=payload["session"] if parent else "",
        folder=payload["folder"],
        transcript=payload.get("transcript") or "",
        # The system prompt is not stored, so a resumed session starts without its briefing too.
        cause="compact" if name == "compaction" else "startup",
        occasion=str(os.getpid()),  # no call repeats another
        prompt=as_typed(payload.get("prompt", "")),
        paths=paths_in_call(payload.get("input")),
        tool=text_in(payload, "tool"),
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
