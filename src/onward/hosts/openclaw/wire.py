"""What `plugin.js` sends to the hook, and what it expects back."""

from __future__ import annotations

import time
from typing import Any

from onward.hosts.events import Event, Kind, Reply
from onward.hosts.hook_wire import text_in, to_json
from onward.hosts.openclaw import paths, tables, transcript
from onward.hosts.registry import HOSTS
from onward.hosts.tool_paths import paths_in_call
from onward.system.processes import calling_process

_HOST = "openclaw"
_KINDS: dict[str, Kind] = {
    "before_prompt_build": "prompt",
    "agent_end": "turn-end",
    "after_compaction": "start",
    "session_end": "end",
}


def parse(payload: dict[str, Any]) -> Event | None:
    """Translate a payload. After a tool, the plugin already knows the conversation, so no file is opened."""
    if payload.get("hook") != "tool_result":
        return _parse_session_event(payload)
    return Event(
        kind="file",
        name="tool_result",
        host=_HOST,
        session=text_in(payload, "session"),
        folder=text_in(payload, "folder"),
        paths=paths_in_call(payload.get("input")),
    )


def _parse_session_event(payload: dict[str, Any]) -> Event | None:
    """Subagents, heartbeats and OpenClaw's internal runs get no briefing."""
    name, details, context = payload.get("hook", ""), payload.get("event", {}), payload.get("ctx", {})
    key = paths.key_parts(context.get("sessionKey") or "main")
    if name not in _KINDS or not context.get("sessionId") or _is_internal(key, context.get("trigger")):
        return None
    agent = paths.state("agents", context.get("agentId") or "main")
    conversations = tables.conversations(paths.database(agent), context["sessionId"])
    # The end of a conversation is told after its reset has been written.
    was_reset = details.get("nextSessionId") == context["sessionId"]
    session = conversations[-2:][0] if was_reset else conversations[-1]
    event = Event(
        kind=_KINDS[name],
        name=name,
        host=_HOST,
        session=session,
        folder=context.get("workspaceDir") or _folder_of(session, agent),
        transcript=agent,
        unattended=key[0] == "cron",
    )
    if event.kind == "start":
        event.cause, event.deferred = "compact", True
    elif event.kind == "prompt":
        is_typed = (context.get("inputProvenance") or {}).get("kind", "external_user") == "external_user"
        event.prompt = details.get("prompt", "") if is_typed else ""
        event.shared = not event.unattended and _is_shared(key, context.get("messageProvider"))
        # The same text on every turn keeps the model's cache warm, but a chat outlives restarts and days.
        event.context = f"{calling_process()} {time.strftime('%F')} {event.shared}"
        event.cause, event.replay = "clear", True
    return event


def render(event: Event, reply: Reply) -> str:
    """The hook's result, and the variable by which the agent's shell knows its session."""
    if event.kind == "file":
        return to_json({"text": reply.context} if reply.context else {})
    if event.kind != "prompt":
        return ""
    result = {"appendSystemContext": reply.context} if reply.context else {}
    return to_json({"result": result, "env": {HOSTS[_HOST].session_variable: event.session}})


def _is_internal(key: list[str], trigger: str | None) -> bool:
    if key[0] in ("subagent", "temp"):
        return True
    return key[0] != "cron" and trigger in ("heartbeat", "cron", "memory")


def _is_shared(key: list[str], channel: str | None) -> bool:
    if "group" in key or "channel" in key:
        return True
    if channel in (None, "webchat") or "direct" in key or "dm" in key:
        return False
    # Direct messages share the main session, and `groupScope` can send groups there too.
    return key != ["main"] or paths.config_mentions("groupScope")


def _folder_of(session: str, agent: str) -> str:
    source = transcript.locate(session, agent)
    return source.folder if source else ""
