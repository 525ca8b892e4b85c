"""`onward connect`."""

from collections.abc import Sequence

import click

from onward.actions.connect import Connection, connect
from onward.cli.common import project_option, say
from onward.hosts.registry import HOSTS

HOST_NAMES = f"Hosts: {', '.join(sorted(HOSTS))}."
hosts_argument = click.argument(
    "hosts",
    nargs=-1,
    metavar="[HOST]...",
    shell_complete=lambda _context, _parameter, typed: [name for name in HOSTS if name.startswith(typed)],
)
dry_run_option = click.option("--dry-run", is_flag=True, help="Name the files that would change, and stop.")


@click.command("connect", epilog=HOST_NAMES)
@hosts_argument
@click.option(
    "--status-line",
    is_flag=True,
    help="Also read the allowance from the host's status line. What it shows stays the same.",
)
@dry_run_option
@project_option
def command(hosts: tuple[str, ...], status_line: bool, dry_run: bool, project: str) -> None:
    """Add onward's hooks and skills to your agents.

    With no HOST, connects all that are found. This is done once per user; the hooks act only in projects
    where `onward init` has run. Every other setting stays exactly as it is.
    """
    connections = connect(*hosts, project=project, status_line=status_line, dry_run=dry_run)
    say_connections(connections)
    if not connections or any(connection.problems for connection in connections):
        raise SystemExit(1)


def say_connections(connections: Sequence[Connection]) -> None:
    """Say what happened to each host, and what is left for the user."""
    if not connections:
        say(f"Found no host to connect: name one with `onward connect HOST`. {HOST_NAMES}")
    for connection in connections:
        say(f"{connection.title}: {_outcome(connection)}")
        wrote, removed = ("would write", "would remove") if connection.dry_run else ("wrote", "removed")
        lines = [
            *(f"{wrote} {path}" for path in connection.written),
            *(f"{removed} {path}" for path in connection.removed),
            *(line for problem in connection.problems for line in problem.splitlines()),
            *(f"Next: {advice}" for advice in connection.advice),
        ]
        for line in lines:
            say(f"  {line}")


def _outcome(connection: Connection) -> str:
    state = "connected" if connection.connecting else "disconnected"
    if connection.problems:
        return f"could not be {state}"
    if not connection.written and not connection.removed:
        return f"already {state}"
    return f"would be {state}" if connection.dry_run else state
