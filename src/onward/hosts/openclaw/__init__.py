"""OpenClaw: where it keeps things, what `plugin.js` sends to the hook, and what that expects back.

`/new` keeps a session's id and writes a `reset` record. Each span between resets is a conversation of its
own here: `ID`, then `ID.2`, and so on.
"""

import os
import re
import time
from itertools import pairwise
from typing import Any

from onward.hosts.events import Event, Kind, Reply
from onward.hosts.hook_wire import to_json
from onward.hosts.registry import HOSTS
from onward.hosts.tool_paths import paths_in_call, text_in
from onward.hosts.transcripts.sqlite import Database
from onward.system import files, user_dirs
from onward.system.processes import calling_process

HOST = "openclaw"
_KINDS: dict[str, Kind] = {
    "before_prompt_build": "prompt",
    "agent_end": "turn-end",
    "after_compaction": "start",
    "session_end": "end",
}
_GROUPS_IN_MAIN = r"""groupScope["']?\s*:(?!\s*["']per-group["'])"""
_INCLUDED = r"""\$include["']?\s*:\s*(\[[^\]]*\]|"[^"]*"|'[^']*')"""
_DEEPEST_INCLUDE = 10  # OpenClaw's own limit
_END = 1 << 62
_INDEXED_RESETS = "SELECT seq FROM transcript_event_identities WHERE session_id = ? AND event_type = 'reset'"
_SCANNED_RESETS = """
    SELECT seq FROM transcript_events WHERE session_id = ?
    AND CASE WHEN json_valid(event_json) THEN json_extract(event_json, '$.type') END = 'reset'
"""


def state(*parts: str) -> str:
    """A path in the state folder of the profile in use."""
    profile = os.environ.get("OPENCLAW_PROFILE", "default")
    name = ".openclaw" if profile in ("", "default") else f".openclaw-{profile}"
    usual = os.path.join(os.environ.get("OPENCLAW_HOME") or user_dirs.home(), name)
    return os.path.join(os.path.expanduser(os.environ.get("OPENCLAW_STATE_DIR") or usual), *parts)


def config() -> str:
    """The settings file."""
    return os.path.expanduser(os.environ.get("OPENCLAW_CONFIG_PATH") or state("openclaw.json"))


def config_mentions(setting: str) -> bool:
    """Whether the settings may have this key. A hook has no time to parse JSON5."""
    text = files.read_bytes(config()) if os.path.isfile(config()) else b""
    return setting.encode() in text or b"$include" in text


def agents() -> list[str]:
    """The folder of each agent."""
    return [state("agents", name) for name in sorted(files.names_in(state("agents")))]


def database(agent: str) -> str:
    """The database in an agent's folder, which versions before 2026.7 do not keep transcripts in."""
    return os.path.join(agent, "agent", "openclaw-agent.sqlite")


def key_parts(session_key: str) -> list[str]:
    """What a session key says after `agent:NAME:`, such as `main`, `cron:…` or `irc:group:…`."""
    parts = session_key.split(":")
    if parts[0] == "agent" and len(parts) > 2:
        return parts[2:]
    return parts


def session_id_of(conversation: str) -> str:
    """OpenClaw's own id for the session that a conversation is part of."""
    session_id, _, number = conversation.rpartition(".")
    return session_id if session_id and number.isdigit() else conversation


def spans(store: Database, session_id: str) -> dict[str, tuple[int, int]]:
    """A session's conversations, oldest first, each with the `seq` at which it starts and the next one's."""
    query = _INDEXED_RESETS if store.columns("transcript_event_identities") else _SCANNED_RESETS
    resets = sorted(seq for (seq,) in store.rows(query, session_id))
    found = {}
    for number, span in enumerate(pairwise([0, *resets, _END]), 1):
        name = session_id if number == 1 else f"{session_id}.{number}"
        found[name] = span
    return found


def parse(payload: dict[str, Any]) -> Event | None:
    """Translate a payload. After a tool, the plugin already knows the conversation, so no file is opened."""
    if payload.get("hook") != "tool_result":
        return _parse_session_event(payload)
    return Event(
        kind="file",
        name="tool_result",
        host=HOST,
        session=text_in(payload, "session"),
        folder=text_in(payload, "folder"),
        paths=paths_in_call(payload.get("input")),
        tool=text_in(payload, "tool"),
    )


def _parse_session_event(payload: dict[str, Any]) -> Event | None:
    """Translate any other payload. Subagents, heartbeats and internal runs get no briefing."""
    name = payload.get("hook", "")
    details = payload.get("event", {})
    context = payload.get("ctx", {})
    key = key_parts(context.get("sessionKey") or "main")
    if name not in _KINDS or not context.get("sessionId") or _is_internal(key, context.get("trigger")):
        return None
    agent = state("agents", context.get("agentId") or "main")
    conversations = _conversations(database(agent), context["sessionId"])
    session = conversations[-1]
    # The end of a conversation is told after its reset has been written.
    if details.get("nextSessionId") == context["sessionId"] and len(conversations) > 1:
        session = conversations[-2]
    event = Event(
        kind=_KINDS[name],
        name=name,
        host=HOST,
        session=session,
        folder=context.get("workspaceDir") or _folder_of(session, agent),
        transcript=agent,
        unattended=key[0] == "cron",
    )
    if event.unattended and len(key) > 1:
        event.job = key[1]
    if event.kind == "start":
        event.cause = "compact"
        event.deferred = True
    elif event.kind == "prompt":
        is_typed = (context.get("inputProvenance") or {}).get("kind", "external_user") == "external_user"
        event.prompt = details.get("prompt", "") if is_typed else ""
        event.shared = not event.unattended and _is_shared(key, context.get("messageProvider"))
        # The same text on every turn keeps the model's cache warm, but a chat outlives restarts and days.
        event.context = f"{calling_process()} {time.strftime('%F')} {event.shared}"
        event.cause = "clear"
        event.replay = True
    return event


def render(event: Event, reply: Reply) -> str:
    """The hook's result, and the variable by which the agent's shell knows its session."""
    if event.kind == "file":
        return to_json({"text": reply.context} if reply.context else {})
    if event.kind != "prompt":
        return ""
    result = {"appendSystemContext": reply.context} if reply.context else {}
    return to_json({"result": result, "env": {HOSTS[HOST].session_variable: event.session}})


def _conversations(path: str, session_id: str) -> list[str]:
    if os.path.isfile(path):
        with Database(path) as store:
            if store.columns("transcript_events"):
                return list(spans(store, session_id))
    return [session_id]


def _is_internal(key: list[str], trigger: str | None) -> bool:
    if key[0] in ("subagent", "temp"):
        return True
    return key[0] != "cron" and trigger in ("heartbeat", "cron", "memory")


def _is_shared(key: list[str], channel: str | None) -> bool:
    if "group" in key or "channel" in key:
        return True
    if channel in (None, "webchat") or "direct" in key or "dm" in key:
        return False
    # Direct messages share the main session and its threads.
    return key[0] != "main" or _sends_groups_to_main(config())


def _sends_groups_to_main(path: str, depth: int = 0) -> bool:
    """Whether these settings, or any that they include, may have group chats share the main session."""
    if depth > _DEEPEST_INCLUDE:
        return True
    text = files.read_bytes(path).decode(errors="replace") if os.path.isfile(path) else ""
    text = re.sub(r"(?m)^\s*//.*", "", text)
    if re.search(_GROUPS_IN_MAIN, text):
        return True
    for listed in re.findall(_INCLUDED, text):
        for name in re.findall(r"""["']([^"']+)["']""", listed):
            if _sends_groups_to_main(os.path.join(os.path.dirname(path), name), depth + 1):
                return True
    return False


def _folder_of(session: str, agent: str) -> str:
    source = HOSTS[HOST].reader().locate(session, agent)
    return source.folder if source else ""
