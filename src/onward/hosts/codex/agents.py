"""Subagents in a Codex transcript. Each is known by the id of its own thread."""

import json
from collections.abc import Iterator

from onward.hosts.transcripts.calls import short_line
from onward.hosts.transcripts.entries import Json, between
from onward.model.transcript import Subagent

AGENT_TOOLS = ("spawn_agent", "wait_agent", "close_agent")
NOTIFICATION = "<subagent_notification>"

_UNDER_WAY = ("pending_init", "running")


def from_result(tool: str, subject: str, output: str, time: float) -> Iterator[Subagent]:
    """What the result of one of AGENT_TOOLS tells. The subject is the task given, or the agent closed."""
    if not output.startswith("{"):
        return  # the call was refused
    result = json.loads(output)
    if tool == "close_agent":
        yield Subagent(time=time, key=subject, finished=True)
    elif "agent_id" in result:
        yield Subagent(time=time, key=result["agent_id"], task=subject)
    else:
        yield from _ended(result.get("status") or {}, time)


def from_message(message: Json, time: float) -> Iterator[Subagent]:
    """What the host told the model when a subagent stopped, if this is such a message."""
    for block in message["content"]:
        if block.get("text", "").startswith(NOTIFICATION):
            told = json.loads(between(block["text"], NOTIFICATION, "\n</subagent_notification>"))
            yield from _ended({told.get("agent_path") or told["agent_id"]: told["status"]}, time)


def from_activity(activity: Json, task: str, time: float) -> Iterator[Subagent]:
    """The start or end of a subagent that is known by its path, as in 0.177."""
    thread = activity["agent_thread_id"]
    if activity["kind"] == "started":
        yield Subagent(time=time, key=thread, task=task or activity["agent_path"])
    elif activity["kind"] in ("completed", "interrupted"):
        yield Subagent(time=time, key=thread, finished=True, failed=activity["kind"] == "interrupted")


def from_item(item: Json, time: float) -> Iterator[Subagent]:
    """What the paginated format logs of a call to one of AGENT_TOOLS, even if a script made it."""
    for thread in item.get("receiver_thread_ids", ()):
        if item["tool"] == "spawn_agent":
            yield Subagent(time=time, key=thread, task=short_line(item.get("prompt") or ""))
        elif item["tool"] == "close_agent":
            yield Subagent(time=time, key=thread, finished=True)
    yield from _ended(item.get("agents_states") or {}, time)


def _ended(states: Json, time: float) -> Iterator[Subagent]:
    """A state is a word, or an object whose one key is that word."""
    for thread, state in states.items():
        if state not in _UNDER_WAY:
            yield Subagent(time=time, key=thread, finished=True, failed="completed" not in state)
