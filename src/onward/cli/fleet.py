"""`onward fleet`."""

import os
import time
from collections.abc import Sequence

import click

from onward.actions.fleet import Fleet, Repository, fleet
from onward.cli.common import json_option, project_option, say, say_json
from onward.cli.output import progress_bar
from onward.model.text import one_line
from onward.model.times import from_iso, span
from onward.system.files import is_within

HEADINGS = ("REPOSITORY", "NOTES", "OLDEST", "TASKS", "BLOCKED", "UNSAVED", "FINDINGS")


@click.command("fleet")
@click.argument("places", nargs=-1, metavar="[PATH|URL]...")
@json_option
@project_option
def command(places: tuple[str, ...], as_json: bool, project: str) -> None:
    """Show what is open in many repositories.

    A folder is searched for projects. A git URL is read in a temporary clone, with its sync ref.
    Nothing is changed. The exit status is 1 if a repository could not be read.
    """
    with progress_bar("Reading repositories") as progress:
        found = fleet(*(places or [project]), progress=progress)
    if as_json:
        say_json(found)
    else:
        say("\n".join([*_table(found.repositories), _share(found)]))
    if any(repository.error for repository in found.repositories):
        raise SystemExit(1)


def _table(repositories: Sequence[Repository]) -> list[str]:
    rows = [HEADINGS, *(_cells(repository) for repository in repositories if not repository.error)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = [
        "  ".join([name.ljust(widths[0]), *map(str.rjust, figures, widths[1:])]) for name, *figures in rows
    ]
    return lines + [
        f"{_name(repository)}: {one_line(sentence)}"
        for repository in repositories
        for sentence in ([repository.error] if repository.error else repository.problems[:3])
    ]


def _cells(repository: Repository) -> tuple[str, ...]:
    oldest = span(time.time() - from_iso(repository.oldest_note)) if repository.oldest_note else None
    figures = (
        repository.open_notes,
        oldest,
        repository.open_tasks,
        len(repository.blockers),
        repository.unsaved_sessions,
        len(repository.findings),
    )
    return (_name(repository), *("-" if figure is None else str(figure) for figure in figures))


def _name(repository: Repository) -> str:
    location = repository.location
    return one_line(os.path.relpath(location) if is_within(location, os.getcwd()) else location)


def _share(found: Fleet) -> str:
    read = [repository for repository in found.repositories if not repository.error]
    resting, unread = sum(repository.at_rest for repository in read), len(found.repositories) - len(read)
    share = f"At rest: {resting:,} of {len(read):,} ({found.share_at_rest:.0%})."
    return f"{share} {unread:,} could not be read." if unread else share
