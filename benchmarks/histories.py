"""Long histories of handoffs, and calls of the hook."""

import json
import random
import time

from benchmarks.measure import ONWARD_HOOK, cost, git
from onward.model.handoff import File, Handoff, Item
from onward.model.handoff_format import encode
from onward.model.ids import handoff_id
from onward.model.times import to_iso
from onward.project.root import find_project
from onward.project.store import make_safe_copies
from onward.project.store.handoff_files import handoff_name

SENTENCE = "The importer reads the second feed, but its times run past midnight. "


def fill(repository, count, *, seconds_apart=3600):
    """Write handoffs of three threads of work. Each carries on its thread's note, and makes a decision."""
    chance, commit = random.Random(count), git(repository, "rev-parse", "HEAD")
    notes = []
    for number in range(count):
        at = int(time.time()) - (count - number) * seconds_apart
        items = [
            Item(kind="task", name=f"Task {number // 3}", status="active"),
            Item(
                kind="decision", name=f"Decision {number}: store times as minutes from the start of service"
            ),
            *([Item(kind="task", name=f"Task {number // 3 - 15}", status="done")] if number > 45 else []),
            *([Item(kind="constraint", name=f"Ask before changing API {number}")] if number < 3 else []),
        ]
        handoff = Handoff(
            id=handoff_id(at, chance.randbytes(8)),
            order=at * 1000,
            timestamp=to_iso(at),
            agent="implementer",
            session=f"past-{number}",
            branch="main",
            commit=commit,
            summary=f"{SENTENCE * 5}Next: step {number}.",
            items=items,
            closes=notes[-3:-2],
            files=[File(path="README.md", fingerprint="00000000")],
        )
        notes.append(handoff.id)
        path = repository / ".onward/handoffs" / handoff_name(handoff)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(encode(handoff))
    make_safe_copies(find_project(repository))


def payload(event, repository, session, **extra):
    return json.dumps({"hook_event_name": event, "session_id": session, "cwd": str(repository), **extra})


def hook_call(host, event, repository, session, **extra):
    return cost([ONWARD_HOOK, host], cwd=repository, stdin=payload(event, repository, session, **extra))
