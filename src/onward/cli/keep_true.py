"""The verbs that keep what is stored correct, shared or erased."""

from __future__ import annotations

import os
import sys
import time
from collections.abc import Sequence

import click

from onward import actions, checks
from onward.cli.common import is_interactive, json_option, progress_bar, project_option, say, say_json, warn
from onward.hosts.registry import title_of
from onward.model.ids import session_handle
from onward.model.text import count, one_line
from onward.model.times import from_iso, span
from onward.project.root import find_project
from onward.system.files import is_within

_MOST_SYNC_PROBLEMS = 10
_FLEET_HEADINGS = ["REPOSITORY", "NOTES", "OLDEST", "TASKS", "BLOCKED", "UNSAVED", "FINDINGS"]


@click.command
@click.argument("paths", nargs=-1, metavar="[PATH]...", type=click.Path())
@click.option(
    "--fix", is_flag=True, help="Repair headers, resolve conflicts, move stale notes to the history."
)
@click.option(
    "--github/--no-github",
    envvar="GITHUB_ACTIONS",
    help="Also print GitHub annotations. Default: on in GitHub Actions.",
)
@json_option
@project_option
def check_command(paths: tuple[str, ...], fix: bool, github: bool, as_json: bool, project: str) -> None:
    """Find stale, noisy or damaged notes. Exits 1 if there are any.

    Checks the whole project, or only each PATH. It needs no `onward init`, so it serves a hand-kept
    NOTES.md too. --fix never drops text. Tune or switch off rules under [check] in the config.
    """
    from onward.actions.check import check

    checked = check(*paths, project=project, fix=fix)
    if as_json:
        say_json(checked)
    else:
        for sentence in [*checked.fixed, *checked.notices]:
            say(sentence)
        for finding in checked.findings:
            say(one_line(f"{finding.path}:{finding.line}: {finding.rule}: {finding.message}"))
            say(f"  {finding.fix}")
            if github:
                say(_github_annotation(finding, find_project(project).root))
        say(f"{count(len(checked.findings), 'finding')}." if checked.findings else "No findings.")
    if checked.findings:
        sys.exit(1)


def _github_annotation(finding: checks.rules.Finding, root: str) -> str:
    workspace = os.path.realpath(os.environ.get("GITHUB_WORKSPACE", root))
    path = os.path.join(root, finding.path)
    name = finding.path
    if is_within(path, workspace):
        name = os.path.relpath(path, workspace).replace(os.sep, "/")
    file = one_line(name).replace("%", "%25").replace(":", "%3A").replace(",", "%2C")
    message = one_line(f"{finding.message} {finding.fix}").replace("%", "%25")
    return f"::error file={file},line={finding.line},title=onward {finding.rule}::{message}"


@click.command
@click.option(
    "--remote", default="", metavar="REMOTE", help="A remote's name, a URL or a path. Default: origin."
)
@click.option(
    "--auto/--no-auto",
    default=None,
    help="Sync now and, from now on, in the background (with --remote, if given); or stop that.",
)
@click.option(
    "--gbrain/--no-gbrain",
    default=None,
    help="From now on, keep open work as GBrain pages and show others' active ones; or stop that.",
)
@click.option(
    "--join/--separate",
    default=None,
    help="If the remote's handoffs were saved under another origin: share them; or use a ref of your own.",
)
@json_option
@project_option
def sync_command(
    *, remote: str, auto: bool | None, gbrain: bool | None, join: bool | None, as_json: bool, project: str
) -> None:
    """Exchange handoffs with other machines through a git remote.

    Handoffs travel on a ref of their own, refs/onward/handoffs, so whoever can read the remote can read them.
    No branch, index or file of yours is touched, and nothing is forced.

    The switches apply to this clone only. --no-auto, --gbrain and --no-gbrain do not sync.
    """
    from onward.actions.sync import configure, sync
    from onward.sync.choice import OtherOriginError

    configure(project=project, auto=auto, remote=remote, gbrain=gbrain)
    for name, switch in (("Automatic sync", auto), ("GBrain", gbrain)):
        if switch is not None:
            say(f"{name} is {'on' if switch else 'off'} for this clone.", err=as_json)
    has_switch = auto is not None or gbrain is not None
    if has_switch and not auto:
        return
    try:
        synced = sync(project=project, remote=remote, join=join)
    except OtherOriginError as doubt:
        if as_json or not is_interactive():
            raise
        say(f"{doubt.cause}.")
        join = click.confirm("Are both one project, to share their handoffs? If not, each keeps its own")
        synced = sync(project=project, remote=remote, join=join)
    if as_json:
        say_json(synced)
    else:
        _say_synced(synced)


def _say_synced(synced: actions.sync.Synced) -> None:
    if synced.sent or synced.received:
        sent = count(len(synced.sent), "handoff")
        say(f"Sent {sent} to {synced.remote}, and received {len(synced.received):,}.")
    else:
        say(f"Up to date with {synced.remote}.")
    if synced.unsaved:
        say("Unsaved work stays on this machine:")
        for work in synced.unsaved:
            say(f"  [{work.id}] {title_of(work.host)}: {work.title}")
        say('To send it, read `onward show ID`, run `onward save "SUMMARY" --closes ID`, and sync again.')
    warn(*synced.problems[:_MOST_SYNC_PROBLEMS])
    if len(synced.problems) > _MOST_SYNC_PROBLEMS:
        say(f"--json lists all {len(synced.problems):,}.", err=True)


@click.command
@click.argument("id")
@json_option
@project_option
def forget_command(id: str, as_json: bool, project: str) -> None:
    """Remove a handoff's or a session's text for good.

    A handoff leaves its files, the documents, the caches and the index. A tombstone keeps it from returning
    by merge or sync, and keeps closed what it had closed. A session leaves the index and the briefing.

    This cannot be undone. To retire a note and keep it in the log, use `onward close`.
    """
    from onward.actions.forget import forget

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


@click.command
@click.argument("session", default="")
@json_option
@project_option
def private_command(session: str, as_json: bool, project: str) -> None:
    """Take this session, or that one, off the record.

    It is still briefed, but never again digested, indexed or quoted, and what was kept of it is removed.
    Sending "onward private" as a prompt does the same. For whole folders, set `exclude` in your config.
    """
    from onward.actions.private import private

    made = private(session, project=project)
    if as_json:
        say_json(made)
        return
    say(f"Session [{session_handle(made.host, made.session)}] of {title_of(made.host)} is private.")
    for sentence in made.still_held:
        say(sentence)


@click.command
@click.argument("places", nargs=-1, metavar="[PATH|URL]...")
@json_option
@project_option
def fleet_command(places: tuple[str, ...], as_json: bool, project: str) -> None:
    """Show what is open in many repositories.

    A folder is searched for projects. A git URL is read in a temporary clone, with its sync ref.
    Nothing is changed. The exit status is 1 if a repository could not be read.
    """
    from onward.actions.fleet import fleet

    with progress_bar("Reading repositories") as progress:
        found = fleet(*(places or [project]), progress=progress)
    if as_json:
        say_json(found)
    else:
        _say_fleet(found)
    if any(repository.error for repository in found.repositories):
        sys.exit(1)


def _say_fleet(found: actions.fleet.Fleet) -> None:
    read = [repository for repository in found.repositories if not repository.error]
    _say_table([_FLEET_HEADINGS, *map(_fleet_row, read)])
    for repository in found.repositories:
        sentences = [repository.error] if repository.error else repository.problems[:3]
        for sentence in sentences:
            say(f"{_short_location(repository.location)}: {one_line(sentence)}")
    resting = sum(repository.at_rest for repository in read)
    total = f"At rest: {resting:,} of {len(read):,} ({found.share_at_rest:.0%})."
    unread = len(found.repositories) - len(read)
    if unread:
        total += f" {unread:,} could not be read."
    say(total)


def _fleet_row(repository: actions.fleet.Repository) -> list[str]:
    oldest = span(time.time() - from_iso(repository.oldest_note)) if repository.oldest_note else None
    cells = [
        _short_location(repository.location),
        repository.open_notes,
        oldest,
        repository.open_tasks,
        len(repository.blockers),
        repository.unsaved_sessions,
        len(repository.findings),
    ]
    return ["-" if cell is None else str(cell) for cell in cells]


def _short_location(location: str) -> str:
    if is_within(location, os.getcwd()):
        location = os.path.relpath(location)
    return one_line(location)


def _say_table(rows: Sequence[Sequence[str]]) -> None:
    """Print names flush left, and the figures after them flush right."""
    name_width, *figure_widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for name, *figures in rows:
        say("  ".join([name.ljust(name_width), *map(str.rjust, figures, figure_widths)]))


COMMANDS = (check_command, sync_command, forget_command, private_command, fleet_command)
