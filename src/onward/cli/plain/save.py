"""The options of `onward save`, and running it. `cli/save.py` gives the same to click."""

from __future__ import annotations

import sys
from itertools import pairwise
from typing import Any

from onward.actions.save import Saved, save
from onward.actions.save.draft import oversized
from onward.cli import plain
from onward.cli.plain import many, one
from onward.cli.receipt import say_saved
from onward.model.errors import UsageError
from onward.model.handoff import MAX_BYTES
from onward.model.ids import short
from onward.model.kinds import TASK_STATUSES
from onward.system import files

OPTIONS = (
    one("agent", "ROLE", "Your role, such as implementer or reviewer."),
    one("session", "ID", "The handle in the briefing's footer."),
    many("goal", "TEXT", "What the work is for. The tasks are its steps."),
    many("active", "TASK", "A task under way."),
    many("pending", "TASK", "A task not yet begun."),
    many("done", "TASK", "A finished task or goal."),
    many("blocked", "TASK REASON", "A task that cannot go on."),
    many("decided", "TEXT", "A decision."),
    many("rejected", "APPROACH WHY", "What not to try again."),
    many("finding", "TEXT", "A fact that cost effort to learn.", "findings"),
    many("question", "TEXT", "What only the user can answer.", "questions"),
    many("constraint", "TEXT", "A standing rule of the user's.", "constraints"),
    many("platform", "NAME STATE", "A platform's state.", "platforms"),
    many("cron", "NAME STATE", "A scheduled job's state.", "crons"),
    one("scope", "branch|project", "Where the constraints bind. Default: project."),
    one("until", "WHEN", "When the constraints, platforms and crons end: a date, a weekday, or 3d."),
    many("verify", "COMMAND", "The command that checks this branch's work."),
    many("closes", "ID", "A note or item that this save carries on or ends."),
    one("keep", "", "Add a note, and leave the others open."),
    one("from", "FILE|-", "Read JSON, or text with lines such as `Active: TASK`.", "source"),
)
_STATEMENTS = ("--decided", "--constraint", "--finding", "--question", "--goal")


def read_plain(typed: list[str]) -> dict[str, Any] | None:
    """The values that click would give, if there is only a summary and whole options with their values."""
    given, summaries = plain.read(OPTIONS, typed) or ({}, [])
    return {**given, "summary": "".join(summaries)} if given and len(summaries) < 2 else None


def run(given: dict[str, Any], typed: list[str]) -> None:
    """Save, and say what was saved."""
    source, as_json, verify, goal = map(given.pop, ("source", "as_json", "verify", "goal"))
    if len(goal) > 1:
        raise UsageError("A save has one goal", "save each goal with its own steps")
    if given["until"] == "":  # as from a shell variable that was not set
        raise UsageError("--until is empty", "give a time, or leave it out")
    given.update(verify=" && ".join(verify), goal=goal[0] if goal else "", order=_tasks_as_typed(typed))
    if given["summary"] == "-":
        given["summary"], source = "", source or "-"
    for name, value in (_read(source) if source else {}).items():
        if isinstance(value, list):
            given[name] = [*value, *given[name]]
        elif name in ("summary", "goal") and value and given[name]:
            raise UsageError(f"There is a {name} both on the command line and in {source}", "keep one")
        else:
            given[name] = given[name] or value
    saved = save(**given)
    saved.advice = [*_misplaced_reason_advice(typed, given["summary"], saved), *saved.advice]
    say_saved(saved, as_json)


def _tasks_as_typed(typed: list[str]) -> list[str]:
    """The tasks in the order of the command line, which click does not keep across options."""
    words = [part for word in typed for part in (word.split("=", 1) if word.startswith("--") else [word])]
    return [name for flag, name in pairwise(words) if flag[:2] == "--" and flag[2:] in TASK_STATUSES]


def _misplaced_reason_advice(typed: list[str], summary: str, saved: Saved) -> list[str]:
    """A warning if the summary looks like a second text for the option before it."""
    if not (saved.handoff and summary and summary in typed):
        return []
    before = typed[: typed.index(summary)][-2:]
    flag = next((word.partition("=")[0] for word in reversed(before) if word.startswith("--")), "")
    is_reason = flag[2:] in ("active", "pending", "done") and summary[0].islower()
    if flag not in _STATEMENTS and not is_reason:
        return []
    return [
        f"{flag} takes one text, so {saved.handoff.summary[:60]!r} was saved as the note. If it was the "
        f"reason, run `onward undo {short(saved.handoff.id)}` and save both as one text."
    ]


def _read(source: str) -> dict[str, Any]:
    from onward.actions.save.from_file import read_draft

    # JSON's escapes can take six bytes for one, so the exact limit is checked after parsing.
    limit = 8 * MAX_BYTES
    if source == "-":
        data, source = sys.stdin.buffer.read(limit) if sys.stdin else b"", "standard input"
    else:
        with open(source, "rb") as file:
            data = file.read(limit)
    if len(data) == limit:
        raise oversized()
    return read_draft(files.decode(data, source), source)
