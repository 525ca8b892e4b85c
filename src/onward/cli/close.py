"""`onward close`."""

import click

from onward.actions.close import close
from onward.cli.common import json_option, project_option, say_json
from onward.cli.save import report


@click.command("close")
@click.argument("names", nargs=-1, required=True, metavar="ID|NAME...")
@click.option("--session", default="", metavar="ID", help="The handle in the briefing's footer.")
@json_option
@project_option
def command(names: tuple[str, ...], session: str, as_json: bool, project: str) -> None:
    """Close notes, items or unsaved sessions, by id or by name.

    What is closed leaves the briefing, and stays in the log and in search.
    """
    saved = close(*names, project=project, session=session)
    say_json(saved) if as_json else report(saved)
