"""`onward resume`."""

import click

from onward.actions.resume import resume
from onward.cli.common import json_option, project_option, say, say_json


@click.command("resume")
@click.option("--agent", default="", metavar="ROLE", help="Lead with this role's note.")
@click.option(
    "--session", default="", metavar="ID", help="The session to brief, so that its save can carry on."
)
@click.option(
    "--budget", type=int, metavar="BYTES", help="The briefing's size. Default: 3,000, or the config's."
)
@click.option(
    "--branch", default="", metavar="NAME", help="Brief as for this branch, even one that has ended."
)
@json_option
@project_option
def command(agent: str, session: str, budget: int | None, branch: str, as_json: bool, project: str) -> None:
    """Print the briefing that the next session would get.

    It works before `init` too, and then writes nothing in the project.
    """
    resumed = resume(
        project=project,
        agent=agent,
        session=session,
        budget=budget,
        branch=branch,
        whole=as_json or bool(budget),
    )
    if as_json:
        say_json(resumed)
        return
    say(resumed.text)
    if not resumed.opted_in:
        say("To save handoffs here, and have sessions start with this: onward init", err=True)
