"""What the commands share: options, and the ways to print."""

import json
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

import click
from click.core import ParameterSource

from onward.hosts.registry import HOSTS
from onward.model.record import fields
from onward.model.text import printable
from onward.sessions.lookup import project_for_command

HOST_NAMES = ", ".join(sorted(HOSTS))
_QUIET_SECONDS = 0.5


def _choose_project(context: click.Context, _option: click.Parameter, folder: str) -> str:
    """Without --project, an agent's command goes to the project where its session started."""
    if context.get_parameter_source("project") is not ParameterSource.DEFAULT:
        return folder
    session = context.params.get("session")
    if not isinstance(session, str):
        session = ""
    folder, remark = project_for_command(context.command.name or "", session)
    if remark:
        say(remark, err=True)
    return folder


project_option = click.option(
    "--project",
    default=".",
    metavar="DIR",
    type=click.Path(file_okay=False),
    callback=_choose_project,
    help="A folder in the project. Default: this one.",
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON, never cut to a budget.")


def say(text: str = "", *, err: bool = False) -> None:
    """Print text that may hold other people's words, without their escape codes."""
    stream = sys.stderr if err else sys.stdout
    if stream:  # None if the caller closed it
        print(printable(text), file=stream, flush=True)


def say_json(value: object) -> None:
    """Print records as JSON. ASCII only, so that no character in it can drive a terminal."""
    say(json.dumps(value, default=fields, indent=2))


def warn(*notices: str) -> None:
    """Print each notice on standard error."""
    for notice in notices:
        say(f"onward: {notice}", err=True)


def is_interactive() -> bool:
    """Whether both input and output are a terminal, so that a question can be asked."""
    return bool(sys.stdin and sys.stdin.isatty() and sys.stdout.isatty())


@contextmanager
def progress_bar(label: str = "Indexing sessions") -> Iterator[Callable[[int, int], None]]:
    """A bar on standard error, which appears only once the work has taken a while."""
    started = time.monotonic()
    bar = None

    def advance(done: int, total: int) -> None:
        nonlocal bar
        if bar is None and done < total and time.monotonic() - started > _QUIET_SECONDS:
            bar = stack.enter_context(click.progressbar(length=total, label=label, file=sys.stderr))
        if bar:
            bar.update(done - bar.pos)

    with ExitStack() as stack:
        yield advance
