"""What `onward save` takes and does. A plain command line is read here, and any other by click."""

from __future__ import annotations

import os
import sys
from itertools import pairwise

from onward.actions.save import Saved, save
from onward.actions.save.draft import oversized
from onward.cli.output import default_project, enforce_privacy, say_error, say_json
from onward.cli.receipt import report
from onward.core.errors import OnwardError, UsageError
from onward.core.handoff import MAX_BYTES
from onward.core.ids import short
from onward.core.kinds import TASK_STATUSES
from onward.core.record import Record
from onward.system import files

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class Option(Record):
    """One of the command's options."""

    flag: str
    name: str
    metavar: str  # a word for each value that it takes
    help: str = ""
    repeats: bool = False

    @property
    def words(self) -> int:
        return len(self.metavar.split())


def _one(flag: str, metavar: str, help: str = "", name: str = "") -> Option:
    return Option(flag=f"--{flag}", name=name or flag, metavar=metavar, help=help)


def _many(flag: str, metavar: str, help: str, name: str = "") -> Option:
    return Option(flag=f"--{flag}", name=name or flag, metavar=metavar, help=help, repeats=True)


OPTIONS = (
    _one("agent", "ROLE", "Your role, such as implementer or reviewer."),
    _one("session", "ID", "The handle in the briefing's footer."),
    _many("goal", "TEXT", "What the work is for. The tasks are its steps."),
    _many("active", "TASK", "A task under way."),
    _many("pending", "TASK", "A task not yet begun."),
    _many("done", "TASK", "A finished task or goal."),
    _many("blocked", "TASK REASON", "A task that cannot go on."),
    _many("decided", "TEXT", "A decision."),
    _many("rejected", "APPROACH WHY", "What not to try again."),
    _many("finding", "TEXT", "A fact that cost effort to learn.", "findings"),
    _many("question", "TEXT", "What only the user can answer.", "questions"),
    _many("constraint", "TEXT", "A standing rule of the user's.", "constraints"),
    _many("platform", "NAME STATE", "A platform's state.", "platforms"),
    _many("cron", "NAME STATE", "A scheduled job's state.", "crons"),
    _one("scope", "branch|project", "Where the constraints bind. Default: project."),
    _one("until", "WHEN", "When the constraints, platforms and crons end: a date, a weekday, or 3d."),
    _many("verify", "COMMAND", "The command that checks this branch's work."),
    _many("closes", "ID", "A note or item that this save carries on or ends."),
    _one("keep", "", "Add a note, and leave the others open."),
    _one("from", "FILE|-", "Read JSON, or text with lines such as `Active: TASK`.", "source"),
)
_SHARED = (_one("json", "", name="as_json"), _one("project", "DIR"))
_STATEMENTS = ("--decided", "--constraint", "--finding", "--question", "--goal")


def read_plain(typed: list[str]) -> dict[str, Any] | None:
    """The values that click would give, if there is only a summary and whole options with their values."""
    options = {option.flag: option for option in (*OPTIONS, *_SHARED)}
    given: dict[str, Any] = {
        option.name: () if option.repeats else None if option.words else False for option in options.values()
    }
    position, summaries = 0, []
    while position < len(typed):
        option, position = options.get(typed[position]), position + 1
        if not option:
            summaries.append(typed[position - 1])
            continue
        values, position = tuple(typed[position : position + option.words]), position + option.words
        value = values[0] if len(values) == 1 else values or True
        given[option.name] = (*given[option.name], value) if option.repeats else value
    is_plain = position == len(typed) and len(summaries) < 2 and not "".join(summaries).startswith("-")
    is_folder = given["project"] is None or os.path.isdir(given["project"])
    return {**given, "summary": "".join(summaries)} if is_plain and is_folder else None


def exit_status(given: dict[str, Any], typed: list[str]) -> int:
    """Run the command as click would."""
    try:
        project = given["project"] or default_project("save", given["session"] or "")
        run({**given, "project": project}, typed)
        enforce_privacy()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # else the flush at exit complains
    except KeyboardInterrupt:
        say_error(OnwardError("Aborted."))
    except (OnwardError, OSError) as error:
        return say_error(error)
    else:
        return 0
    return 1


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
    saved.advice = [*_stray_reason(typed, given["summary"], saved), *saved.advice]
    say_json(saved) if as_json else report(saved)


def _tasks_as_typed(typed: list[str]) -> list[str]:
    """The tasks in the order of the command line, which click does not keep across options."""
    words = [part for word in typed for part in (word.split("=", 1) if word.startswith("--") else [word])]
    return [name for flag, name in pairwise(words) if flag[:2] == "--" and flag[2:] in TASK_STATUSES]


def _stray_reason(typed: list[str], summary: str, saved: Saved) -> list[str]:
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
