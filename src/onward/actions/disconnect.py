"""Taking out of hosts exactly what `connect` added. Handoffs stay."""

from onward.actions.connect import Connection, carry_out
from onward.hosts.registry import HOSTS, host_named


def disconnect(*hosts: str, dry_run: bool = False) -> list[Connection]:
    """Disconnect these hosts, or all that are connected."""
    chosen = [host_named(name) for name in dict.fromkeys(hosts or HOSTS)]
    connections = []
    for host in chosen:
        connection = carry_out(host, host.connector().disconnect, connecting=False, dry_run=dry_run)
        if hosts or connection.written or connection.removed or connection.problems:
            connections.append(connection)
    return connections
