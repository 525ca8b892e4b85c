"""The verbs for a person who comes back to the work."""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
import time

import click

from onward import actions
from onward.cli.common import (
    HOST_NAMES,
    is_interactive,
    json_option,
    project_option,
    say,
    say_json,
    warn,
)
from onward.hosts.registry import title_of
from onward.model.errors import OnwardError
from onward.model.text import clip, one_line
from onward.model.times import ago

_MOST_CHOICES = 5


@click.command
@click.option("--all", "all_projects", is_flag=True, help="Every project on this machine, most urgent first.")
@json_option
@project_option
def status_command(all_projects: bool, as_json: bool, project: str) -> None:
    """Show what needs you, and what is under way.

    Questions, blockers and unfinished sessions come first, then goals and tasks, then the allowance.
    """
    from onward.actions.status import status

    result = status(project=project, all_projects=all_projects)
    if as_json:
        say_json(result)
        return
    from onward.cli.status_screen import draw

    draw(result, all_projects=all_projects)
    warn(*result.warnings)


@click.command
@click.argument("session", default="")
@click.option(
    "--in", "host", default="", metavar="HOST", help=f"Start this host on its digest: {HOST_NAMES}."
)
@click.option("--print", "only_print", is_flag=True, help="Print the command instead of running it.")
@json_option
@project_option
def pickup_command(session: str, host: str, only_print: bool, as_json: bool, project: str) -> None:
    """Reopen a session in its host, or carry it on in another.

    With no SESSION it takes the latest unfinished one or, at a terminal, lets you choose. After a usage
    limit, `onward pickup --in codex` is all it takes. --json runs nothing either.
    """
    from onward.actions.pickup import pickup, unfinished

    choices = []
    if is_interactive() and not (session or as_json):
        choices = list(unfinished(project=project)[:_MOST_CHOICES])
    if len(choices) > 1:
        for number, work in enumerate(choices, 1):
            facts = [title_of(work.host), work.branch, ago(work.time, time.time()), work.state]
            say(f"{number}. {clip(one_line(work.title), 76) or 'Untitled'}")
            say(f"   {one_line(', '.join(filter(None, facts)))}")
        number = click.prompt("Which one", default=1, type=click.IntRange(1, len(choices)))
        session = choices[number - 1].id
    chosen = pickup(session, project=project, host=host)
    if chosen.advice and not as_json:
        warn(chosen.advice)
        if is_interactive() and not only_print and click.confirm("Start afresh?", default=False):
            chosen = pickup(chosen.id, project=project, host=chosen.host)
    if as_json:
        say_json(chosen)
    elif only_print:
        say(chosen.command)
        if chosen.problem:
            warn(chosen.problem)
    else:
        _start_host(chosen)


def _start_host(chosen: actions.pickup.Pickup) -> None:
    """Hand the terminal over to the host, with no shell between."""
    if chosen.problem:
        raise OnwardError(chosen.problem)
    say(chosen.command, err=True)
    program = os.path.abspath(shutil.which(chosen.arguments[0]) or "")
    os.chdir(chosen.folder)
    os.environ["PWD"] = chosen.folder
    if sys.platform == "win32":  # its exec returns to the prompt while the host still runs
        sys.exit(subprocess.call([program, *chosen.arguments[1:]]))
    os.execv(program, list(chosen.arguments))


COMMANDS = (status_command, pickup_command)
