"""Connecting hosts at user level: their hooks, permission rules and skills."""

from collections.abc import Callable, Sequence
from functools import partial

from onward.hosts.install.plan import apply, is_receipt
from onward.hosts.protocols import Setup
from onward.hosts.registry import HOSTS, Host, host_named
from onward.model.errors import OnwardError, UsageError, explain
from onward.model.record import Record
from onward.project.root import Folder, find_project


class Connection(Record):
    """What connecting or disconnecting did to one host, or would do in a dry run."""

    host: str
    title: str
    connecting: bool
    dry_run: bool
    written: Sequence[str] = ()
    removed: Sequence[str] = ()
    advice: Sequence[str] = ()  # what is left for the user, such as a trust step
    problems: Sequence[str] = ()  # what could not be done, each with its fix


def connect(
    *hosts: str, project: Folder = ".", status_line: bool = False, dry_run: bool = False
) -> list[Connection]:
    """Connect these hosts, or all that are found. Doing it again changes nothing."""
    named = [host_named(name) for name in dict.fromkeys(hosts)]
    chosen = named or [host for host in HOSTS.values() if host.connector().is_installed()]
    if status_line and not any(host.has_status_line for host in chosen):
        suited = " or ".join(host.name for host in HOSTS.values() if host.has_status_line)
        raise UsageError("None of these hosts has a status line to read", f"use --status-line with {suited}")
    found = find_project(project)
    workspace = found.root if found.is_opted_in() else ""
    connections = []
    for host in chosen:
        plan = partial(host.connector().connect, workspace)
        if status_line and host.has_status_line:
            plan = partial(plan, status_line=True)
        connections.append(carry_out(host, plan, connecting=True, dry_run=dry_run))
    return connections


def carry_out(host: Host, plan: Callable[[], Setup], *, connecting: bool, dry_run: bool) -> Connection:
    """Make one host's plan and apply it. A failure is reported, so that other hosts get their turn."""
    setup = Setup()
    done = []
    problems = []
    try:
        setup = plan()
        for change in setup.changes:
            if not dry_run:
                apply(change)
            if not is_receipt(change):
                done.append(change)
    except (OnwardError, OSError) as error:
        problems.append(explain(error))
    return Connection(
        host=host.name,
        title=host.title,
        connecting=connecting,
        dry_run=dry_run,
        written=[change.path for change in done if change.content is not None],
        removed=[change.path for change in done if change.content is None],
        advice=[] if problems else setup.advice,
        problems=[*setup.by_hand, *problems],
    )
