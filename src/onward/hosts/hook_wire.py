"""The hook format that Claude Code defined and others share, and what every wire needs."""

import json
import mmap
import re
from collections.abc import Iterable, Mapping
from typing import Any, Literal

from onward.hosts.events import Cause, Event, Kind, Reply
from onward.hosts.tool_paths import paths_in_call, text_in
from onward.system.files import open_file

_KINDS: dict[str, Kind] = {
    "SessionStart": "start",
    "UserPromptSubmit": "prompt",
    "Stop": "turn-end",
    "StopFailure": "turn-end",
    "Interrupt": "turn-end",
    "SessionEnd": "end",
    "PostToolUse": "file",
    "SubagentStart": "subagent",
}
_CAUSES: dict[str, Cause] = {"resume": "resume", "clear": "clear", "compact": "compact", "fork": "fork"}
_OUT_OF_ALLOWANCE = (
    r"(?i)(?<!not your )usage.limit|(?<!context )(?<!rate )limit reached|quota|(?:hit|exhausted) your"
    r"|out of (?:extra )?(?:usage|credits)|insufficient.(?:credits|balance)|credit balance|spending cap"
)
_THROTTLED = r"(?i)\b429\b|rate.limit|too.many.requests|resource.exhausted|not your usage limit"


def without_blocks(text: str, tags: Iterable[str]) -> str:
    """Remove each `<tag>…</tag>`. An unclosed tag that ends its line was cut short; any other stays."""
    if "<" not in text:
        return text
    for tag in tags:
        before, *pieces = text.split(f"<{tag}>")
        kept = [before]
        for piece in pieces:
            _, closing, after = piece.partition(f"</{tag}>")
            if closing or piece.startswith(("\n", "\r\n")):
                kept.append(after)
            else:
                kept.append(f"<{tag}>{piece}")
        text = "".join(kept)
    return text


def error_kind(said: str) -> Literal["limit", "throttled", "error"]:
    """What an error from the model's provider means: a spent allowance, a passing rate limit, or neither."""
    if re.search(_OUT_OF_ALLOWANCE, said):
        return "limit"
    if re.search(_THROTTLED, said):
        return "throttled"
    return "error"


def to_json(output: Mapping[str, object]) -> str:
    """What to print for these fields: nothing, if there are none."""
    return json.dumps(output) if output else ""


def last_compaction(transcript: str, mark: bytes, before: int = 0) -> str:
    """An id for a transcript's latest compaction: the `before` bytes ahead of its mark, or else its offset.

    The search runs backwards, so it covers no more than what one context window has written.
    """
    try:
        with open_file(transcript) as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            found = data.rfind(mark)
            if found < 0:
                return "never"
            return data[found - before : found].decode(errors="replace") or str(found)
    except (OSError, ValueError):  # not written yet, or empty
        return "never"


def parse_event(host: str, payload: dict[str, Any], compaction_mark: bytes = b"") -> Event | None:
    """Translate a payload in this format. A subagent's prompts and turns are skipped."""
    name = text_in(payload, "hook_event_name")
    kind = _KINDS.get(name)
    session = text_in(payload, "session_id")
    folder = text_in(payload, "cwd")
    if not kind or not session or not folder:
        return None
    agent = text_in(payload, "agent_id")
    if agent and kind not in ("file", "subagent"):
        return None
    transcript = text_in(payload, "transcript_path")
    cause = _CAUSES.get(text_in(payload, "source"), "startup")
    occasion = text_in(payload, "prompt_id", "turn_id")
    if cause == "compact" and compaction_mark:
        occasion = last_compaction(transcript, compaction_mark)
    return Event(
        kind=kind,
        name=name,
        host=host,
        session=session,
        folder=folder,
        transcript=transcript,
        cause=cause,
        prompt=text_in(payload, "prompt"),
        paths=paths_in_call(payload.get("tool_input")),
        tool=text_in(payload, "tool_name"),
        agent=agent,
        occasion=occasion,
    )


def render_reply(event: Event, reply: Reply) -> str:
    """The reply in this format. It has no context at an end: from Stop, that would force another turn."""
    output: dict[str, object] = {}
    if reply.context and event.kind not in ("turn-end", "end"):
        output["hookSpecificOutput"] = {"hookEventName": event.name, "additionalContext": reply.context}
    if reply.notice and event.kind != "end":
        output["systemMessage"] = reply.notice
    return to_json(output)
