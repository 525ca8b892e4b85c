"""Narrowing the index to a project, a host, a branch or some days."""

import json
import sqlite3
import time
from datetime import date, datetime, timedelta

from onward.hosts.registry import host_named
from onward.index.erasing import hidden_roots
from onward.index.places import threads_of
from onward.model.errors import UsageError
from onward.model.record import Record
from onward.model.text import printable
from onward.model.times import DAY, HOUR, WEEK
from onward.project.root import Project

UNITS = {"h": HOUR, "d": DAY, "w": WEEK}


class Selection(Record):
    """Which threads count. An empty field narrows nothing."""

    project: Project | None = None
    host: str = ""
    branch: str = ""
    since: float = float("-inf")
    until: float = float("inf")


def select(project: Project | None, host: str, branch: str, since: str, until: str) -> Selection:
    """A selection from the filters as they were typed."""
    selection = Selection(project=project, host=host and host_named(host).name, branch=printable(branch))
    if since:
        selection.since = _moment(since, day_after=False)
    if until:
        selection.until = _moment(until, day_after=True)
    if selection.since >= selection.until:
        raise UsageError(f"{since} is not before {until}", "swap --since and --until")
    return selection


def selected_roots(database: sqlite3.Connection, selection: Selection) -> str:
    """The ids of the selected sessions, handoffs and notes, as JSON for `json_each`. Days are left aside."""
    query = """
        SELECT json_group_array(id) FROM threads WHERE id = root
        AND (:threads IS NULL OR id IN (
            SELECT root FROM threads WHERE id IN (SELECT value FROM json_each(:threads))
        ))
        AND id NOT IN (SELECT value FROM json_each(:hidden))
        AND :host IN ('', host)
        AND (:branch = '' OR id IN (SELECT thread FROM branches WHERE branch = :branch))
    """
    threads = json.dumps(threads_of(database, selection.project)) if selection.project else None
    hidden = json.dumps(list(hidden_roots(database)))
    values = {"threads": threads, "hidden": hidden, "host": selection.host, "branch": selection.branch}
    return str(database.execute(query, values).fetchone()[0])


def _moment(typed: str, *, day_after: bool) -> float:
    number, unit = typed[:-1].strip(), typed[-1]
    try:
        if unit in UNITS and number.isdecimal():
            return time.time() - int(number) * UNITS[unit]
        days_back = {"today": 0, "yesterday": 1}.get(typed)
        text = typed if days_back is None else str(date.today() - timedelta(days_back))
        is_whole_day = len(text) <= len("2026-03-04")
        return (datetime.fromisoformat(text) + timedelta(day_after and is_whole_day)).timestamp()
    except (ValueError, OverflowError, OSError):
        raise UsageError(
            f"{typed!r} is not a date", "write 2026-03-04, yesterday, or an age such as 3d"
        ) from None
