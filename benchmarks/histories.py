"""Long histories of handoffs, and calls of the hook."""

import json
import random
import time

from benchmarks.measure import ONWARD_HOOK, cost, git

SENTENCE = "The importer reads the second feed, but its times run past midnight. "


def fill(repository, count, *, seconds_apart=3600):
    """Write handoffs of three threads of work. Each carries on its thread's note, and makes a decision."""
    chance, commit = random.Random(count), git(repository, "rev-parse", "HEAD")
    notes = []
    for number in range(count):
        at = int(time.time()) - (count - number) * seconds_apart
        decision = f"Decision {number}: store times as minutes from the start of service"
        items = [
            {"kind": "task", "name": f"Task {number // 3}", "status": "active"},
            {"kind": "decision", "name": decision},
        ]
        if number > 45:
            items.append({"kind": "task", "name": f"Task {number // 3 - 15}", "status": "done"})
        if number < 3:
            items.append({"kind": "constraint", "name": f"Ask before changing API {number}"})
        handoff = handoff_at(at, number, items, chance)
        handoff.update(commit=commit, closes=notes[-3:-2])
        notes.append(handoff["id"])
        put(repository, handoff)


def handoff_at(at, number, items, chance):
    moment = time.gmtime(at)
    return {
        "format": 2,
        "id": time.strftime("%Y%m%dT%H%M%SZ-", moment) + chance.randbytes(4).hex(),
        "order": int(at * 1000),
        "timestamp": time.strftime("%Y-%m-%dT%H:%M:%SZ", moment),
        "agent": "implementer",
        "session": f"past-{number}",
        "branch": "main",
        "summary": f"{SENTENCE * 5}Next: step {number}.",
        "items": items,
        "files": [{"path": "README.md", "fingerprint": "00000000"}],
    }


def put(repository, handoff):
    for store in (".onward", ".git/onward"):
        path = repository / store / "handoffs" / handoff["timestamp"][:7] / f"{handoff['id']}.json"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(handoff, indent=2))


def payload(event, repository, session, **extra):
    return json.dumps(
        {"hook_event_name": event, "session_id": session, "cwd": str(repository), **extra},
        separators=(",", ":"),
    )


def hook_call(host, event, repository, session, **extra):
    return cost([ONWARD_HOOK, host], cwd=repository, stdin=payload(event, repository, session, **extra))
