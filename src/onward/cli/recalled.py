"""Options, progress and wording that `search`, `sessions`, `show` and `usage` share."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, Any

import click

from onward.cli.common import say
from onward.core.text import count
from onward.core.times import from_iso
from onward.core.wording import fit, inert
from onward.hosts.registry import HOSTS, title_of
from onward.recall.turns import QUOTE_HEADING

if TYPE_CHECKING:
    from onward.actions.show_session import Excerpt
    from onward.recall.indexer import Progress
    from onward.recall.past_sessions import PastSession
    from onward.recall.search import Hit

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


def byline(session: PastSession | Hit, *, with_folder: bool) -> str:
    """`[7hq2x] Codex, 2026-03-04 09:15, main: Add retries`, in the user's zone."""
    origins = {"session": title_of(session.host), "handoff": "Handoff", "note": session.session}
    when = session.timestamp and time.strftime("%Y-%m-%d %H:%M", time.localtime(from_iso(session.timestamp)))
    parts = [origins[session.kind], when, session.branch, session.folder if with_folder else ""]
    title = f": {fit(session.title, 80)}" if session.title and session.kind != "handoff" else ""
    return f"[{session.id}] {', '.join(fit(part, 100) for part in parts if part)}{title}"


def excerpt_text(excerpt: Excerpt) -> str:
    """A page of turns, and how to read more."""
    session = excerpt.session
    lines = [QUOTE_HEADING, f"{byline(session, with_folder=True)} ({count(session.turns, 'turn')})"]
    for turn in excerpt.turns:
        first, *rest = (_indentation(line) + inert(line) for line in turn.text.split("\n"))
        lines += [f"  {turn.number} {turn.role}: {first}", *(f"    {line}".rstrip() for line in rest)]
    more = []
    if excerpt.turns and (last := excerpt.turns[-1].number) < session.turns:
        more.append(f"Read on: onward show {session.id} --from {last + 1}")
    if cut := [turn.number for turn in excerpt.turns if turn.is_cut]:
        more.append(f"A cut turn in full: onward show {session.id} --around {cut[0]} --json")
    return "\n".join([*lines, *(f"  {line}" for line in more)])


def _indentation(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t"))]
