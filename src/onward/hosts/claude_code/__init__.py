"""Claude Code's hooks, which Cursor, Copilot CLI and VS Code run as well, and its status line."""

import json
import os
import sys
from contextlib import suppress
from typing import Any

from onward.hosts.events import Event, Reply
from onward.hosts.hook_wire import parse_event, render_reply
from onward.hosts.registry import HOSTS
from onward.hosts.tool_paths import text_in
from onward.model.transcript import Limit
from onward.system import files
from onward.system.processes import pid_is_alive

HOST = "claude-code"
WINDOW_MINUTES = {"five_hour": 300, "seven_day": 10080}


def parse(payload: dict[str, Any]) -> Event | None:
    caller = _caller(payload)
    if caller != HOST:
        return HOSTS[caller].wire().parse(payload)
    event = parse_event(HOST, payload, b'"compact_boundary"')
    if not event:
        return None
    context = payload.get("context_window")
    if isinstance(context, dict) and isinstance(context.get("context_window_size"), int):
        event.window = context["context_window_size"]
    if event.name == "StopFailure":
        event.ending = "limit" if payload.get("error") == "rate_limit" else "error"
    if event.prompt.startswith("<task-notification>"):
        event.prompt = ""
    return event


def render(event: Event, reply: Reply) -> str:
    """What to print, in just the fields that the calling host accepts."""
    if event.host != HOST:
        return HOSTS[event.host].wire().render(event, reply)
    return render_reply(event, reply)


def limits(payload: dict[str, Any], now: float) -> list[Limit]:
    """The allowances in the status line's payload: none before the first reply, or with an API key."""
    reported = payload.get("rate_limits")
    if not isinstance(reported, dict):
        return []
    readings = []
    for name, minutes in WINDOW_MINUTES.items():
        window = reported.get(name)
        if not isinstance(window, dict):
            continue
        used = window.get("used_percentage")
        resets = window.get("resets_at")
        if not isinstance(resets, int | float):
            resets = None
        if isinstance(used, int | float):
            readings.append(
                Limit(host=HOST, window_minutes=minutes, used_percent=used, resets_at=resets, seen_at=now)
            )
    return readings


def is_open(session: str) -> bool:
    """Whether a process has this session open. Each keeps a file named by its id, which a kill leaves."""
    folder = HOSTS[HOST].path("sessions")
    for name in files.names_in(folder):
        with suppress(OSError, ValueError, KeyError, TypeError):
            record = json.loads(files.read_bytes(os.path.join(folder, name)))
            if record["sessionId"] == session and pid_is_alive(int(name.removesuffix(".json"))):
                return True
    return False


def relay(payload: bytes) -> None:
    """Pass the payload on, unchanged, to the user's own status line, which is next in the pipeline."""
    try:
        with open(sys.stdout.fileno(), "wb", closefd=False) as pipe:
            pipe.write(payload)
    except BrokenPipeError:
        pass  # their command reads no input


def _caller(payload: dict[str, Any]) -> str:
    """Which host sent this. Variables cannot tell: a nested Claude Code inherits them."""
    if "cursor_version" in payload:
        return "cursor"
    # Claude Code's transcripts are at projects/SLUG/SESSION.jsonl.
    path = text_in(payload, "transcript_path").replace("\\", "/").split("/")
    if "timestamp" in payload and path[-3:-2] != ["projects"]:
        return "copilot-cli"  # whose wire tells VS Code from the CLI
    return HOST
