"""The private room's figures, shaped for its template."""

from collections.abc import Iterable, Sequence
from datetime import date, timedelta

from onward.core.handoff import Handoff
from onward.core.record import Record

LANES = 8
TIMELINE_LENGTH = 40
COLOURS = 6


class Step(Record):
    """A handoff on the timeline."""

    handoff: Handoff
    lane: int  # its branch's
    colour: int  # its role's


class Timeline(Record):
    """The latest handoffs, newest first, with a lane for each branch and a colour for each role."""

    steps: Sequence[Step]
    branches: Sequence[str]
    roles: dict[str, int]
    earlier: int


class Column(Record):
    """One day of the token chart."""

    day: date
    total: int
    parts: Sequence[tuple[int, float]]  # each host's colour, and its percentage of the tallest column


class Chart(Record):
    """Tokens by day and host."""

    columns: Sequence[Column]
    hosts: dict[str, int]
    most: int


def timeline(handoffs: Sequence[Handoff]) -> Timeline:
    """Lay out handoffs that come newest first. Branches past the last lane share it."""
    latest = handoffs[:TIMELINE_LENGTH]
    branches = list(dict.fromkeys(handoff.branch for handoff in latest))
    roles = _colours(handoff.agent for handoff in latest)
    steps = [
        Step(
            handoff=handoff, lane=min(branches.index(handoff.branch), LANES - 1), colour=roles[handoff.agent]
        )
        for handoff in latest
    ]
    return Timeline(steps=steps, branches=branches[:LANES], roles=roles, earlier=len(handoffs) - len(latest))


def chart(spent: Sequence[tuple[str, str, int]], today: date, days: int) -> Chart:
    """Stack the tokens, given as (ISO date, host, count), of the days up to today."""
    hosts = _colours(host for _, host, _ in spent)
    dates = [today - timedelta(back) for back in reversed(range(days))]
    by_day = {
        day: [(hosts[host], tokens) for when, host, tokens in spent if when == str(day)] for day in dates
    }
    totals = {day: sum(tokens for _, tokens in parts) for day, parts in by_day.items()}
    most = max(totals.values())
    columns = [
        Column(day=day, total=totals[day], parts=[(colour, 100 * n / most) for colour, n in parts if n])
        for day, parts in by_day.items()
    ]
    return Chart(columns=columns, hosts=hosts, most=most)


def _colours(names: Iterable[str]) -> dict[str, int]:
    return {name: number % COLOURS for number, name in enumerate(sorted(set(names)))}
