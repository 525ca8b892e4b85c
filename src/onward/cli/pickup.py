"""`onward pickup`."""

import os
import shutil
import subprocess
import sys
import time

import click

from onward.actions.pickup import Pickup, pickup, unfinished
from onward.cli.common import json_option, project_option, say, say_json
from onward.cli.output import is_interactive
from onward.hosts.registry import HOSTS, title_of
from onward.model.errors import OnwardError
from onward.model.text import clip, one_line
from onward.model.times import ago
from onward.sessions.account.unsaved import ENDINGS

_CHOICES = 5


@click.command("pickup")
@click.argument("session", default="")
@click.option(
    "--in",
    "host",
    default="",
    metavar="HOST",
    help=f"Start this host on its digest: {', '.join(sorted(HOSTS))}.",
)
@click.option("--print", "only_print", is_flag=True, help="Print the command instead of running it.")
@json_option
@project_option
def command(session: str, host: str, only_print: bool, as_json: bool, project: str) -> None:
    """Reopen a session in its host, or carry it on in another.

    With no SESSION it takes the latest unfinished one or, at a terminal, lets you choose. After a usage
    limit, `onward pickup --in codex` is all it takes. --json runs nothing either.
    """
    if not (session or as_json) and is_interactive():
        session = _choose(project)
    chosen = pickup(session, project=project, host=host)
    if as_json:
        say_json(chosen)
    elif only_print:
        say(chosen.command)
        if chosen.problem:
            say(f"onward: {chosen.problem}", err=True)
    else:
        _start_host(chosen)


def _choose(project: str) -> str:
    sessions = unfinished(project=project)[:_CHOICES]
    if len(sessions) < 2:
        return ""
    for number, work in enumerate(sessions, 1):
        facts = [title_of(work.host), work.branch, ago(work.time, time.time()), ENDINGS[work.ending]]
        say(f"{number}. {clip(one_line(work.title), 76) or 'Untitled'}")
        say(f"   {one_line(', '.join(filter(None, facts)))}")
    choice: int = click.prompt("Which one", default=1, type=click.IntRange(1, len(sessions)))
    return sessions[choice - 1].id


def _start_host(chosen: Pickup) -> None:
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
