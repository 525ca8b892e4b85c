"""The verbs for a person who comes back to the work."""

from __future__ import annotations

import os
import shutil
import signal
import subprocess
import sys
import time
from typing import Any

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
from onward.hosts.command_line import command_line
from onward.hosts.registry import title_of
from onward.model.errors import OnwardError, UsageError
from onward.model.text import clip, one_line
from onward.model.times import ago, read_span

_MOST_CHOICES = 5


@click.command
@click.option("--all", "all_projects", is_flag=True, help="Every project on this machine, most urgent first.")
@json_option
@project_option
def status_command(all_projects: bool, as_json: bool, project: str) -> None:
    """Show what needs you, and what is under way.

    Questions, blockers and unfinished threads come first, then goals and tasks, then the allowance.
    """
    from onward.actions.status import status

    result = status(project=project, all_projects=all_projects)
    if as_json:
        say_json(result)
        return
    from onward.cli.status_screen import draw

    draw(result, all_projects=all_projects)
    warn(*result.warnings)


class _WithHostArguments(click.Command):
    """A command that passes on whatever follows `--`, which click would take for its own arguments."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        place = args.index("--") if "--" in args else len(args)
        rest = super().parse_args(ctx, args[:place])
        ctx.params["host_arguments"] = args[place + 1 :]
        return rest

    def collect_usage_pieces(self, ctx: click.Context) -> list[str]:
        return [*super().collect_usage_pieces(ctx), "[-- HOST_ARGS...]"]


def _seconds(_: click.Context, __: click.Parameter, typed: str | None) -> float | None:
    if typed is None:
        return None
    seconds = read_span(typed)
    if seconds is None:
        raise UsageError(f"--wait {typed[:60]!r} is not a duration", "write one such as 90m or 6h")
    return seconds


@click.command(cls=_WithHostArguments)
@click.argument("session", default="")
@click.option(
    "--in", "host", default="", metavar="HOST", help=f"Start this host on its digest: {HOST_NAMES}."
)
@click.option(
    "--headless", is_flag=True, help="Run the host once, without a terminal, on work that was cut off."
)
@click.option(
    "--wait",
    metavar="DURATION",
    callback=_seconds,
    help="First wait up to this long for its allowance to reset.",
)
@click.option("--print", "only_print", is_flag=True, help="Print the command instead of running it.")
@json_option
@project_option
def pickup_command(session: str, *, headless: bool, only_print: bool, as_json: bool, **given: Any) -> None:
    """Reopen a session in its host, or carry it on in another.

    With no SESSION it takes the latest unfinished one or, at a terminal, lets you choose. After a usage
    limit, `onward pickup --in codex` is all it takes. --json runs nothing either.

    --headless exits with the host's status, or 75 if that stopped at a usage limit. It and --wait refuse
    with 69 if the host is not installed, 73 if the thread is taken, 76 if the reset time is unknown, and 77
    if the wait would be too long.
    """
    from onward.actions.relay import RelayError, relay

    if (headless or given["wait"] is not None) and (only_print or as_json):
        raise UsageError("--print and --json run nothing", "leave out --headless and --wait")
    try:
        if headless:
            _stop_on_signals()
            sys.exit(relay(session, tell=warn, **given))
        _pick_up(session, only_print=only_print, as_json=as_json, **given)
    except RelayError as error:
        warn(str(error))
        sys.exit(error.status)


def _stop_on_signals() -> None:
    """Exit by an exception, so that the host is ended too. Under `nohup`, a hang-up stays ignored."""
    for name in ("SIGTERM", "SIGHUP"):
        number = getattr(signal, name, None)
        if number and signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, lambda received, _: sys.exit(128 + received))


def _pick_up(
    session: str,
    *,
    host: str,
    wait: float | None,
    host_arguments: list[str],
    only_print: bool,
    as_json: bool,
    project: str,
) -> None:
    from onward.actions.pickup import pickup, unfinished
    from onward.actions.relay import taking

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
    chosen.arguments = [*chosen.arguments, *host_arguments]
    chosen.command = command_line(chosen.folder, chosen.arguments)
    if wait is not None:
        with taking(chosen, wait, warn):
            _start_host(chosen)
    elif as_json:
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
