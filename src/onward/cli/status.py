"""`onward status`."""

import click

from onward.actions.status import status
from onward.cli.common import json_option, project_option, say_json


@click.command("status")
@click.option("--all", "all_projects", is_flag=True, help="Every project on this machine, most urgent first.")
@json_option
@project_option
def command(all_projects: bool, as_json: bool, project: str) -> None:
    """Show what needs you, and what is under way.

    Questions, blockers and unfinished sessions come first, then goals and tasks, then the allowance.
    """
    overview = status(project=project, all_projects=all_projects)
    if as_json:
        say_json(overview)
        return
    from onward.cli.status_screen import draw  # --help loads every verb, and rich is slow to load

    draw(overview, all_projects=all_projects)
