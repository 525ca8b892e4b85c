"""Hermes's shell hooks. Only the one before each turn can add text, and none tells of a compaction."""

from __future__ import annotations

import json
import os
import time
from typing import Any

from onward.hosts.events import Event, Kind, Reply
from onward.hosts.hermes import paths
from onward.hosts.hermes.notices import SUMMARY_OPENINGS, text_of, typed
from onward.hosts.transcripts.sqlite import Database, DatabaseError
from onward.model.ids import digest
from onward.model.transcript import Ending
from onward.project.root import find_project
from onward.system import user_dirs
from onward.system.processes import calling_process

EVENTS: dict[str, Kind] = {
    "pre_llm_call": "prompt",
    "on_session_end": "turn-end",  # despite its name
    "api_request_error": "turn-end",  # a failed turn has no other end; one that recovers gets the usual
    "on_session_finalize": "end",
}
_LOCAL_PLATFORMS = ("cli", "tui", "acp", "")
_LIMITS = ("rate_limit", "upstream_rate_limit", "billing")
_INTERNAL_PLATFORMS = ("subagent", "curator")
# The background review of skills and memory runs under the user's session id.
_REVIEW = "Review the conversation above"


def parse(payload: dict[str, Any]) -> Event | None:
    """Translate a payload. Hermes's own subagents and reviews are ignored."""
    name, session, extra = payload.get("hook_event_name", ""), payload.get("session_id"), payload.get("extra")
    if name not in EVENTS or not session or not extra:
        return None
    platform, message = extra.get("platform") or "", text_of(extra.get("user_message"))
    if platform in _INTERNAL_PLATFORMS or message.startswith(_REVIEW):
        return None
    in_gateway = platform not in _LOCAL_PLATFORMS
    event = Event(
        kind=EVENTS[name],
        name=name,
        host=paths.HOST,
        session=session,
        folder=_gateway_folder(payload["cwd"]) if in_gateway else payload["cwd"],
        transcript=paths.home("state.db"),
        ending=_ending(name, extra),
        unattended=platform == "cron",
        elsewhere=in_gateway,
    )
    if event.kind == "prompt":
        summary, is_briefed = _last_summary(extra.get("conversation_history") or [])
        event.prompt = typed(message)
        event.shared = in_gateway and not event.unattended and not _is_direct_message(event)
        # A chat outlives restarts and days, and no event says that it has been taken up again.
        process = calling_process()
        event.context = f"{process} {time.strftime('%F')} {digest(summary.encode(errors='replace'))}"
        event.cause, event.replay = ("resume", False) if is_briefed else ("compact", True)
    return event


def render(event: Event, reply: Reply) -> str:
    """Hermes appends `context` to the user's message, and has no way to show a notice."""
    return json.dumps({"context": reply.context}) if reply.context else ""


def _ending(name: str, extra: dict[str, Any]) -> Ending | None:
    if name == "api_request_error":
        return "limit" if extra.get("reason") in _LIMITS else "error"
    return "interrupted" if extra.get("interrupted") else None


def _last_summary(history: list[dict[str, Any]]) -> tuple[str, bool]:
    """The latest compaction's summary, and whether a briefing has come since."""
    is_briefed = False
    for message in reversed(history):
        text = text_of(message.get("content"))
        if message.get("role") == "user":
            is_briefed = is_briefed or "</onward-briefing>" in (message.get("api_content") or text)
        if message.get("role") != "tool" and text.startswith(SUMMARY_OPENINGS):
            return text, is_briefed
    return "", is_briefed


def _gateway_folder(started_in: str) -> str:
    """The project that a job or `terminal.cwd` puts the agent's shell in, else the recorded one."""
    shell = os.environ.get("TERMINAL_CWD") or started_in
    is_chosen = os.path.isdir(shell) and os.path.realpath(shell) != os.path.realpath(user_dirs.home())
    return shell if is_chosen and find_project(shell).is_opted_in() else paths.workspace() or shell


def _is_direct_message(event: Event) -> bool:
    try:
        with Database(event.transcript) as store:
            return bool(store.rows("SELECT 1 FROM sessions WHERE id = ? AND chat_type = 'dm'", event.session))
    except DatabaseError:
        return False
