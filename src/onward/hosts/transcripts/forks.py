"""Forks in Claude Code's format, which Qwen Code shares: a new file that opens with copies of the records."""

import os
from collections.abc import Iterator
from datetime import datetime

from onward.hosts.transcripts import jsonl
from onward.hosts.transcripts.entries import Json
from onward.hosts.transcripts.finding import listing, stem
from onward.model.transcript import About, Entry, Link, Source


def stated_fork(source: Source, first: Json) -> Iterator[Entry]:
    """The entries of a fork whose copies name their session, as with `/branch`, given its first record."""
    if "forkedFrom" not in first or source.subagent:
        return
    yield Link(kind="fork", host=source.host, session=first["forkedFrom"]["sessionId"])
    last_copied = first["timestamp"]
    for record in jsonl.records(source.path, containing=b'"forkedFrom"'):
        if "forkedFrom" in record:
            last_copied = max(last_copied, record.get("timestamp", ""))
    yield About(began=datetime.fromisoformat(last_copied).timestamp() + 0.001)


def copied_from(source: Source) -> Iterator[Link]:
    """The link to the earliest session beside this one whose first record has the same id, if any has."""
    first_id = jsonl.first_text(source.path, "uuid")
    beginnings = {}
    for path in listing(os.path.dirname(source.path), ".jsonl"):
        if first_id and jsonl.first_text(path, "uuid") == first_id:
            beginnings[path] = jsonl.first_text(path, "timestamp")
    original = min(beginnings, key=beginnings.__getitem__, default=source.path)
    if stem(original) != stem(source.path):
        yield Link(kind="fork", host=source.host, session=stem(original))
