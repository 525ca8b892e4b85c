"""Options and progress that `search`, `sessions`, `show` and `usage` share."""

import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

import click

from onward.cli.common import say
from onward.hosts.registry import HOSTS
from onward.recall.index.indexer import Progress

QUIET_SECONDS = 0.5
_FILTERS = (
    click.option("--all", "all_projects", is_flag=True, help="Cover every project on this machine."),
    click.option("--host", default="", metavar="HOST", help=f"Only one of: {', '.join(sorted(HOSTS))}."),
    click.option("--branch", default="", metavar="NAME", help="Only work on this branch."),
    click.option(
        "--since", default="", metavar="WHEN", help="From 2026-03-04, yesterday, or 3d, 12h, 2w ago."
    ),
    click.option("--until", default="", metavar="WHEN", help="Up to and including that day or time."),
)


def filter_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add the options that narrow which sessions count."""
    for option in reversed(_FILTERS):
        command = option(command)
    return command


@contextmanager
def progress_bar(label: str = "Indexing sessions") -> Iterator[Progress]:
    """A bar on standard error, which appears only once the work has taken a while."""
    started = time.monotonic()
    bar = None

    def advance(done: int, total: int) -> None:
        nonlocal bar
        if bar is None and done < total and time.monotonic() - started > QUIET_SECONDS:
            bar = stack.enter_context(click.progressbar(length=total, label=label, file=sys.stderr))
        if bar:
            bar.update(done - bar.pos)

    with ExitStack() as stack:
        yield advance


def warn(notices: Sequence[str]) -> None:
    """Say what an answer may lack."""
    for notice in notices:
        say(f"onward: {notice}", err=True)
