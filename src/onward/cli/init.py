"""`onward init`."""

import click

from onward.actions.connect import connect
from onward.actions.init import init
from onward.cli.common import project_option, say
from onward.cli.connect import say_connections
from onward.cli.output import is_interactive
from onward.hosts.registry import HOSTS, Host, enclosing_sessions
from onward.system.user_dirs import config_path, data_path

_INDEXING = """
Search indexes the sessions of all projects on this machine, in {data}.
To keep some out, put exclude = ["~/FOLDER"] in {config}, or run `onward private` in a session.
"""
_WAY_OUT = "To undo it: `onward disconnect` restores the hosts, and `onward purge --all` does the rest."


@click.command("init")
@click.option("--tracked", is_flag=True, help="Keep handoffs in git, to be reviewed with the code.")
@click.option(
    "--root-documents", is_flag=True, help="Keep NOTES.md and TASK_HISTORY.md at the project's root."
)
@click.option("--no-connect", is_flag=True, help="Leave the hosts' settings alone.")
@click.option("--dry-run", is_flag=True, help="Say what would be done, and write nothing.")
@project_option
def command(tracked: bool, root_documents: bool, no_connect: bool, dry_run: bool, project: str) -> None:
    """Opt this project in, and connect the hosts found.

    At a terminal, it names the files that connecting would change, and asks first.
    """
    asks = not (no_connect or dry_run or enclosing_sessions()) and is_interactive()
    done = init(
        project=project,
        tracked=tracked,
        root_documents=root_documents,
        connect=not (no_connect or asks),
        dry_run=dry_run,
    )
    verb = (
        "Already on in" if done.was_opted_in else "Would turn onward on in" if dry_run else "onward is on in"
    )
    where = "are for you to commit" if done.tracked else "stay out of git"
    say(f"{verb} {done.root}. Handoffs go in .onward/handoffs and {where}.")
    if done.documents:
        say(f"{'Would keep' if dry_run else 'Keeping'} {' and '.join(done.documents)} at the root.")
    if done.remote_with_handoffs:
        say(f"The remote {done.remote_with_handoffs} has handoffs already: `onward sync` fetches them.")
    if not done.was_opted_in:
        say(_INDEXING.format(data=data_path(), config=config_path()))
    if asks:
        _ask_and_connect(done.root)
    elif not no_connect:
        say_connections(done.connections)
    if not done.was_opted_in:
        if not no_connect:
            say()
        for host in filter(Host.status_line, HOSTS.values()):
            say(f"`onward connect {host.name} --status-line` lets onward see {host.title}'s allowance.")
        say(_WAY_OUT)


def _ask_and_connect(root: str) -> None:
    say_connections(planned := connect(project=root, dry_run=True))
    if not any(each.written or each.removed for each in planned):
        return
    if click.confirm("Change these files?", default=True):
        say_connections(connect(project=root))
    else:
        say("No host was changed. `onward connect HOST` connects one later.")
