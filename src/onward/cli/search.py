"""`onward search`, for a command line that `cli/plain/` leaves to click."""

from typing import Any

import click

from onward.cli.common import json_option, project_option
from onward.cli.plain.search import OPTIONS, run

_OPTIONS = [option.for_click() for option in OPTIONS]


@click.command("search", params=[click.Argument(["words"], nargs=-1, required=True), *_OPTIONS])
@json_option
@project_option
def command(**given: Any) -> None:
    """Search past sessions, handoffs and session notes.

    WORDS are plain words or a question, never query syntax. Put `--` before one that starts with a dash.
    Covers this project and its work trees, and works before `init`.
    """
    run(given, [])
