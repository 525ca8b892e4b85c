"""`onward why`."""

import time

import click

from onward.actions.why import describe, why
from onward.cli.common import json_option, project_option, say, say_json


@click.command("why")
@click.argument("path", type=click.Path(readable=False))
@json_option
@project_option
def command(path: str, as_json: bool, project: str) -> None:
    """Show the dead ends, findings, decisions and sessions that concern a file.

    An item concerns a file if it names its path, a file name that no other has, or a symbol that it defines.
    """
    reasons = why(path, project=project)
    if as_json:
        say_json(reasons)
    else:
        say(describe(reasons, time.time()))
