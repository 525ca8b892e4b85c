"""`onward edit`."""

import click

from onward.actions.edit import edit
from onward.cli.common import ProseCommand, json_option, project_option, say_json, session_option
from onward.cli.receipt import report


@click.command("edit", cls=ProseCommand)
@click.argument("name", metavar="ID|NAME")
@click.argument("text")
@session_option
@json_option
@project_option
def command(name: str, text: str, session: str, as_json: bool, project: str) -> None:
    """Reword a note or an item.

    A task keeps its place and status. The old words stay in the log: `onward forget` erases them.
    """
    saved = edit(name, text, project=project, session=session)
    say_json(saved) if as_json else report(saved)
