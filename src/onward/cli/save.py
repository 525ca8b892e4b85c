"""`onward save`."""

import sys
from typing import Any

import click

from onward.actions.save import Saved, save
from onward.actions.save.draft import refuse_oversized
from onward.actions.save.from_file import read_draft
from onward.cli.common import json_option, project_option, say, say_json
from onward.core.errors import UsageError
from onward.core.handoff import MAX_BYTES, Handoff
from onward.core.ids import short
from onward.core.kinds import KINDS
from onward.core.text import count
from onward.system import files


class _Save(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Take "--force is unsafe here" or "- a bullet" for the summary: no option has a space in it."""
        try:
            return super().parse_args(ctx, list(args))
        except click.NoSuchOption as error:
            prose = [
                arg for arg in args if arg.startswith(error.option_name) and " " in arg.partition("=")[0]
            ]
            if len(prose) != 1 or "--" in args:
                raise
            return super().parse_args(ctx, [*(arg for arg in args if arg not in prose), "--", *prose])


@click.command("save", cls=_Save)
@click.argument("summary", default="")
@click.option("--agent", default="", metavar="ROLE", help="Your role, such as implementer or reviewer.")
@click.option("--session", default="", metavar="ID", help="The handle in the briefing's footer.")
@click.option("--active", multiple=True, metavar="TASK", help="A task under way.")
@click.option("--pending", multiple=True, metavar="TASK", help="A task not yet begun.")
@click.option("--done", multiple=True, metavar="TASK", help="A finished task.")
@click.option("--blocked", multiple=True, nargs=2, metavar="TASK REASON", help="A task that cannot go on.")
@click.option("--decided", multiple=True, metavar="TEXT", help="A decision.")
@click.option("--rejected", multiple=True, nargs=2, metavar="APPROACH WHY", help="What not to try again.")
@click.option(
    "--constraint", "constraints", multiple=True, metavar="TEXT", help="A standing rule of the user's."
)
@click.option(
    "--platform", "platforms", multiple=True, nargs=2, metavar="NAME STATE", help="A platform's state."
)
@click.option(
    "--cron", "crons", multiple=True, nargs=2, metavar="NAME STATE", help="A scheduled job's state."
)
@click.option(
    "--verify", multiple=True, metavar="COMMAND", help="The command that checks this branch's work."
)
@click.option(
    "--closes", multiple=True, metavar="ID", help="A note or item that this save carries on or ends."
)
@click.option(
    "--from", "source", metavar="FILE|-", help="Read JSON, or text with lines such as `Active: TASK`."
)
@json_option
@project_option
def command(source: str | None, as_json: bool, verify: tuple[str, ...], **given: Any) -> None:
    """Save a handoff: why the next step is next, and what has changed.

    SUMMARY says what git cannot. Each item option may be repeated, and what you leave out stays as it was.
    """
    given["verify"] = " && ".join(verify)
    if given["summary"] == "-":
        given["summary"], source = "", source or "-"
    for name, value in (_read(source) if source else {}).items():
        if isinstance(value, list):
            given[name] = [*value, *given[name]]
        elif name == "summary" and value and given[name]:
            raise UsageError(f"There is a summary both on the command line and in {source}", "keep one")
        else:
            given[name] = given[name] or value
    saved = save(**given)
    say_json(saved) if as_json else report(saved)


def report(saved: Saved) -> None:
    """Say what was written and retired."""
    if saved.handoff and (contents := _contents(saved.handoff)):
        say(f"Saved [{short(saved.handoff.id)}]: {contents}. {saved.path}")
    for target in saved.retired:
        say(f"{'Retired' if target.kind == 'note' else 'Closed'} {target}".rstrip())
    for advice in saved.advice:
        say(advice)


def _read(source: str) -> dict[str, Any]:
    # JSON's escapes can take six bytes for one, so the exact limit is checked after parsing.
    limit = 8 * MAX_BYTES
    if source == "-":
        data, source = sys.stdin.buffer.read(limit) if sys.stdin else b"", "standard input"
    else:
        with open(source, "rb") as file:
            data = file.read(limit)
    if len(data) == limit:
        refuse_oversized(limit)
    return read_draft(files.decode(data, source), source)


def _contents(handoff: Handoff) -> str:
    kinds = [f"{item.status} {KINDS[item.kind].noun}".lstrip() for item in handoff.items]
    return ", ".join(
        [*(["a note"] if handoff.summary else []), *(count(kinds.count(k), k) for k in dict.fromkeys(kinds))]
    )
