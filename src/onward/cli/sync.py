"""`onward sync`."""

import click

from onward.actions.sync import Synced, configure, sync
from onward.cli.common import json_option, project_option, say, say_json
from onward.model.text import count

MOST_PROBLEMS = 10


@click.command("sync")
@click.option(
    "--remote", default="", metavar="REMOTE", help="A remote's name, a URL or a path. Default: origin."
)
@click.option(
    "--auto/--no-auto",
    default=None,
    help="Sync now and, from now on, in the background (with --remote, if given); or stop that.",
)
@click.option(
    "--gbrain/--no-gbrain",
    default=None,
    help="From now on, keep open work as GBrain pages and show others' active ones; or stop that.",
)
@json_option
@project_option
def command(remote: str, auto: bool | None, gbrain: bool | None, as_json: bool, project: str) -> None:
    """Exchange handoffs with other machines through a git remote.

    Handoffs travel on a ref of their own, refs/onward/handoffs, so whoever can read the remote can read them.
    No branch, index or file of yours is touched, and nothing is forced.

    The switches apply to this clone only. --no-auto, --gbrain and --no-gbrain do not sync.
    """
    configure(project=project, auto=auto, remote=remote, gbrain=gbrain)
    for name, switch in (("Automatic sync", auto), ("GBrain", gbrain)):
        if switch is not None:
            say(f"{name} is {'on' if switch else 'off'} for this clone.", err=as_json)
    if auto or (auto is None and gbrain is None):
        synced = sync(project=project, remote=remote)
        if as_json:
            say_json(synced)
        else:
            _report(synced)


def _report(synced: Synced) -> None:
    if synced.sent or synced.received:
        sent = count(len(synced.sent), "handoff")
        say(f"Sent {sent} to {synced.remote}, and received {len(synced.received):,}.")
    else:
        say(f"Up to date with {synced.remote}.")
    for problem in synced.problems[:MOST_PROBLEMS]:
        say(f"onward: {problem}", err=True)
    if len(synced.problems) > MOST_PROBLEMS:
        say(f"--json lists all {len(synced.problems):,}.", err=True)
