"""`onward close`."""

from typing import Any

import click

from onward.actions.close import close
from onward.cli.common import json_option, project_option, session_option
from onward.cli.receipt import say_saved


@click.command("close")
@click.argument("names", nargs=-1, metavar="[ID|NAME]...")
@click.option("--because", default="", metavar="TEXT", help="Why. For a question, the answer.")
@click.option(
    "--branch",
    default="",
    metavar="NAME",
    help="Close this branch's notes, goals, tasks, questions and rules.",
)
@click.option(
    "--stale", is_flag=True, help="Close what merged or deleted branches left, and what has expired."
)
@click.option("--dry-run", is_flag=True, help="List what would be closed, and change nothing.")
@session_option
@json_option
@project_option
def command(names: tuple[str, ...], as_json: bool, **given: Any) -> None:
    """Close notes, items or unsaved sessions, by id or by name.

    What is closed leaves the briefing, and stays in the log and in search. A goal takes its steps along.
    """
    say_saved(close(*names, **given), as_json)
