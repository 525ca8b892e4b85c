"""`onward private`."""

import click

from onward.actions.private import private
from onward.cli.common import json_option, project_option, say, say_json
from onward.hosts.registry import title_of
from onward.model.ids import session_handle


@click.command("private")
@click.argument("session", default="")
@json_option
@project_option
def command(session: str, as_json: bool, project: str) -> None:
    """Take this session, or that one, off the record.

    It is still briefed, but never again digested, indexed or quoted, and what was kept of it is removed.
    Starting a host with ONWARD_PRIVATE=1 does the same. For whole folders, set `exclude` in your config.
    """
    made = private(session, project=project)
    if as_json:
        say_json(made)
    else:
        name = f"[{session_handle(made.host, made.session)}] of {title_of(made.host)}"
        say("\n".join([f"Session {name} is private.", *made.still_held]))
