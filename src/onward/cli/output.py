"""What the verbs share that needs no click: mostly what they print."""

import json
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager

from onward.model.errors import OnwardError, UsageError, explain
from onward.model.record import fields
from onward.model.text import printable

_QUIET_SECONDS = 0.5


def say(text: str = "", *, err: bool = False) -> None:
    """Print text that may hold other people's words, without their escape codes."""
    if stream := sys.stderr if err else sys.stdout:  # None if the caller closed it
        stream.write(f"{printable(text)}\n")
        stream.flush()


def say_json(value: object) -> None:
    """Print records as JSON. ASCII only, so that no character in it can drive a terminal."""
    say(json.dumps(value, default=fields, indent=2))


@contextmanager
def progress_bar(label: str = "Indexing sessions") -> Iterator[Callable[[int, int], None]]:
    """A bar on standard error, which appears only once the work has taken a while."""
    started = time.monotonic()
    bar = None

    def advance(done: int, total: int) -> None:
        nonlocal bar
        if bar is None and done < total and time.monotonic() - started > _QUIET_SECONDS:
            import click

            bar = stack.enter_context(click.progressbar(length=total, label=label, file=sys.stderr))
        if bar:
            bar.update(done - bar.pos)

    with ExitStack() as stack:
        yield advance


def warn(notices: Sequence[str]) -> None:
    """Print each notice on standard error."""
    for notice in notices:
        say(f"onward: {notice}", err=True)


def is_interactive() -> bool:
    """Whether both input and output are a terminal, so that a question can be asked."""
    return bool(sys.stdin and sys.stdin.isatty() and sys.stdout.isatty())


def default_project(verb: str, session: str) -> str:
    """An agent's command goes to the project where its session started, wherever its shell is now."""
    from onward.sessions.caller import project_for_command

    folder, remark = project_for_command(verb, session)
    if remark:
        say(remark, err=True)
    return folder


def enforce_privacy() -> None:
    """Erase what was kept of sessions that have become private, as by an edit to `exclude`."""
    from onward.sessions import privacy

    try:
        if not privacy.is_enforced():
            from onward.erase import erase_private

            erase_private()
    except (OnwardError, OSError):
        pass  # in a sandbox; the next hook does it


def say_error(error: Exception) -> int:
    """Print an expected error as one sentence, and return the exit status for it."""
    say(f"onward: {explain(error)}", err=True)
    return 2 if isinstance(error, UsageError) else 1
