"""`onward edit`."""

import click

from onward.actions.edit import edit
from onward.cli.common import ProseCommand, json_option, project_option, session_option
from onward.cli.receipt import say_saved


@click.command("edit", cls=ProseCommand)
@click.argument("name", metavar="ID|NAME")
@click.argument("text")
@session_option
@json_option
@project_option
def command(name: str, text: str, session: str, as_json: bool, project: str) -> None:
    """Reword a note or an item.

    A task keeps its place and status. The old words stay in the log. To erase them, `onward forget` their
    handoff and save the new ones.
    """
    say_saved(edit(name, text, project=project, session=session), as_json)
