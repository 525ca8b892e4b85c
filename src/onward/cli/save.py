"""`onward save`."""

import sys
from itertools import pairwise
from typing import Any

import click

from onward.actions.save import Saved, save
from onward.actions.save.draft import oversized
from onward.cli.common import ProseCommand, json_option, project_option, say_json, session_option
from onward.cli.receipt import report
from onward.core.errors import UsageError
from onward.core.handoff import MAX_BYTES
from onward.core.ids import short
from onward.core.kinds import TASK_STATUSES
from onward.system import files

_STATEMENTS = ("--decided", "--constraint", "--finding", "--question", "--goal")


@click.command("save", cls=ProseCommand)
@click.argument("summary", default="")
@click.option("--agent", default="", metavar="ROLE", help="Your role, such as implementer or reviewer.")
@session_option
@click.option("--goal", multiple=True, metavar="TEXT", help="What the work is for. The tasks are its steps.")
@click.option("--active", multiple=True, metavar="TASK", help="A task under way.")
@click.option("--pending", multiple=True, metavar="TASK", help="A task not yet begun.")
@click.option("--done", multiple=True, metavar="TASK", help="A finished task.")
@click.option("--blocked", multiple=True, nargs=2, metavar="TASK REASON", help="A task that cannot go on.")
@click.option("--decided", multiple=True, metavar="TEXT", help="A decision.")
@click.option("--rejected", multiple=True, nargs=2, metavar="APPROACH WHY", help="What not to try again.")
@click.option(
    "--finding", "findings", multiple=True, metavar="TEXT", help="A fact that cost effort to learn."
)
@click.option("--question", "questions", multiple=True, metavar="TEXT", help="What only the user can answer.")
@click.option(
    "--constraint", "constraints", multiple=True, metavar="TEXT", help="A standing rule of the user's."
)
@click.option(
    "--platform", "platforms", multiple=True, nargs=2, metavar="NAME STATE", help="A platform's state."
)
@click.option(
    "--cron", "crons", multiple=True, nargs=2, metavar="NAME STATE", help="A scheduled job's state."
)
@click.option(
    "--scope", default="", metavar="branch|project", help="Where the constraints bind. Default: project."
)
@click.option(
    "--until", metavar="WHEN", help="When the constraints, platforms and crons end: a date, a weekday, or 3d."
)
@click.option(
    "--verify", multiple=True, metavar="COMMAND", help="The command that checks this branch's work."
)
@click.option(
    "--closes", multiple=True, metavar="ID", help="A note or item that this save carries on or ends."
)
@click.option("--keep", is_flag=True, help="Add a note, and leave the others open.")
@click.option(
    "--from", "source", metavar="FILE|-", help="Read JSON, or text with lines such as `Active: TASK`."
)
@json_option
@project_option
def command(
    source: str | None, as_json: bool, verify: tuple[str, ...], goal: tuple[str, ...], **given: Any
) -> None:
    """Save a handoff: why the next step is next, and what has changed.

    SUMMARY says what git cannot. Each item option may be repeated, and what you leave out stays as it was.
    """
    if len(goal) > 1:
        raise UsageError("A save has one goal", "save each goal with its own steps")
    if given["until"] == "":  # as from a shell variable that was not set
        raise UsageError("--until is empty", "give a time, or leave it out")
    typed = click.get_current_context().meta["typed"]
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
