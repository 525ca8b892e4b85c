"""What the commands share: options, and the ways to print."""

import json
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

import click

from onward.hosts.registry import HOSTS
from onward.model.record import fields
from onward.model.text import printable

HOST_NAMES = ", ".join(sorted(HOSTS))
_QUIET_SECONDS = 0.5


project_option = click.option(
    "--project",
    default=".",
    metavar="DIR",
    type=click.Path(file_okay=False),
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
