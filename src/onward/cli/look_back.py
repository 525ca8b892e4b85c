"""The verbs that read past sessions."""

from __future__ import annotations

import os
import time
from collections import Counter, defaultdict
from datetime import date, timedelta
from typing import Any

import click

from onward import actions
from onward.cli.common import HOST_NAMES, json_option, progress_bar, project_option, say, say_json, warn
from onward.hosts.registry import title_of
from onward.model.errors import UsageError
from onward.model.text import count, one_line, size

_ANSWER_BYTES = 8000
_BAR_WIDTH = 36
_SHADES = "█▒▓░▚▞"


def _filter_options(*, limit: int) -> list[click.Parameter]:
    """The options by which `search` and `sessions` choose sessions."""
    return [
        click.Option(
            ["--limit"], default=limit, show_default=True, metavar="N", help="How many sessions to show."
        ),
        click.Option(["--all", "all_projects"], is_flag=True, help="Cover every project on this machine."),
        click.Option(["--host"], default="", metavar="HOST", help=f"Only one of: {HOST_NAMES}."),
        click.Option(["--branch"], default="", metavar="NAME", help="Only work on this branch."),
        click.Option(
            ["--since"], default="", metavar="WHEN", help="From 2026-03-04, yesterday, or 3d, 12h, 2w ago."
        ),
        click.Option(["--until"], default="", metavar="WHEN", help="Up to and including that day or time."),
    ]


@click.command(params=_filter_options(limit=8))
@click.argument("words", nargs=-1, required=True)
@click.option("--agent", default="", metavar="ROLE", help="Only this role's sessions and handoffs.")
@json_option
@project_option
def search_command(words: tuple[str, ...], all_projects: bool, as_json: bool, **given: Any) -> None:
    """Search past sessions, handoffs and session notes.

    WORDS are plain words or a question, never query syntax. Put `--` before one that starts with a dash.
    Covers this project and its work trees, and works before `init`.
    """
    from onward.actions.search import search

    query = " ".join(map(_requoted, words))
    with progress_bar() as progress:
        found = search(query, all_projects=all_projects, progress=progress, **given)
    warn(*found.notices)
    if as_json:
        say_json(found)
    elif found.results:
        _say_hits(found, with_folder=all_projects)
    elif all_projects:
        say("Nothing matches.")
    else:
        say("Nothing matches in this project. Try --all.")


def _requoted(word: str) -> str:
    """A phrase with the quotes that the shell took off it."""
    if " " in word and '"' not in word:
        return f'"{word}"'
    return word


def _say_hits(found: actions.search.Found, *, with_folder: bool) -> None:
    """Print the hits that fit the answer's size, and how to read more."""
    from onward.index.display import byline
    from onward.index.turns import QUOTE_HEADING
    from onward.model.wording import inert

    entries: list[str] = []
    for hit in found.results:
        speaker = "" if hit.kind == "handoff" else f"{hit.turn} {hit.role}: "
        entry = f"{byline(hit, with_folder=with_folder)}\n  {speaker}{inert(hit.snippet)}"
        if hit.reply:
            entry += f"\n  {hit.reply_turn} agent: {inert(hit.reply)}"
        if size("\n".join([*entries, entry])) > _ANSWER_BYTES:
            break
        entries.append(entry)
    best = found.results[0]
    hint = f"  Read more: onward show {best.id}"
    if best.kind != "handoff":
        hint += f" --around {best.turn}"
    left_out = len(found.results) - len(entries)
    if left_out:
        hint += f" ({count(left_out, 'more result')} with --json)"
    say("\n".join([QUOTE_HEADING, *entries, "", hint]))


@click.command
@click.argument("path", type=click.Path(readable=False))
@json_option
@project_option
def why_command(path: str, as_json: bool, project: str) -> None:
    """Show the dead ends, findings, decisions and sessions that concern a file.

    An item concerns a file if it names its path, a file name that no other has, or a symbol that it defines.
    """
    from onward.actions.why import describe, why

    reasons = why(path, project=project)
    if as_json:
        say_json(reasons)
    else:
        say(describe(reasons, time.time()))


@click.command(params=_filter_options(limit=20))
@json_option
@project_option
def sessions_command(all_projects: bool, as_json: bool, **given: Any) -> None:
    """List past sessions in every host, newest first, with a thread's together.

    Covers this project and its work trees, and works before `init`. Read one with `onward show ID`.
    """
    from onward.actions.sessions import sessions
    from onward.index.display import byline
    from onward.index.turns import QUOTE_HEADING

    with progress_bar() as progress:
        listing = sessions(all_projects=all_projects, progress=progress, **given)
    warn(*listing.notices)
    if as_json:
        say_json(listing)
        return
    if not listing.sessions:
        say("No sessions found." if all_projects else "No sessions found in this project. Try --all.")
        return
    say(QUOTE_HEADING)
    threads: dict[str, list[str]] = {}
    for session in listing.sessions:
        lines = threads.setdefault(session.thread or session.id, [])
        indent = "  + " if lines else ""  # an earlier session of the same thread
        lines.append(indent + byline(session, with_folder=all_projects))
    for lines in threads.values():
        for line in lines:
            say(line)
    older = listing.total - len(listing.sessions)
    if older:
        say(f"  {older:,} older: raise --limit, or use --until.")
    newest = listing.sessions[0]
    if newest.folder and not os.path.isdir(newest.folder):
        say("  The newest one's folder is gone. Carry any on with `onward pickup ID --in HOST`.")
    elif newest.reopen:
        say(f"  Reopen the newest with `{one_line(newest.reopen)}`, or any with `onward pickup ID`.")


@click.command
@click.option("--days", default=14, show_default=True, metavar="N", help="How many days to chart.")
@json_option
@project_option
def usage_command(days: int, as_json: bool, project: str) -> None:
    """Show each host's remaining allowance, and tokens per day.

    Percentages are the hosts' own, as last reported, and are never estimated. Tokens are counted from
    the transcripts of all projects on this machine.
    """
    from onward.actions.usage import usage
    from onward.index.tokens import allowance_text

    with progress_bar() as progress:
        report = usage(project=project, days=days, progress=progress)
    warn(*report.notices)
    if as_json:
        say_json(report)
        return
    for limit in report.limits:
        say(allowance_text(limit, time.time()))
    for host, hint in report.unknown.items():
        say(f"{title_of(host)}: unknown. See {hint}.")
    say()
    if report.days:
        _say_chart(report, days)
    else:
        say(f"No tokens in the last {days} d.")


def _say_chart(report: actions.usage.Usage, days: int) -> None:
    """Print a bar for each day, shaded by host, and then each host's totals."""
    hosts = sorted({day.host for day in report.days})
    shades = dict(zip(hosts, _SHADES * 2, strict=False))
    by_date: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for day in report.days:
        by_date[day.date][day.host] += day.input + day.output
    most = max(by_host.total() for by_host in by_date.values()) or 1
    recent = {str(date.today() - timedelta(back)) for back in range(days)}
    say(f"Tokens per day, cached input included. Days start at midnight, {report.zone}.")
    for when in sorted(recent | by_date.keys()):
        bar = ""
        for host, tokens in by_date[when].items():
            bar += shades[host] * max(round(_BAR_WIDTH * tokens / most), 1)
        figure = _rounded(by_date[when].total()) if bar else "-"
        say(f"{date.fromisoformat(when):%a %d %b} {figure:>7} {bar}".rstrip())
    for host, shade in shades.items():
        own = [day for day in report.days if day.host == host]
        read = _rounded(sum(day.input for day in own))
        cached = _rounded(sum(day.cached_input for day in own))
        written = _rounded(sum(day.output for day in own))
        say(f"{shade} {title_of(host)}: {read} in ({cached} cached), {written} out")


def _rounded(tokens: int) -> str:
    for scale, unit in ((10**9, "B"), (10**6, "M"), (10**3, "k")):
        if tokens >= scale:
            return f"{tokens / scale:.1f} {unit}"
    return str(tokens)


@click.command
@click.argument("words", nargs=-1, metavar="[TOPIC]")
@click.option("--write", is_flag=True, help="Create CONTINUITY.md with the default steps, for you to edit.")
@click.option(
    "--budget", type=int, metavar="BYTES", help="The dive's size. Default: 20,000, or the config's."
)
@json_option
@project_option
def dive_command(
    words: tuple[str, ...], write: bool, budget: int | None, as_json: bool, project: str
) -> None:
    """Print the whole picture, with what the briefing left out.

    Usage, the repository, the project files, session notes, the site, a search for TOPIC or else for the
    open tasks, and a working summary. CONTINUITY.md can change the steps; no command in it is ever run.
    """
    from onward.actions.dive import dive, write_procedure
    from onward.actions.dive.procedure import FILE_NAME

    if write and words:
        raise UsageError(f"--write only creates {FILE_NAME}", "leave the topic out")
    if write:
        written = write_procedure(project=project)
        if as_json:
            say_json({"path": FILE_NAME, "written": written})
        elif written:
            say(f"Wrote {FILE_NAME}. Reorder, delete or add steps, and `onward dive` follows them.")
        else:
            say(f"{FILE_NAME} has the dive's steps already, and stays as it is.")
        return
    with progress_bar() as progress:
        result = dive(" ".join(words), project=project, budget=budget, progress=progress)
    if as_json:
        say_json(result)
    else:
        say(result.text)


COMMANDS = (search_command, why_command, sessions_command, usage_command, dive_command)
