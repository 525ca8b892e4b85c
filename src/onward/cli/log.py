"""`onward log`."""

import click

from onward.actions.log import log
from onward.cli.common import json_option, project_option, say, say_json
from onward.model.handoff_text import describe
from onward.model.record import fields


@click.command("log")
@click.option("--limit", "-n", type=click.IntRange(min=1), metavar="N", help="Show only the newest N.")
@json_option
@project_option
def command(limit: int | None, as_json: bool, project: str) -> None:
    """List the handoffs, newest first, retired ones included."""
    history = log(project=project)
    handoffs, open_notes, undone = history.handoffs[:limit], set(history.open_notes), set(history.undone)
    if as_json:
        listed = [
            {**fields(handoff), "open": handoff.id in open_notes, "undone": handoff.id in undone}
            for handoff in handoffs
        ]
        say_json({"handoffs": listed, "problems": history.problems})
        return
    entries = [
        describe(handoff, is_open=handoff.id in open_notes, is_undone=handoff.id in undone)
        for handoff in handoffs
    ]
    say("\n\n".join(entries) or "No handoffs yet: `onward save` writes one.")
    for problem in history.problems:
        say(f"onward: {problem}", err=True)
