"""`onward usage`."""

import time
from collections.abc import Iterator
from datetime import date, timedelta

import click

from onward.actions.usage import Usage, usage
from onward.cli.common import json_option, project_option, say, say_json
from onward.cli.output import progress_bar, warn
from onward.hosts.registry import title_of
from onward.index.tokens import Day, allowance_text

BAR_WIDTH = 36
SHADES = "█▒▓░▚▞"


@click.command("usage")
@click.option("--days", default=14, show_default=True, metavar="N", help="How many days to chart.")
@json_option
@project_option
def command(days: int, as_json: bool, project: str) -> None:
    """Show each host's remaining allowance, and tokens per day.

    Percentages are the hosts' own, as last reported, and are never estimated. Tokens are counted from
    the transcripts of all projects on this machine.
    """
    with progress_bar() as progress:
        report = usage(project=project, days=days, progress=progress)
    warn(report.notices)
    if as_json:
        say_json(report)
        return
    for limit in report.limits:
        say(allowance_text(limit, time.time()))
    for host, hint in report.unknown.items():
        say(f"{title_of(host)}: unknown. See {hint}.")
    say()
    say("\n".join(_chart(report, days)) if report.days else f"No tokens in the last {days} d.")


def _chart(report: Usage, days: int) -> Iterator[str]:
    shades = dict(zip(sorted({day.host for day in report.days}), SHADES * 2, strict=False))
    by_date: dict[str, list[Day]] = {str(date.today() - timedelta(back)): [] for back in range(days)}
    for day in report.days:
        by_date.setdefault(day.date, []).append(day)
    most = max(map(_total, by_date.values())) or 1
    yield f"Tokens per day, cached input included. Days start at midnight, {report.zone}."
    for when, spent in sorted(by_date.items()):
        bar = "".join(shades[day.host] * max(round(BAR_WIDTH * _total([day]) / most), 1) for day in spent)
        figure = _rounded(_total(spent)) if spent else "-"
        yield f"{date.fromisoformat(when):%a %d %b} {figure:>7} {bar}".rstrip()
    for host, shade in shades.items():
        yield f"{shade} {title_of(host)}: {_breakdown([day for day in report.days if day.host == host])}"


def _breakdown(days: list[Day]) -> str:
    read = _rounded(sum(day.input for day in days))
    cached = _rounded(sum(day.cached_input for day in days))
    return f"{read} in ({cached} cached), {_rounded(sum(day.output for day in days))} out"


def _total(days: list[Day]) -> int:
    return sum(day.input + day.output for day in days)


def _rounded(tokens: int) -> str:
    for scale, unit in ((10**9, "B"), (10**6, "M"), (10**3, "k")):
        if tokens >= scale:
            return f"{tokens / scale:.1f} {unit}"
    return str(tokens)
