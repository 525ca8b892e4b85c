"""Taking out of hosts exactly what `connect` added. Handoffs stay."""

from onward.actions.connect import Connection, carry_out
from onward.hosts.registry import HOSTS, host_named


def disconnect(*hosts: str, dry_run: bool = False) -> list[Connection]:
    """Disconnect these hosts, or all that are connected."""
    chosen = [host_named(name) for name in dict.fromkeys(hosts or HOSTS)]
    connections = [
        carry_out(host, host.connector().disconnect, connecting=False, dry_run=dry_run) for host in chosen
    ]
    return [each for each in connections if hosts or each.written or each.removed or each.problems]
