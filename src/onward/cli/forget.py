"""`onward forget`."""

import click

from onward.actions.forget import forget
from onward.cli.common import json_option, project_option, say, say_json


@click.command("forget")
@click.argument("id")
@json_option
@project_option
def command(id: str, as_json: bool, project: str) -> None:
    """Remove a handoff's or a session's text for good.

    A handoff leaves its files, the documents, the caches and the index. A tombstone keeps it from returning
    by merge or sync, and keeps closed what it had closed. A session leaves the index and the briefing.

    This cannot be undone. To retire a note and keep it in the log, use `onward close`.
    """
    forgotten = forget(id, project=project)
    if as_json:
        say_json(forgotten)
        return
    say(f"Forgot {forgotten.kind} {forgotten.id}.")
    for sentence in forgotten.still_held:
        say(sentence)
    if not forgotten.still_held:
        say("No copy was found in onward's files, git's history or the sync ref, as this clone has them.")
    for sentence in forgotten.advice:
        say(sentence)
