"""`onward save`, for a command line that `cli/plain/` leaves to click."""

from typing import Any

import click

from onward.cli.common import ProseCommand, json_option, project_option
from onward.cli.plain.save import OPTIONS, run

_OPTIONS = [option.for_click() for option in OPTIONS]


@click.command("save", cls=ProseCommand, params=[click.Argument(["summary"], default=""), *_OPTIONS])
@json_option
@project_option
def command(**given: Any) -> None:
    """Save a handoff: why the next step is next, and what has changed.

    SUMMARY says what git cannot. Each item option may be repeated, and what you leave out stays as it was.
    """
    run(given, click.get_current_context().meta["typed"])
