"""`onward init`."""

import click

from onward.actions.init import init
from onward.cli.common import project_option, say
from onward.cli.connect import report


@click.command("init")
@click.option("--tracked", is_flag=True, help="Keep handoffs in git, to be reviewed with the code.")
@click.option(
    "--root-documents", is_flag=True, help="Keep NOTES.md and TASK_HISTORY.md at the project's root."
)
@click.option("--no-connect", is_flag=True, help="Leave the hosts' settings alone.")
@click.option("--dry-run", is_flag=True, help="Say what would be done, and write nothing.")
@project_option
def command(tracked: bool, root_documents: bool, no_connect: bool, dry_run: bool, project: str) -> None:
    """Opt this project in, and connect the hosts found."""
    done = init(
        project=project,
        tracked=tracked,
        root_documents=root_documents,
        connect=not no_connect,
        dry_run=dry_run,
    )
    verb = (
        "Already on in" if done.was_opted_in else "Would turn onward on in" if dry_run else "onward is on in"
    )
    where = "are for you to commit" if done.tracked else "stay out of git"
    say(f"{verb} {done.root}. Handoffs go in .onward/handoffs and {where}.")
    if done.documents:
        say(f"{'Would keep' if dry_run else 'Keeping'} {' and '.join(done.documents)} at the root.")
    if not no_connect:
        report(done.connections)
