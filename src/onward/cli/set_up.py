"""The verbs that set onward up and take it away again."""

from __future__ import annotations

import os
import sys
import time
from collections import Counter
from collections.abc import Sequence
from functools import partial

import click

from onward import actions
from onward.cli.common import HOST_NAMES, is_interactive, json_option, project_option, say, say_json
from onward.hosts.registry import HOSTS, enclosing_sessions
from onward.model.errors import OnwardError
from onward.model.text import count, one_line
from onward.model.times import ago, from_iso
from onward.sessions.privacy import some_ids
from onward.system.user_dirs import config_path, data_path

_INDEXING = """
Search indexes this project's sessions, in {data}.
To keep some out, put exclude = ["~/FOLDER"] in {config}, or run `onward private` in a session.
"""


def _complete_host(_context: click.Context, _parameter: click.Parameter, typed: str) -> list[str]:
    return [name for name in HOSTS if name.startswith(typed)]


hosts_argument = click.argument("hosts", nargs=-1, metavar="[HOST]...", shell_complete=_complete_host)
dry_run_option = click.option("--dry-run", is_flag=True, help="Name the files that would change, and stop.")


@click.command
@click.option("--tracked", is_flag=True, help="Keep handoffs in git, to be reviewed with the code.")
@click.option("--with-earlier", is_flag=True, help="Also let git see the handoffs from before --tracked.")
@click.option(
    "--root-documents", is_flag=True, help="Keep NOTES.md and TASK_HISTORY.md at the project's root."
)
@click.option("--no-connect", is_flag=True, help="Leave the hosts' settings alone.")
@click.option("--dry-run", is_flag=True, help="Say what would be done, and write nothing.")
@project_option
def init_command(
    tracked: bool, with_earlier: bool, root_documents: bool, no_connect: bool, dry_run: bool, project: str
) -> None:
    """Opt this project in, and connect the hosts found.

    At a terminal, it names the files that connecting would change, and asks first.
    """
    from onward.actions.connect import connect
    from onward.actions.init import init

    asks = is_interactive() and not (no_connect or dry_run or enclosing_sessions())
    connects = not (no_connect or asks)
    done = init(
        project=project,
        tracked=tracked,
        root_documents=root_documents,
        connect=connects,
        dry_run=dry_run,
        with_earlier=with_earlier,
    )
    _say_opted_in(done, dry_run=dry_run)
    if tracked and done.withheld:
        _offer_earlier(done, dry_run=dry_run)
    if connects:
        _say_connections(done.connections)
    elif asks:
        planned = connect(project=done.root, dry_run=True)
        _say_connections(planned)
        if any(each.written or each.removed for each in planned):
            if click.confirm("Change these files?", default=True):
                _say_connections(connect(project=done.root))
            else:
                say("No host was changed. `onward connect HOST` connects one later.")
    if done.was_opted_in:
        return
    if not no_connect:
        say()
    for host in HOSTS.values():
        if host.status_line():
            say(f"`onward connect {host.name} --status-line` lets onward see {host.title}'s allowance.")
    say("To undo it: `onward disconnect` restores the hosts, and `onward purge --all` does the rest.")


def _offer_earlier(done: actions.init.Initialized, *, dry_run: bool) -> None:
    from onward.actions.init import init

    say(f"Git still ignores the {count(done.withheld, 'handoff')} from before, which `onward log` shows.")
    can_ask = is_interactive() and not (dry_run or enclosing_sessions())
    if can_ask and click.confirm("Offer that for commit too?"):
        init(project=done.root, connect=False, with_earlier=True)
    else:
        say("To commit that too, run `onward init --tracked --with-earlier`.")


def _say_opted_in(done: actions.init.Initialized, *, dry_run: bool) -> None:
    if done.was_opted_in:
        opening = "Already on in"
    elif dry_run:
        opening = "Would turn onward on in"
    else:
        opening = "onward is on in"
    where = "are for you to commit" if done.tracked else "stay out of git"
    say(f"{opening} {done.root}. Handoffs go in .onward/handoffs and {where}.")
    if done.documents:
        keeping = "Would keep" if dry_run else "Keeping"
        say(f"{keeping} {' and '.join(done.documents)} at the root.")
    for sentence in done.advice:
        say(sentence)
    if done.remote_with_handoffs:
        say(f"The remote {done.remote_with_handoffs} has handoffs already: `onward sync` fetches them.")
    if not done.was_opted_in:
        say(_INDEXING.format(data=data_path(), config=config_path()))


@click.command(epilog=f"Hosts: {HOST_NAMES}.")
@hosts_argument
@click.option(
    "--status-line",
    is_flag=True,
    help="Also read the allowance from the host's status line. What it shows stays the same.",
)
@dry_run_option
@project_option
def connect_command(hosts: tuple[str, ...], status_line: bool, dry_run: bool, project: str) -> None:
    """Add onward's hooks and skills to your agents.

    With no HOST, connects all that are found. This is done once per user; the hooks act only in projects
    where `onward init` has run. Every other setting stays exactly as it is.
    """
    from onward.actions.connect import connect

    connections = connect(*hosts, project=project, status_line=status_line, dry_run=dry_run)
    _say_connections(connections)
    if not connections or any(connection.problems for connection in connections):
        sys.exit(1)


@click.command(epilog=f"Hosts: {HOST_NAMES}.")
@hosts_argument
@dry_run_option
@project_option
def disconnect_command(hosts: tuple[str, ...], dry_run: bool, project: str) -> None:
    """Take out of your agents exactly what connect added.

    With no HOST, disconnects all, whichever project you are in. Handoffs, notes and the search index stay.
    """
    from onward.actions.disconnect import disconnect

    connections = disconnect(*hosts, dry_run=dry_run)
    if not connections:
        say("No host is connected.")
        return
    _say_connections(connections)
    if any(connection.problems for connection in connections):
        sys.exit(1)


def _say_connections(connections: Sequence[actions.connect.Connection]) -> None:
    """Say what happened to each host, and what is left for the user."""
    if not connections:
        say(f"Found no host to connect: name one with `onward connect HOST`. Hosts: {HOST_NAMES}.")
    for connection in connections:
        say(f"{connection.title}: {_outcome(connection)}")
        for path in connection.written:
            say(f"  would write {path}" if connection.dry_run else f"  wrote {path}")
        for path in connection.removed:
            say(f"  would remove {path}" if connection.dry_run else f"  removed {path}")
        for line in "\n".join(connection.problems).splitlines():
            say(f"  {line}")
        for advice in connection.advice:
            say(f"  Next: {advice}")


def _outcome(connection: actions.connect.Connection) -> str:
    state = "connected" if connection.connecting else "disconnected"
    if connection.problems:
        return f"could not be {state}"
    if not connection.written and not connection.removed:
        return f"already {state}"
    if connection.dry_run:
        return f"would be {state}"
    return state


@click.command
@json_option
@project_option
def doctor_command(as_json: bool, project: str) -> None:
    """Check the hosts, hooks, index and bridges, and say how to fix each problem.

    For each host: whether it is connected and trusts the hooks, and when each hook last really ran. Exits 1
    if there is a problem.
    """
    from onward.actions.doctor import doctor

    checkup = doctor(project=project)
    if as_json:
        say_json(checkup)
    else:
        _say_checkup(checkup, time.time())
    if checkup.problems:
        sys.exit(1)


def _say_checkup(checkup: actions.doctor.Checkup, now: float) -> None:
    rows = {host.title: _host_state(host, now) for host in checkup.hosts}
    error = checkup.last_error
    rows["Hook error"] = f"{ago(from_iso(error.timestamp), now)}: {error.message}" if error else "none"
    rows.update(checkup.parts)
    for name, state in rows.items():
        say(f"{name:<12} {one_line(state)}")
    say(f"\n{count(len(checkup.problems), 'problem')}:" if checkup.problems else "\nNo problems.")
    for problem in checkup.problems:
        say(f"  {problem.part}: {one_line(problem.message)}\n    Fix: {one_line(problem.fix)}")
    if checkup.advice:
        say("\nAdvice:")
    for advice in checkup.advice:
        say(f"  {advice.part}: {one_line(f'{advice.message} {advice.fix}')}")


def _host_state(host: actions.doctor.HostReport, now: float) -> str:
    if not host.connected and not host.installed:
        return "not found"
    if not host.connected:
        return f"not connected (`onward connect {host.host}`)"
    trust = {True: ", trusted", False: ", not trusted", None: ""}[host.trusted]
    if not host.last_runs:
        return f"connected{trust}; no hook has run yet"
    runs = [f"{event} {ago(from_iso(when), now)}" for event, when in host.last_runs.items()]
    return f"connected{trust}; last ran: {', '.join(runs)}"


@click.command
@click.option(
    "--all", "all_projects", is_flag=True, help="Every project on this machine, and the whole index."
)
@click.option(
    "--not-opted-in", is_flag=True, help="Only the index's text of projects that have not opted in."
)
@click.option("--excluded", is_flag=True, help="Only what is still held of the folders under `exclude`.")
@click.option("--yes", is_flag=True, help="Do not ask.")
@json_option
@project_option
def purge_command(
    all_projects: bool, not_opted_in: bool, excluded: bool, yes: bool, as_json: bool, project: str
) -> None:
    """Remove what onward keeps for this project, or on this machine.

    It lists that first, and asks. Handoffs that are neither tracked nor synced are gone for good. Files that
    you wrote or git tracks stay, and so do the hosts' transcripts. `onward disconnect` removes the hooks.
    """
    from onward.actions.purge import purge

    run = partial(
        purge, project=project, all_projects=all_projects, not_opted_in=not_opted_in, excluded=excluded
    )
    if as_json:
        say_json(run(yes=yes))
        return
    plan = run()
    is_text_only = not_opted_in or excluded
    if is_text_only and not (plan.sessions or plan.last_handoffs):
        say("onward holds no such text.")
        return
    _say_purge_plan(plan)
    try:
        is_agreed = yes or click.confirm("Remove it?")
    except click.Abort:
        is_agreed = False
    if not is_agreed:
        raise OnwardError("Nothing was removed", "answer yes, or pass --yes")
    done = run(yes=True)
    if is_text_only:
        say(f"Removed the text of {count(done.sessions, 'session')}.")
        return
    say(f"Removed {count(len(done.removed), 'file')}. No search will bring these sessions back.")
    if all_projects:
        say("To uninstall, run `onward disconnect` next.")


def _say_purge_plan(plan: actions.purge.Purged) -> None:
    say("This removes:")
    for folder, number in Counter(map(_holding_folder, plan.removed)).items():
        say(f"  {one_line(folder)} ({count(number, 'file')})")
    if plan.sessions:
        say(f"  the text of {count(plan.sessions, 'session')}, from:")
        for root in plan.projects:
            say(f"    {one_line(root)}")
    if plan.last_sessions or plan.last_handoffs:
        say("There is no other copy of:")
    if plan.last_sessions:
        ids = some_ids(plan.last_sessions)
        say(f"  {count(len(plan.last_sessions), 'session')} with no transcript left: {ids}")
    if plan.last_handoffs:
        ids = some_ids(plan.last_handoffs)
        say(f"  {count(len(plan.last_handoffs), 'handoff')}, neither committed nor synced: {ids}")
    kept: Counter[tuple[str, str]] = Counter()
    for path, why in plan.kept.items():
        is_handoff = f"{os.sep}.onward{os.sep}handoffs{os.sep}" in path
        place = _holding_folder(path) if is_handoff else path
        kept[place, why] += 1
    if kept:
        say("This stays:")
    for (place, why), number in kept.items():
        several = f" ({number:,} files)" if number > 1 else ""
        say(f"  {one_line(place)}{several}: {why}")


def _holding_folder(path: str) -> str:
    """The `handoffs` folder that holds a file, else onward's folder that does."""
    folders = path.split(os.sep)[:-1]
    while folders and folders[-1] not in ("handoffs", ".onward", "onward"):
        folders.pop()
    return os.sep.join([*folders, ""]) or path


COMMANDS = (init_command, connect_command, disconnect_command, doctor_command, purge_command)
