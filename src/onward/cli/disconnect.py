"""`onward disconnect`."""

import click

from onward.actions.disconnect import disconnect
from onward.cli.common import project_option, say
from onward.cli.connect import HOST_NAMES, dry_run_option, hosts_argument, say_connections


@click.command("disconnect", epilog=HOST_NAMES)
@hosts_argument
@dry_run_option
@project_option
def command(hosts: tuple[str, ...], dry_run: bool, project: str) -> None:
    """Take out of your agents exactly what connect added.

    With no HOST, disconnects all, whichever project you are in. Handoffs, notes and the search index stay.
    """
    connections = disconnect(*hosts, dry_run=dry_run)
    if not connections:
        say("No host is connected.")
        return
    say_connections(connections)
    if any(connection.problems for connection in connections):
        raise SystemExit(1)
