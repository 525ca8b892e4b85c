"""`onward undo`."""

import click

from onward.actions.undo import undo
from onward.cli.common import json_option, project_option, session_option
from onward.cli.receipt import say_saved


@click.command("undo")
@click.argument("handoff", default="")
@session_option
@json_option
@project_option
def command(handoff: str, session: str, as_json: bool, project: str) -> None:
    """Reverse a save, close or edit.

    Without HANDOFF it takes your last one, and then the one before. To reverse an undo, give its id.
    """
    say_saved(undo(handoff, project=project, session=session), as_json)
