"""`onward dive`."""

import click

from onward.actions.dive import dive, write_procedure
from onward.actions.dive.procedure import FILE_NAME
from onward.cli.common import json_option, project_option, say, say_json
from onward.cli.output import progress_bar
from onward.model.errors import UsageError


@click.command("dive")
@click.argument("words", nargs=-1, metavar="[TOPIC]")
@click.option("--write", is_flag=True, help="Create CONTINUITY.md with the default steps, for you to edit.")
@click.option(
    "--budget", type=int, metavar="BYTES", help="The dive's size. Default: 20,000, or the config's."
)
@json_option
@project_option
def command(words: tuple[str, ...], write: bool, budget: int | None, as_json: bool, project: str) -> None:
    """Print the whole picture, with what the briefing left out.

    Usage, the repository, the project files, session notes, the site, a search for TOPIC or else for the
    open tasks, and a working summary. CONTINUITY.md can change the steps; no command in it is ever run.
    """
    if write and words:
        raise UsageError(f"--write only creates {FILE_NAME}", "leave the topic out")
    if write:
        _write(project, as_json)
        return
    with progress_bar() as progress:
        dived = dive(" ".join(words), project=project, budget=budget, progress=progress)
    say_json(dived) if as_json else say(dived.text)


def _write(project: str, as_json: bool) -> None:
    written = write_procedure(project=project)
    if as_json:
        say_json({"path": FILE_NAME, "written": written})
    elif written:
        say(f"Wrote {FILE_NAME}. Reorder, delete or add steps, and `onward dive` follows them.")
    else:
        say(f"{FILE_NAME} has the dive's steps already, and stays as it is.")
