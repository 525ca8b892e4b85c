"""`onward sessions`."""

import os
from typing import Any

import click

from onward.actions.sessions import sessions
from onward.cli.common import json_option, project_option, say, say_json
from onward.cli.output import progress_bar, warn
from onward.cli.plain import one
from onward.cli.plain.search import FILTERS
from onward.index.display import byline
from onward.index.turns import QUOTE_HEADING
from onward.model.text import one_line

_OPTIONS = (one("limit", "N", "How many sessions to show.", default=20), *FILTERS)


@click.command("sessions", params=[option.for_click() for option in _OPTIONS])
@json_option
@project_option
def command(as_json: bool, **options: Any) -> None:
    """List past sessions in every host, newest first.

    Covers this project and its work trees, and works before `init`. Read one with `onward show ID`.
    """
    with progress_bar() as progress:
        listing = sessions(progress=progress, **options)
    warn(listing.notices)
    if as_json:
        say_json(listing)
    elif listing.sessions:
        say(QUOTE_HEADING)
        for session in listing.sessions:
            say(byline(session, with_folder=options["all_projects"]))
        if older := listing.total - len(listing.sessions):
            say(f"  {older:,} older: raise --limit, or use --until.")
        newest = listing.sessions[0]
        if newest.folder and not os.path.isdir(newest.folder):
            say("  The newest one's folder is gone. Carry any on with `onward pickup ID --in HOST`.")
        elif newest.reopen:
            say(f"  Reopen the newest with `{one_line(newest.reopen)}`, or any with `onward pickup ID`.")
    elif options["all_projects"]:
        say("No sessions found.")
    else:
        say("No sessions found in this project. Try --all.")
