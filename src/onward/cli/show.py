"""`onward show`."""

import click

from onward.actions.show import show
from onward.cli.common import json_option, project_option, say, say_json
from onward.cli.output import progress_bar, warn
from onward.index.display import excerpt_text
from onward.model.handoff_text import describe


@click.command("show")
@click.argument("name", metavar="ID")
@click.option(
    "--around", type=click.IntRange(min=0), metavar="TURN", help="Show a session's turns around this one."
)
@click.option(
    "--from", "start", type=click.IntRange(min=0), metavar="TURN", help="Show a session from this turn on."
)
@json_option
@project_option
def command(name: str, around: int | None, start: int | None, as_json: bool, project: str) -> None:
    """Show a handoff, an item or a past session in full. An item may be given by its name."""
    with progress_bar() as progress:
        shown = show(
            name,
            project=project,
            around=around,
            start=start,
            whole=as_json,
            progress=progress,
            with_turns=as_json,
        )
    if as_json:
        say_json(shown.handoff or shown.row or shown.excerpt)
    elif shown.handoff:
        say(describe(shown.handoff, is_open=shown.is_open, is_undone=shown.is_undone, evidence=True))
    elif row := shown.row:
        say(f"{row.timestamp or 'Undated'}  {row.agent}  in {row.document}\n    {row.summary}")
    elif shown.excerpt:
        say(excerpt_text(shown.excerpt))
        warn(shown.excerpt.notices)
