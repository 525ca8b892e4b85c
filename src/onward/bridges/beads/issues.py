"""Beads' issue records, as its programs print them and as its export holds them."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from onward.model.reports import Bead, Tracker
from onward.system.run_json import moment, plain

Issue = dict[str, Any]

# `done` is none of Beads' own statuses, but public trackers hold it. `br` calls a deleted issue `tombstone`.
FINISHED = ("closed", "done", "tombstone", "completed", "resolved", "cancelled", "canceled", "wontfix")
# Any other status is work under way: `hooked`, or a project's own, such as `in_review`.
NOT_STARTED = ("open", "draft", "backlog", "todo")
SET_ASIDE = ("deferred", "pinned", "archived")
BLOCKING_EDGES = ("blocks", "conditional-blocks", "waits-for")


def only_issues(records: Iterable[object]) -> list[Issue]:
    """The issues among these records. An export holds other things too, such as memories."""
    return [
        record
        for record in records
        if isinstance(record, dict)
        and record.get("_type", "issue") == "issue"
        and all(isinstance(record.get(key), str) for key in ("id", "title", "status"))
    ]


def read_export(source: str, data: bytes, modified: float, names: set[str]) -> Tracker:
    """The tracker as an export has it. Unreadable lines are skipped."""
    by_id = {issue["id"]: issue for issue in only_issues(_parsed_lines(data))}
    unfinished = {name for name, issue in by_id.items() if issue["status"] not in FINISHED}
    waiting = {
        name: [other for other in _blockers(by_id[name]) if other in unfinished] for name in unfinished
    }
    # A checkout resets the file's time, so the newest change in it counts if that is earlier.
    changes = filter(None, (moment(issue.get("updated_at")) for issue in by_id.values()))
    checked_at = min(modified, max(changes, default=modified))
    return Tracker(source=source, checked_at=checked_at, beads=select(by_id.values(), waiting, names))


def select(issues: Iterable[Issue], waiting: Mapping[str, Sequence[str]], names: set[str]) -> list[Bead]:
    """The beads under way or blocked, and the closed ones among `names`. The most urgent come first."""
    beads = []
    for issue in sorted(issues, key=_urgency):
        blocked_by = waiting.get(issue["id"], ())
        if issue["status"] in FINISHED:
            if issue["id"].lower() in names:
                beads.append(_bead(issue, "closed", ()))
        elif issue["status"] in NOT_STARTED:
            if blocked_by:
                beads.append(_bead(issue, "blocked", blocked_by))
        elif issue["status"] not in SET_ASIDE:
            beads.append(_bead(issue, plain(issue["status"], 30), blocked_by))
    return beads


def _bead(issue: Issue, status: str, blocked_by: Sequence[str]) -> Bead:
    closed_at = issue.get("closed_at") or issue.get("updated_at")
    return Bead(
        id=plain(issue["id"]),
        title=plain(issue["title"]),
        status=status,
        blocked_by=[plain(other) for other in blocked_by],
        closed_at=moment(closed_at) if status == "closed" else None,
    )


def _urgency(issue: Issue) -> tuple[int, str]:
    priority = issue.get("priority")
    return priority if isinstance(priority, int) else 2, issue["id"]


def _blockers(issue: Issue) -> list[str]:
    edges = issue.get("dependencies")
    return [
        str(edge.get("depends_on_id"))
        for edge in (edges if isinstance(edges, list) else ())
        if isinstance(edge, dict) and edge.get("type") in BLOCKING_EDGES
    ]


def _parsed_lines(data: bytes) -> Iterator[object]:
    for line in data.splitlines():
        try:
            yield json.loads(line)
        except (ValueError, RecursionError):
            continue
