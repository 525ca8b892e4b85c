"""Handoffs and hook payloads, made directly."""

import json
import os

from onward.model.handoff import Handoff, Item, encode
from onward.model.ids import handoff_id
from onward.model.record import replace
from onward.model.times import to_iso
from onward.project.identity import identity
from onward.project.root import find_project
from onward.project.store.handoff_files import handoff_name
from onward.sessions import store

NOW = 1_780_000_000


def handoff(summary="", *items, at=NOW, order=None, **evidence):
    return Handoff(
        id=handoff_id(at, os.urandom(8)),
        order=int(at * 1000) if order is None else order,
        timestamp=to_iso(at),
        summary=summary,
        items=list(items),
        **evidence,
    )


def task(name, status="active", reason=""):
    return Item(kind="task", name=name, status=status, detail=reason)


def put(folder, made):
    """Have a handoff arrive in the work tree, as a pull would."""
    return folder.write(f".onward/handoffs/{handoff_name(made)}", encode(made))


def call_hook(folder, event, session="one", host="claude-code", **extra):
    """What the hook answers, parsed; empty if it says nothing."""
    payload = {"hook_event_name": event, "session_id": session, "cwd": str(folder.path), **extra}
    printed = folder.hook(host, {"transcript_path": str(folder.path / "none.jsonl"), **payload})
    return json.loads(printed) if printed.strip() else {}


def injected(answer):
    return answer.get("hookSpecificOutput", {}).get("additionalContext", "")


def start(folder, session="one", source="startup", host="claude-code"):
    """The briefing that a session starts with."""
    return injected(call_hook(folder, "SessionStart", session, host, source=source))


def snapshot(*folders):
    """Every file's bytes, to show that nothing was written."""
    return {
        path: path.is_file() and path.read_bytes()
        for folder in folders
        for path in getattr(folder, "path", folder).rglob("*")
    }


def record_session(folder, session):
    """Have the store hold a session of this project, as if its hooks had run."""
    project = find_project(folder)
    store.save(replace(session, root=project.root, owner=identity(project)))
