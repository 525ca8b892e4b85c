"""The verbs that write handoffs and read them back."""

from __future__ import annotations

import sys
from collections import Counter
from itertools import pairwise
from typing import Any

import click

from onward import actions
from onward.cli import guard
from onward.cli.common import json_option, progress_bar, project_option, say, say_json, warn
from onward.model.errors import UsageError
from onward.model.handoff import KINDS, MAX_BYTES, TASK_STATUSES, Handoff
from onward.model.ids import short
from onward.model.record import fields
from onward.model.text import count, size

# JSON's escapes can take six bytes for one, so the exact limit is checked after parsing.
_MAX_SOURCE_BYTES = 8 * MAX_BYTES
_PAGE_BYTES = 12_000

session_option = click.option(
    "--session", default="", metavar="ID", help="The handle in the briefing's footer."
)


class ProseCommand(click.Command):
    """A verb whose last argument is prose. The words as typed are kept in the context's `meta`."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Take "--force is unsafe here" or "- a bullet" for that argument: no option has a space in it."""
        ctx.meta["typed"] = list(args)
        try:
            return super().parse_args(ctx, list(args))
        except click.NoSuchOption as error:
            spaced = [word for word in args if " " in word.partition("=")[0]]
            prose = [word for word in spaced if word.startswith(error.option_name)]
            if len(prose) != 1 or "--" in args:
                raise
            others = [word for word in args if word not in prose]
            return super().parse_args(ctx, [*others, "--", *prose])


def _repeatable(*names: str, metavar: str, help: str) -> click.Option:
    """An option that may be repeated, and takes a value for each word of `metavar`."""
    return click.Option(names, multiple=True, nargs=len(metavar.split()), metavar=metavar, help=help)


_SAVE_OPTIONS: list[click.Parameter] = [
    click.Option(["--agent"], metavar="ROLE", help="Your role, such as reviewer. Default: $ONWARD_AGENT."),
    click.Option(["--session"], metavar="ID", help="The handle in the briefing's footer."),
    _repeatable("--goal", "goals", metavar="TEXT", help="What the work is for. The tasks are its steps."),
    _repeatable("--active", metavar="TASK", help="A task under way."),
    _repeatable("--pending", metavar="TASK", help="A task not yet begun."),
    _repeatable("--done", metavar="TASK", help="A finished task or goal."),
    _repeatable("--blocked", metavar="TASK REASON", help="A task that cannot go on."),
    _repeatable("--decided", metavar="TEXT", help="A decision."),
    _repeatable("--rejected", metavar="APPROACH WHY", help="What not to try again."),
    _repeatable("--finding", "findings", metavar="TEXT", help="A fact that cost effort to learn."),
    _repeatable("--question", "questions", metavar="TEXT", help="What only the user can answer."),
    _repeatable("--constraint", "constraints", metavar="TEXT", help="A standing rule of the user's."),
    _repeatable("--platform", "platforms", metavar="NAME STATE", help="A platform's state."),
    _repeatable("--cron", "crons", metavar="NAME STATE", help="A scheduled job's state."),
    click.Option(["--scope"], metavar="branch|project", help="Where the constraints bind. Default: project."),
    click.Option(
        ["--until"],
        metavar="WHEN",
        help="When the constraints, blockers, platforms and crons end: a date, a weekday, or 3d.",
    ),
    _repeatable("--verify", metavar="COMMAND", help="The command that checks this branch's work."),
    _repeatable("--closes", metavar="ID", help="A note or item that this save carries on or ends."),
    click.Option(["--keep"], is_flag=True, help="Add a note, and leave the others open."),
    click.Option(
        ["--from", "source"], metavar="FILE|-", help="Read JSON, or text with lines such as `Active: TASK`."
    ),
]


@click.command(cls=ProseCommand, params=_SAVE_OPTIONS)
@click.argument("summary", default="")
@json_option
@project_option
def save_command(source: str | None, goals: tuple[str, ...], as_json: bool, **given: Any) -> None:
    """Save a handoff: why the next step is next, and what has changed.

    SUMMARY says what git cannot. Each item option may be repeated, and what you leave out stays as it was.
    """
    from onward.actions.save import save

    typed = click.get_current_context().meta["typed"]
    if len(goals) > 1:
        raise UsageError("A save has one goal", "save each goal with its own steps")
    if given["until"] == "":  # as from a shell variable that was not set
        raise UsageError("--until is empty", "give a time, or leave it out")
    given["goal"] = "".join(goals)
    given["verify"] = " && ".join(given["verify"])
    given["order"] = _tasks_as_typed(typed)
    if given["summary"] == "-":
        given["summary"] = ""
        source = source or "-"
    if source:
        _add_from_source(given, source)
        guard.refuse_overreach(given)  # JSON can name a session
    saved = save(**given)
    if saved.handoff:
        saved.advice = [*_misplaced_reason_advice(typed, given["summary"], saved.handoff), *saved.advice]
    _say_saved(saved, as_json=as_json)


def _tasks_as_typed(typed: list[str]) -> list[str]:
    """The tasks in the order of the command line, which click does not keep across options."""
    words = []
    for word in typed:
        words += word.split("=", 1) if word.startswith("--") else [word]
    flags = [f"--{status}" for status in TASK_STATUSES]
    return [name for flag, name in pairwise(words) if flag in flags]


def _add_from_source(given: dict[str, Any], source: str) -> None:
    """Add what a file, or standard input, holds to the command line's values."""
    from onward.actions.save.draft import oversized
    from onward.actions.save.from_file import read_draft
    from onward.system import files

    if source == "-":
        origin = "standard input"
        data = sys.stdin.buffer.read(_MAX_SOURCE_BYTES) if sys.stdin else b""
    else:
        origin = source
        with open(source, "rb") as file:
            data = file.read(_MAX_SOURCE_BYTES)
    if len(data) == _MAX_SOURCE_BYTES:
        raise oversized()
    for name, value in read_draft(files.decode(data, origin), origin).items():
        if isinstance(value, list):
            given[name] = [*value, *given[name]]
        elif not given[name]:
            given[name] = value
        elif value and name in ("summary", "goal"):
            raise UsageError(f"There is a {name} both on the command line and in {source}", "keep one")


def _misplaced_reason_advice(typed: list[str], summary: str, handoff: Handoff) -> list[str]:
    """A warning if the summary looks like a second text for the option before it."""
    if not summary or summary not in typed:
        return []
    flag = ""
    for word in typed[: typed.index(summary)][-2:]:
        if word.startswith("--"):
            flag = word.partition("=")[0]
    follows_statement = flag in ("--decided", "--constraint", "--finding", "--question", "--goal")
    continues_task = flag in ("--active", "--pending", "--done") and summary[0].islower()
    if not (follows_statement or continues_task):
        return []
    return [
        f"{flag} takes one text, so {handoff.summary[:60]!r} was saved as the note. If it was the "
        f"reason, run `onward undo {short(handoff.id)}` and save both as one text."
    ]


def _say_saved(saved: actions.save.Saved, *, as_json: bool) -> None:
    """Say what a save, close, edit or undo wrote, retired and restored."""
    if as_json:
        say_json(saved)
        return
    handoff = saved.handoff
    if handoff and handoff.undoes:
        say(f"Undid [{short(handoff.undoes)}]. To reverse this: onward undo {short(handoff.id)}")
    elif handoff and (handoff.summary or handoff.items):
        say(f"Saved [{short(handoff.id)}]: {_contents(handoff)}. {saved.path}")
    if saved.edited:
        say(f"Edited {saved.edited}")
    for target in saved.retired:
        say(f"{_retiring_verb(handoff, target.kind)} {target}".rstrip())
    for target in saved.restored:
        say(f"Restored {target}")
    for advice in saved.advice:
        say(advice)


def _retiring_verb(handoff: Handoff | None, kind: str) -> str:
    if not handoff:
        return "Would close"
    if handoff.undoes:
        return "Removed"
    return "Retired" if kind == "note" else "Closed"


def _contents(handoff: Handoff) -> str:
    """Such as "a note, 2 active tasks"."""
    parts = ["a note"] if handoff.summary else []
    nouns = Counter(f"{item.status or item.scope} {KINDS[item.kind].noun}".lstrip() for item in handoff.items)
    parts += [count(number, noun) for noun, number in nouns.items()]
    parts += {f"until {item.until}" for item in handoff.items if item.until}
    return ", ".join(parts)


@click.command
@click.option("--agent", default="", metavar="ROLE", help="Lead with this role's note, or $ONWARD_AGENT's.")
@click.option(
    "--session", default="", metavar="ID", help="The session to brief, so that its save can carry on."
)
@click.option(
    "--budget", type=int, metavar="BYTES", help="The briefing's size. Default: 3,000, or the config's."
)
@click.option(
    "--branch", default="", metavar="NAME", help="Brief as for this branch, even one that has ended."
)
@json_option
@project_option
def resume_command(
    agent: str, session: str, budget: int | None, branch: str, as_json: bool, project: str
) -> None:
    """Print the briefing that the next session would get.

    It works before `init` too, and then writes nothing in the project.
    """
    from onward.actions.resume import resume

    whole = as_json or bool(budget)
    resumed = resume(project=project, agent=agent, session=session, budget=budget, branch=branch, whole=whole)
    if as_json:
        say_json(resumed)
        return
    say(resumed.text)
    if not resumed.opted_in:
        say("To save handoffs here, and have sessions start with this: onward init", err=True)


@click.command
@click.argument("names", nargs=-1, metavar="[ID|NAME]...")
@click.option("--because", default="", metavar="TEXT", help="Why. For a question, the answer.")
@click.option(
    "--branch",
    default="",
    metavar="NAME",
    help="Close this branch's notes, goals, tasks, questions and rules.",
)
@click.option(
    "--stale",
    is_flag=True,
    help="Close old tasks and threads, what ended branches left, and what has expired.",
)
@click.option("--dry-run", is_flag=True, help="List what would be closed, and change nothing.")
@session_option
@json_option
@project_option
def close_command(names: tuple[str, ...], as_json: bool, **given: Any) -> None:
    """Close notes, items or threads of unsaved work, by id or by name.

    What is closed leaves the briefing, and stays in the log and in search. A goal takes its steps along.
    """
    from onward.actions.close import close

    _say_saved(close(*names, **given), as_json=as_json)


@click.command(cls=ProseCommand)
@click.argument("name", metavar="ID|NAME")
@click.argument("text")
@session_option
@json_option
@project_option
def edit_command(name: str, text: str, session: str, as_json: bool, project: str) -> None:
    """Reword a note or an item.

    A task keeps its place and status. The old words stay in the log. To erase them, `onward forget` their
    handoff and save the new ones.
    """
    from onward.actions.edit import edit

    _say_saved(edit(name, text, project=project, session=session), as_json=as_json)


@click.command
@click.argument("handoff", default="")
@session_option
@json_option
@project_option
def undo_command(handoff: str, session: str, as_json: bool, project: str) -> None:
    """Reverse a save, close or edit.

    Without HANDOFF it takes your last one, and then the one before. To reverse an undo, give its id.
    """
    from onward.actions.undo import undo

    _say_saved(undo(handoff, project=project, session=session), as_json=as_json)


@click.command
@click.option(
    "--limit", "-n", type=click.IntRange(min=1), metavar="N", help="Show the newest N. Default: a page."
)
@click.option("--agent", default="", metavar="ROLE", help="Only this role's, or this scheduled job's.")
@json_option
@project_option
def log_command(limit: int | None, agent: str, as_json: bool, project: str) -> None:
    """List the handoffs, newest first, retired ones included."""
    from onward.actions.log import log
    from onward.model.wording import describe

    history = log(project=project, agent=agent)
    handoffs = history.handoffs[:limit]
    open_notes = set(history.open_notes)
    undone = set(history.undone)
    if as_json:
        listed = [
            {**fields(each), "open": each.id in open_notes, "undone": each.id in undone} for each in handoffs
        ]
        say_json({"handoffs": listed, "problems": history.problems})
        return
    texts: list[str] = []
    room = _PAGE_BYTES
    for handoff in handoffs:
        text = describe(handoff, is_open=handoff.id in open_notes, is_undone=handoff.id in undone)
        room -= size(text)
        if room < 0 and texts and not limit:
            break
        texts.append(text)
    none = f"No handoffs by {agent}." if agent else "No handoffs yet: `onward save` writes one."
    say("\n\n".join(texts) or none)
    if len(texts) < len(handoffs):
        say(f"\nAnd {len(handoffs) - len(texts)} older: `onward log -n {len(texts) * 2}` shows more.")
    warn(*history.problems)


@click.command
@click.argument("name", metavar="ID")
@click.option(
    "--around", type=click.IntRange(min=0), metavar="TURN", help="Show a session's turns around this one."
)
@click.option(
    "--from", "start", type=click.IntRange(min=0), metavar="TURN", help="Show a session from this turn on."
)
@json_option
@project_option
def show_command(name: str, as_json: bool, **given: Any) -> None:
    """Show a handoff, an item or a past session in full. An item may be given by its name."""
    from onward.actions.show import show
    from onward.index.display import excerpt_text
    from onward.model.wording import describe

    with progress_bar() as progress:
        check = guard.session_check(given["project"])
        shown = show(name, whole=as_json, progress=progress, check=check, **given)
    if as_json:
        say_json(shown.handoff or shown.row or shown.excerpt)
    elif shown.handoff:
        say(describe(shown.handoff, is_open=shown.is_open, is_undone=shown.is_undone, evidence=True))
    elif shown.row:
        say(f"{shown.row.timestamp or 'Undated'}  {shown.row.agent}  in {shown.row.document}")
        say(f"    {shown.row.summary}")
    elif shown.excerpt:
        say(excerpt_text(shown.excerpt))
        warn(*shown.excerpt.notices)


COMMANDS = (
    save_command,
    resume_command,
    close_command,
    edit_command,
    undo_command,
    log_command,
    show_command,
)
