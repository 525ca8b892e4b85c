"""`onward purge`."""

import os
from collections import Counter

import click

from onward.actions.purge import Purged, purge
from onward.cli.common import json_option, project_option, say, say_json
from onward.model.errors import OnwardError
from onward.model.text import count, one_line


@click.command("purge")
@click.option(
    "--all", "all_projects", is_flag=True, help="Every project on this machine, and the whole index."
)
@click.option("--yes", is_flag=True, help="Do not ask.")
@json_option
@project_option
def command(all_projects: bool, yes: bool, as_json: bool, project: str) -> None:
    """Remove what onward keeps for this project, or on this machine.

    It lists that first, and asks. Handoffs that are neither tracked nor synced are gone for good. Files that
    you wrote or git tracks stay, and so do the hosts' transcripts. `onward disconnect` removes the hooks.
    """
    if as_json:
        say_json(purge(project=project, all_projects=all_projects, yes=yes))
        return
    _list(purge(project=project, all_projects=all_projects), all_projects)
    try:
        is_agreed = yes or click.confirm("Remove it?")
    except click.Abort:
        is_agreed = False
    if not is_agreed:
        raise OnwardError("Nothing was removed", "answer yes, or pass --yes")
    done = purge(project=project, all_projects=all_projects, yes=True)
    say(f"Removed {count(len(done.removed), 'file')}.")
    if all_projects:
        say("A search would index the hosts' transcripts again. To uninstall, run `onward disconnect` next.")
    else:
        say("New sessions here are still indexed, unless your config has this folder under `exclude`.")


def _list(purged: Purged, all_projects: bool) -> None:
    say("This removes:")
    for folder, number in Counter(map(_group, purged.removed)).items():
        say(f"  {one_line(folder)} ({count(number, 'file')})")
    if not all_projects:
        say("  this project's sessions, handoffs and notes from the search index, for good")
    if purged.kept:
        say("This stays:")
    for (place, why), number in Counter(_kept_group(*kept) for kept in purged.kept.items()).items():
        say(f"  {one_line(place)}{f' ({number:,} files)' if number > 1 else ''}: {why}")


def _group(path: str) -> str:
    """The `handoffs` folder that holds a file, else onward's folder that does."""
    parts = path.split(os.sep)
    last = max(at for at, part in enumerate(parts[:-1]) if part in ("handoffs", ".onward", "onward"))
    return os.sep.join([*parts[: last + 1], ""])


def _kept_group(path: str, why: str) -> tuple[str, str]:
    return _group(path) if f"{os.sep}.onward{os.sep}handoffs{os.sep}" in path else path, why
