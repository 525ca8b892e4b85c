"""Hermes Agent: where it keeps things, its shell hooks, and which of its messages a person typed.

Only the hook before each turn can add text, and none tells of a compaction.
"""

import json
import os
import time
from contextlib import suppress
from typing import Any

from onward.hosts.events import Event, Kind, Reply
from onward.hosts.hook_wire import error_kind
from onward.hosts.transcripts.sqlite import Database, DatabaseError
from onward.model.ids import digest
from onward.model.transcript import Ending
from onward.project.root import find_project
from onward.system import files, user_dirs
from onward.system.processes import calling_process

HOST = "hermes"
WORKSPACE_FILE = "onward-workspace"
EVENTS: dict[str, Kind] = {
    "pre_llm_call": "prompt",
    "on_session_end": "turn-end",  # despite its name
    "api_request_error": "turn-end",  # a failed turn has no other end; one that recovers gets the usual
    "on_session_finalize": "end",
}
_LOCAL_PLATFORMS = ("cli", "tui", "desktop", "acp", "")
# One process serves these platforms' sessions, each in a folder of its own.
_WINDOWED_PLATFORMS = ("tui", "desktop")
_MOST_PARENTS = 20
_INTERNAL_PLATFORMS = ("subagent", "curator")
# The background review of skills and memory runs under the user's session id.
_REVIEW = "Review the conversation above"

# What Hermes 0.19 injects as user messages.
SUMMARY_OPENINGS = ("[CONTEXT COMPACTION", "[PRIOR CONTEXT", "[CONTEXT SUMMARY")
_WHOLE_NOTICES = (
    *SUMMARY_OPENINGS,
    "[Your active task list",
    "[IMPORTANT: Background process",
    "[ASYNC DELEGATION ",
    "[Continuing toward your standing goal",
    "You've reached the maximum number of tool-calling iterations",
)
_AFTER_OTHERS = "\n\n[New message]\n"  # what a channel said before the agent was called on
_PREFACES = (
    *("[IMPORTANT: You are running", "[IMPORTANT: MCP", "[System:", "[System note:", "[Note: model"),
    *('[Replying to: "', "[Replying to your previous message: ", "[The user sent "),
)
_SKILL = ("[IMPORTANT: The user has invoked the ", "[IMPORTANT: The following skill(s) were listed")
_SKILL_REQUEST = "alongside the skill invocation: "


def home(*parts: str) -> str:
    """A path in the home of the profile in use."""
    chosen = os.environ.get("HERMES_HOME", "").strip()
    if chosen:
        return os.path.join(chosen, *parts)
    active = _line_in(os.path.join(_root(), "active_profile")) or "default"
    profile = os.path.join(_root(), "profiles", active)
    return os.path.join(profile if os.path.isdir(profile) else _root(), *parts)


def homes() -> list[str]:
    """Every profile's home, the one in use first."""
    profiles = os.path.join(_root(), "profiles")
    found = [home(), _root(), *(os.path.join(profiles, name) for name in sorted(files.names_in(profiles)))]
    return list(dict.fromkeys(map(os.path.realpath, found)))


def workspace() -> str:
    """The project that `connect` recorded for chats and scheduled jobs, which start in no project."""
    return _line_in(home(WORKSPACE_FILE))


def parse(payload: dict[str, Any]) -> Event | None:
    """Translate a payload. Hermes's own subagents and reviews are ignored."""
    name = payload.get("hook_event_name", "")
    session = payload.get("session_id")
    extra = payload.get("extra")
    if name not in EVENTS or not session or not extra:
        return None
    platform = extra.get("platform") or ""
    message = text_of(extra.get("user_message"))
    if platform in _INTERNAL_PLATFORMS or message.startswith(_REVIEW):
        return None
    in_gateway = platform not in _LOCAL_PLATFORMS
    event = Event(
        kind=EVENTS[name],
        name=name,
        host=HOST,
        session=session,
        folder=_folder(platform, session, payload["cwd"]),
        transcript=home("state.db"),
        ending=_ending(name, extra),
        unattended=platform == "cron",
        elsewhere=in_gateway,
    )
    if event.unattended:
        event.job = session.removeprefix("cron_").rsplit("_", 2)[0]  # cron_JOB_DATE_TIME
    if event.kind == "prompt":
        summary, is_briefed = _last_summary(extra.get("conversation_history") or [])
        event.prompt = typed(message)
        event.shared = in_gateway and not event.unattended and not _is_direct_message(session)
        # A chat outlives restarts and days, and no event says that it has been taken up again.
        process = calling_process()
        event.context = f"{process} {time.strftime('%F')} {digest(summary.encode(errors='replace'))}"
        event.cause = "resume" if is_briefed else "compact"
        event.replay = not is_briefed
    return event


def render(event: Event, reply: Reply) -> str:
    """Hermes appends `context` to the user's message, and has no way to show a notice."""
    return json.dumps({"context": reply.context}) if reply.context else ""


def text_of(content: object) -> str:
    """A message's text, whether that is all of it or comes in parts beside images."""
    if isinstance(content, list):
        return "\n".join(part["text"] for part in content if isinstance(part, dict) and part.get("text"))
    return content if isinstance(content, str) else ""


def typed(text: str) -> str:
    """The person's own part of a user message."""
    if text.startswith(_SKILL):
        text = _beside_skills(text)
    text = text.rpartition(_AFTER_OTHERS)[2]
    for _ in _PREFACES:
        if text.startswith(_PREFACES):
            text = text.partition("]\n\n")[2]
    is_hang_up = text.removeprefix("received signal ").isdigit() and not text.isdigit()
    return "" if is_hang_up or text.startswith(_WHOLE_NOTICES) else text


def _beside_skills(text: str) -> str:
    """What was typed after a skill's name. It follows one skill's body, and comes before a bundle's."""
    if " skill bundle," in text.partition("\n")[0]:
        return text.partition("\n\n[Loaded as part of the ")[0].partition("\nUser instruction: ")[2]
    _, found, request = text.rpartition(_SKILL_REQUEST)
    return request.partition("\n\n[Runtime note:")[0] if found else ""


def _root() -> str:
    if os.name == "nt":
        return os.path.join(os.environ.get("LOCALAPPDATA") or user_dirs.home("AppData", "Local"), "hermes")
    return user_dirs.home(".hermes")


def _line_in(path: str) -> str:
    return files.read_text(path).strip() if os.path.isfile(path) else ""


def _ending(name: str, extra: dict[str, Any]) -> Ending | None:
    if extra.get("reason") == "billing":
        return "limit"
    if name == "api_request_error":  # whose reason is "rate_limit" for a spent quota too
        return error_kind(f"{extra.get('reason')} {extra.get('error')}")
    return "interrupted" if extra.get("interrupted") else None


def _last_summary(history: list[dict[str, Any]]) -> tuple[str, bool]:
    """The latest compaction's summary, and whether a briefing has come since."""
    is_briefed = False
    for message in reversed(history):
        text = text_of(message.get("content"))
        if message.get("role") == "user" and "</onward-briefing>" in (message.get("api_content") or text):
            is_briefed = True
        if message.get("role") != "tool" and text.startswith(SUMMARY_OPENINGS):
            return text, is_briefed
    return "", is_briefed


def _folder(platform: str, session: str, started_in: str) -> str:
    """The folder that a session works in."""
    if platform in _WINDOWED_PLATFORMS:
        return _recorded(session, "cwd") or os.environ.get("TERMINAL_CWD") or started_in
    if platform in _LOCAL_PLATFORMS:
        return started_in
    return _gateway_folder(started_in)


def _gateway_folder(started_in: str) -> str:
    """The project that a job or `terminal.cwd` puts the agent's shell in, else the recorded one."""
    shell = os.environ.get("TERMINAL_CWD") or started_in
    is_chosen = os.path.isdir(shell) and os.path.realpath(shell) != os.path.realpath(user_dirs.home())
    if is_chosen and find_project(shell).is_opted_in():
        return shell
    return workspace() or shell


def _is_direct_message(session: str) -> bool:
    if _recorded(session, "chat_type") != "dm":
        return False
    # Hermes 0.19 calls Slack's group messages direct, too. Only the id of a chat between two starts with D.
    return _recorded(session, "source") != "slack" or _recorded(session, "chat_id").startswith("D")


def _recorded(session: str, column: str) -> str:
    """A value in a session's row. One that a compaction has just begun has only its parent's."""
    query = f"SELECT {column}, parent_session_id FROM sessions WHERE id = ?"
    with suppress(DatabaseError), Database(home("state.db")) as store:
        for _ in range(_MOST_PARENTS):
            rows = store.rows(query, session)
            if not rows:
                break
            value, session = rows[0]
            if value:
                return str(value)
    return ""
