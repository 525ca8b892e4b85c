"""Transcripts for tests: recorded ones laid out as their hosts do, and ones written to order."""

import json
import re
import time
import uuid
from datetime import UTC, datetime
from pathlib import Path

from onward.model.transcript import Tokens, Undo
from tests.support import FIXTURES


def lines(*records):
    return "".join(json.dumps(record, separators=(",", ":")) + "\n" for record in records).encode()


def entries(reader, source, kind=object):
    batches = list(reader.read(source, ""))
    assert not sum(batch.skipped for batch in batches)
    return [entry for batch in batches for entry in batch.entries if isinstance(entry, kind)]


def standing(entries):
    """The entries that no undo took back."""
    kept = []
    for entry in entries:
        if isinstance(entry, Undo):
            kept = [
                each for each in kept if isinstance(each, Tokens) or getattr(each, "time", 0) < entry.since
            ]
        else:
            kept.append(entry)
    return kept


def claude_path(folder, session):
    path = (
        Path.home() / ".claude" / "projects" / re.sub(r"[^A-Za-z0-9]", "-", str(folder)) / f"{session}.jsonl"
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def codex_path(thread):
    path = (
        Path.home()
        / ".codex"
        / "sessions"
        / "2026"
        / "12"
        / "25"
        / f"rollout-2026-12-25T11-00-00-{thread}.jsonl"
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def recorded(host, name, folder="/home/dev/shop"):
    """Put a recorded transcript in place, as if it had run in that folder, and return its path."""
    text = (FIXTURES / host / f"{name}.jsonl").read_text(encoding="utf-8")
    first = json.loads(text.partition("\n")[0])
    path = codex_path(first["payload"]["id"]) if host == "codex" else claude_path(folder, name)
    path.write_bytes(text.replace("/home/dev/shop", Path(folder).as_posix()).encode())
    return path


class Claude:
    """A Claude Code session, written a step at a time. Its clock starts ten minutes ago."""

    def __init__(self, folder, at=None):
        self.folder, self.id = Path(folder), str(uuid.uuid4())
        self.path = claude_path(self.folder, self.id)
        self.time = at or time.time() - 600
        self.step, self.last, self.edited = 2, None, []

    def add(self, role, content, message=(), **more):
        self.time += self.step
        record = {
            "parentUuid": self.last,
            "type": role,
            "message": {"role": role, "content": content, **dict(message)},
        }
        record |= {"uuid": str(uuid.uuid4()), "timestamp": datetime.fromtimestamp(self.time, UTC).isoformat()}
        self.last = record["uuid"]
        with self.path.open("ab") as file:
            file.write(lines(record | {"cwd": str(self.folder), "gitBranch": "main", **more}))
        return self

    def asks(self, text, **more):
        return self.add("user", text, **more)

    def says(self, text):
        return self.add("assistant", [{"type": "text", "text": text}], {"stop_reason": "end_turn"})

    def uses(self, tool, arguments, output="ok", error=False, **more):
        key = f"toolu_{uuid.uuid4().hex}"
        self.add("assistant", [{"type": "tool_use", "id": key, "name": tool, "input": arguments}])
        return self.add(
            "user",
            [{"type": "tool_result", "content": output, "is_error": error, "tool_use_id": key}],
            **more,
        )

    def edits(self, name):
        self.edited.append(name)
        return self.uses("Edit", {"file_path": str(self.folder / name)})

    def runs(self, command, error=""):
        return self.uses("Bash", {"command": command}, error or "ok", bool(error))
