"""Options and progress that `search`, `sessions`, `show` and `usage` share."""

import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager

from onward.cli.output import say
from onward.cli.plain import one
from onward.hosts.registry import HOSTS
from onward.recall.index.indexer import Progress

QUIET_SECONDS = 0.5
FILTERS = (
    one("all", "", "Cover every project on this machine.", "all_projects"),
    one("host", "HOST", f"Only one of: {', '.join(sorted(HOSTS))}.", default=""),
    one("branch", "NAME", "Only work on this branch.", default=""),
    one("since", "WHEN", "From 2026-03-04, yesterday, or 3d, 12h, 2w ago.", default=""),
    one("until", "WHEN", "Up to and including that day or time.", default=""),
)


@contextmanager
def progress_bar(label: str = "Indexing sessions") -> Iterator[Progress]:
    """A bar on standard error, which appears only once the work has taken a while."""
    started = time.monotonic()
    bar = None

    def advance(done: int, total: int) -> None:
        nonlocal bar
        if bar is None and done < total and time.monotonic() - started > QUIET_SECONDS:
            import click

            bar = stack.enter_context(click.progressbar(length=total, label=label, file=sys.stderr))
        if bar:
            bar.update(done - bar.pos)

    with ExitStack() as stack:
        yield advance


def warn(notices: Sequence[str]) -> None:
    """Say what an answer may lack."""
    for notice in notices:
        say(f"onward: {notice}", err=True)
